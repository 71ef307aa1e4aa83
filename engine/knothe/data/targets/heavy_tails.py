"""A bivariate Student t with three degrees of freedom."""

import numpy as np

from knothe.core.arrays import Array
from knothe.data.target import Target

FREEDOM, CORRELATION = 3, 0.5
_REST = np.sqrt(1 - CORRELATION**2)


def draw(rng: np.random.Generator, count: int, dim: int) -> Array:
    x = rng.standard_normal((count, dim))
    x[:, 1] = CORRELATION * x[:, 0] + _REST * x[:, 1]
    return x / np.sqrt(rng.chisquare(FREEDOM, (count, 1)) / FREEDOM)


def log_density(x: Array) -> Array:
    squared_radius = x[:, 0] ** 2 + ((x[:, 1] - CORRELATION * x[:, 0]) / _REST) ** 2
    return -(FREEDOM + 2) / 2 * np.log1p(squared_radius / FREEDOM) - np.log(2 * np.pi * _REST)


HEAVY_TAILS = Target("Heavy tails", "A Student t, whose rare points land very far out.", draw, log_density)
