"""x_1 = z_1 and x_k = z_k + (z_{k-1}^2 - 1) / 2, for standard normal z. The banana is d = 2."""

import numpy as np

from knothe.core.arrays import Array
from knothe.core.stage import normal_logpdf
from knothe.data.target import Target


def draw(rng: np.random.Generator, count: int, dim: int) -> Array:
    x = rng.standard_normal((count, dim))
    x[:, 1:] += 0.5 * (x[:, :-1] ** 2 - 1)
    return x


def log_density(x: Array) -> Array:
    z = np.array(x, order="F")
    with np.errstate(over="ignore"):  # far from the chain the squares compound, to a density of zero
        for k in range(1, z.shape[1]):
            z[:, k] -= 0.5 * (z[:, k - 1] ** 2 - 1)
        return normal_logpdf(z)


BANANA = Target("Banana", "A Gaussian bent along a parabola.", draw, log_density)
CHAIN = Target(
    "Chain of bananas",
    "Each coordinate bends around the one before, in as many dimensions as you like.",
    draw,
    log_density,
    dim=5,
    any_dim=True,
)
