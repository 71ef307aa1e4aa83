"""The first component reads one column, so its integral can be tabulated once for all rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from knothe.core.arrays import Array
from knothe.maps.rectifier import Integrand, Rectifier

DEGREE = 5  # of the slope, in each cell
CELL = 1 / 32
NEAR = 6.0  # the table ends here at the latest
TOLERANCE = 1e-10  # of the slope, relative


@dataclass(frozen=True)
class Curve:
    """A polynomial for each cell from `low` on, in a coordinate that runs from 0 to 1 across the cell."""

    low: float
    high: float
    cell: float
    monomials: Array  # (DEGREE + 2, cells), of the integral from 0

    @classmethod
    def of(cls, rectifier: Rectifier, weights: Array) -> "Curve | None":
        """None if the slope is too rough for the cells. `weights` has shape (order, 1)."""
        low, high = max(rectifier.low, -NEAR), min(rectifier.high, NEAR)
        count = max(int((high - low) / CELL), 1)
        cell, (nodes, to_monomials, to_error) = (high - low) / count, _cell_rule()
        t = low + cell * (np.arange(count) + nodes[:, None])
        slopes = rectifier(Integrand(rectifier, weights).argument(t))
        if not cell or np.any(np.abs(to_error @ slopes) > TOLERANCE * slopes.min(axis=0)):
            return None
        monomials = np.zeros((DEGREE + 2, count))
        monomials[1:] = cell * (to_monomials @ slopes) / np.arange(1, DEGREE + 2)[:, None]
        monomials[0, 1:] = np.cumsum(monomials.sum(axis=0)[:-1])
        curve = cls(low, high, cell, monomials)
        monomials[0] -= curve.integrate(np.zeros(1))[0]
        return curve

    def covers(self, x: Array) -> np.ndarray:
        return (x >= self.low) & (x <= self.high)

    def integrate(self, x: Array) -> tuple[Array, Array]:
        """The integral from 0 to x and the slope at x, where the table `covers` x."""
        count = self.monomials.shape[1]
        place = ((x - self.low) / self.cell).clip(0, count)
        cells = np.minimum(place.astype(np.intp), count - 1)
        place -= cells
        highest, *rest = self.monomials[::-1]
        value, slope = highest.take(cells, mode="clip"), np.zeros(len(x))
        for coefficients in rest:
            slope *= place
            slope += value
            value *= place
            value += coefficients.take(cells, mode="clip")
        return value, slope / self.cell


@cache
def _cell_rule() -> tuple[np.ndarray, ...]:
    """Nodes on [0, 1], and what takes values there to the best polynomial and to the terms that it drops."""
    nodes = chebyshev.chebpts1(DEGREE + 3)
    to_monomials = np.linalg.pinv(np.vander((nodes + 1) / 2, DEGREE + 1, increasing=True))
    return (nodes + 1) / 2, to_monomials, np.linalg.inv(chebyshev.chebvander(nodes, DEGREE + 2))[-2:]
