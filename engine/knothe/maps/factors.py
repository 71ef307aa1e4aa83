"""The one-dimensional factors psi_1 .. psi_p.

Published: psi_1 = x and psi_n = He_n(x) exp(-x^2 / sigma), each over its largest size on [-6, 6].
Undamped (sigma is None): He_n(x) / sqrt(n!). Both are polynomials in x but for the damping, and are
kept as matrices of monomial coefficients.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import hermite_e, polynomial

from knothe.core.arrays import Array

FARTHEST = 1e12  # earlier coordinates count up to here, so that products of them cannot overflow


def powers_of(x: Array, count: int) -> Array:
    """1, x, x^2, ..., shape (count, n). Doubling takes fewer calls than one power at a time."""
    powers = np.empty((count, len(x)), x.dtype)
    powers[0], powers[1:2], known = 1, x, 1
    while known < count - 1:
        fresh = min(known, count - 1 - known)
        np.multiply(powers[1 : fresh + 1], powers[known], out=powers[known + 1 : known + fresh + 1])
        known += fresh
    return powers


class Factors:
    def __init__(self, order: int, sigma: float | None) -> None:
        self.order = order
        self.sigma = sigma if order > 1 else None  # psi_1 is never damped
        values = np.zeros((order, order + 3))
        for n in range(1, order + 1):
            values[n - 1, : n + 1] = hermite_e.herme2poly(np.eye(n + 1)[n])
        if sigma is None:
            values /= np.sqrt([float(math.factorial(n)) for n in range(1, order + 1)])[:, None]
        else:
            sizes = np.abs(self._tabulate(values, np.linspace(-6, 6, 257))).max(axis=1)
            values /= np.maximum(1, sizes)[:, None]
        slopes = self._differentiate(values)
        lengths = (order + 2, order + 3) if self.sigma else (order, max(order - 1, 1))
        self._values = values[:, : order + 1]
        self.at_zero = values[:, :1]
        self.slope_monomials = slopes[:, : lengths[0]]
        self._curvatures = self._differentiate(slopes)[:, : lengths[1]]

    def values(self, x: Array, low: Array | float, high: Array | float) -> Array:
        """psi_j(x), continued linearly outside [low, high]. Shape (order, *x.shape)."""
        inside, flat = x.clip(low, high).reshape(-1), x.reshape(-1)
        values = self._tabulate(self._values, inside)
        if len(outside := (inside != flat).nonzero()[0]):
            ends = inside[outside]
            values[:, outside] += self.slopes(ends) * (flat[outside].clip(-FARTHEST, FARTHEST) - ends)
        return values.reshape(self.order, *x.shape)

    def slopes(self, t: Array) -> Array:
        """psi_j'(t), shape (order, *t.shape)."""
        return self._tabulate(self.slope_monomials, t)

    def curvatures(self, t: Array) -> Array:
        return self._tabulate(self._curvatures, t)

    def damping(self, t: Array) -> Array:
        assert self.sigma
        exponent = t * t
        exponent *= -1 / self.sigma
        return np.exp(exponent, out=exponent)

    def _tabulate(self, monomials: Array, t: Array) -> Array:
        flat = t.reshape(-1)
        table = monomials @ powers_of(flat, monomials.shape[1])
        if self.sigma:
            table[1:] *= self.damping(flat)
        return table.reshape(self.order, *t.shape)

    def _differentiate(self, monomials: Array) -> Array:
        derivative: Array = np.pad(polynomial.polyder(monomials, axis=1), ((0, 0), (0, 1)))
        if self.sigma:
            derivative[1:, 1:] -= 2 / self.sigma * monomials[1:, :-1]
        return derivative


@lru_cache(maxsize=256)
def factors_of(order: int, sigma: float | None) -> Factors:
    return Factors(order, sigma)


def damped_range(sigma: float) -> float:
    """Past this, every damped factor is zero to rounding, whatever its coefficient."""
    return math.sqrt(200 * sigma)
