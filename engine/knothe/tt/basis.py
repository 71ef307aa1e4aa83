"""Gaussian bumps, and their integrals."""

import math
from typing import Any

import numpy as np

from knothe.core.arrays import as_floats
from knothe.core.limits import MAX_BASIS_SIZE, check_count
from knothe.tt.backend import Tensor, like, namespace


class GaussianBasis:
    """phi_i(x) = exp(-(x - c_i)^2 / (2 s_i^2)) on rising knots c_i.

    s_i is the distance to knot i + delta_overlap or, near the end, back to knot i - delta_overlap.

    >>> GaussianBasis([0.0, 1.0, 3.0], delta_overlap=1).widths
    array([1., 2., 2.])
    """

    def __init__(self, knots: Any, delta_overlap: int = 1) -> None:
        self.knots = as_floats(knots.tolist() if hasattr(knots, "tolist") else knots, "knots")
        if self.knots.ndim != 1 or not np.isfinite(self.knots).all() or (np.diff(self.knots) <= 0).any():
            raise ValueError(f"knots must be one row of finite, rising numbers, got {self.knots}.")
        self.n = check_count("The number of knots", len(self.knots), 2, MAX_BASIS_SIZE)
        self.delta_overlap = check_count("delta_overlap", delta_overlap, 1, self.n - 1)
        index = np.arange(self.n)
        other = np.where(index + delta_overlap < self.n, index + delta_overlap, index - delta_overlap)
        self.widths = np.abs(self.knots[np.maximum(other, 0)] - self.knots)

    def __repr__(self) -> str:
        span = f"[{self.knots[0]:g}, {self.knots[-1]:g}]"
        return f"GaussianBasis({self.n} knots on {span}, delta_overlap={self.delta_overlap})"

    def __call__(self, x: Tensor) -> Tensor:
        """Every bump at every x, shape (n, *x.shape)."""
        xp = namespace(x)
        x, shape = xp.asarray(x) * 1.0 if xp is np else x * 1.0, (-1,) + (1,) * np.ndim(x)
        knots, widths = like(self.knots, x).reshape(shape), like(self.widths, x).reshape(shape)
        return xp.exp(-0.5 * ((x - knots) / widths) ** 2)

    def integration_weights(self) -> Tensor:
        """The integral of each bump."""
        return bump_integrals(self.widths)

    def gram(self) -> Tensor:
        """The integral of each product of two bumps."""
        return gram_matrix(self.knots, self.widths)


def bump_integrals(widths: Tensor) -> Tensor:
    return math.sqrt(2 * math.pi) * widths


def gram_matrix(knots: Tensor, widths: Tensor) -> Tensor:
    """Shape (..., n, n), from knots and widths of shape (..., n)."""
    xp, rows, columns = namespace(knots), widths[..., :, None], widths[..., None, :]
    joint = xp.hypot(rows, columns)
    gaps = (knots[..., :, None] - knots[..., None, :]) / joint
    return bump_integrals(rows / joint * columns) * xp.exp(-0.5 * gaps * gaps)
