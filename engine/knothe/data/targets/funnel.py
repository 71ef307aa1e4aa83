"""x_1 = z_1 and x_2 = z_2 exp(0.75 x_1): a milder form of Neal's funnel."""

import numpy as np

from knothe.core.arrays import Array
from knothe.core.stage import normal_logpdf
from knothe.data.target import Target

FLARE = 0.75


def draw(rng: np.random.Generator, count: int, dim: int) -> Array:
    x = rng.standard_normal((count, dim))
    x[:, 1] *= np.exp(FLARE * x[:, 0])
    return x


def log_density(x: Array) -> Array:
    log_width = FLARE * x[:, 0]
    with np.errstate(over="ignore"):
        z = np.column_stack([x[:, 0], x[:, 1] * np.exp(np.minimum(-log_width, 700))])
        return normal_logpdf(z) - log_width


FUNNEL = Target(
    "Funnel", "One coordinate sets the spread of the other, as in a hierarchical model.", draw, log_density
)
