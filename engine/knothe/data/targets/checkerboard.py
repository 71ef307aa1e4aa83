"""Uniform on the eight dark squares of a 4 x 4 board that covers [-2, 2) x [-2, 2)."""

import numpy as np

from knothe.core.arrays import Array
from knothe.data.target import Target


def draw(rng: np.random.Generator, count: int, dim: int) -> Array:
    column = rng.integers(4, size=count)
    row = 2 * rng.integers(2, size=count) + column % 2
    return np.column_stack([column, row]) - 2 + rng.random((count, dim))


def log_density(x: Array) -> Array:
    on_board = ((x >= -2) & (x < 2)).all(axis=1)
    return np.where(on_board & (np.floor(x).sum(axis=1) % 2 == 0), -np.log(8), -np.inf)


CHECKERBOARD = Target(
    "Checkerboard", "Sharp edges, and coordinates that each look uniform on their own.", draw, log_density
)
