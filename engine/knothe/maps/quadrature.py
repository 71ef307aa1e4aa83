"""Integrals of softplus(u(t)) and its kin, to a known accuracy.

Softplus is analytic but at u = +-i pi. If u keeps clear of those points on the Bernstein ellipse of
radius rho around an interval, a rule exact to degree m - 1 errs by about rho^-m (Trefethen, Approximation
Theory and Approximation Practice, ch. 19). The Legendre coefficients of u, read off the nodes, bound how
far u moves on that ellipse. So the test is on u, which is smooth, and a spike of the integrand cannot
hide between the nodes. Rows that fail it are halved until they pass.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre

from knothe.core.arrays import Array
from knothe.maps.factors import Factors, powers_of
from knothe.maps.terms import Positions

CLEARANCE = 2.5  # how far u may move on the ellipse: safely less than pi
MAX_DEPTH = 45
MAX_PIECES = 4096  # at a time, which bounds the memory


class Rule:
    """Nodes and weights on [0, 1]. A Radau rule's last node is 1, which gives the slope there for free."""

    def __init__(self, count: int, radau: bool, tolerance: float, sigma: float | None) -> None:
        if radau:
            nodes = np.append(legendre.legroots([0] * (count - 1) + [1, -1]).real[:-1], 1.0)
        else:
            nodes = legendre.leggauss(count)[0]
        self.to_legendre = np.linalg.inv(legendre.legvander(nodes, count - 1))
        self.nodes, self.weights = (nodes[:, None] + 1) / 2, self.to_legendre[0]
        rho = tolerance ** (-1 / (2 * count - radau))
        self._growth = np.append(0, rho ** np.arange(1, count))
        # Over a longer stretch the damping has more detail than the nodes can show.
        self._widest = np.sqrt(sigma) * min(4 / rho, 0.75 if radau else np.inf) if sigma else None
        self._sigma = sigma
        # Far from zero, softplus is u or 0, and u may move further. A damped u is no polynomial, so there
        # the error grows with u, which only a tolerance near rounding can afford.
        self._leeway = 0.0 if sigma and radau else 0.7

    def polynomial(self, monomials: Array, width: Array) -> Array:
        """Each row's polynomial at the nodes of [0, width], by one matrix product."""
        scaled = powers_of(width, len(monomials))
        scaled *= monomials
        return (self.nodes ** np.arange(len(monomials))).astype(width.dtype, copy=False) @ scaled

    def slopes(self, factors: Factors, width: Array) -> Array:
        """psi_j' at those nodes, shape (order, nodes, n)."""
        monomials = factors.slope_monomials
        at_nodes = monomials[:, None] * self.nodes ** np.arange(monomials.shape[1])
        slopes = np.dot(at_nodes.reshape(-1, monomials.shape[1]), powers_of(width, monomials.shape[1]))
        slopes = slopes.reshape(factors.order, len(self.nodes), -1)
        if factors.sigma:
            slopes[1:] *= self.damping(width)
        return slopes

    def damping(self, width: Array) -> Array:
        """exp(-t^2 / sigma) at those nodes."""
        assert self._sigma
        exponent = (self.nodes**2 / -self._sigma).astype(width.dtype) * (width * width)
        return np.exp(exponent, out=exponent)

    def rough(self, u: Array, width: Array, noise: Array | float = 0.0) -> Positions:
        """The columns of u, shape (nodes, n), that the rule cannot be trusted with."""
        sizes, allowed = self.to_legendre @ u, CLEARANCE + noise
        np.abs(sizes, out=sizes)
        fails = self._growth @ sizes > (
            np.maximum(allowed, self._leeway * sizes[0]) if self._leeway else allowed
        )
        if self._widest:
            fails |= np.abs(width) > self._widest
        return fails.nonzero()[0]


@lru_cache(maxsize=512)
def rule_of(count: int, radau: bool, tolerance: float, sigma: float | None) -> Rule:
    return Rule(count, radau, tolerance, sigma)


def integrate_in_pieces(
    rule: Rule,
    argument: Callable[[Array, Positions], Array],
    sums: Callable[[Array, Array, Array], Array],
    noise: Array,
    rows: Positions,
    start: Array,
    width: Array,
    depth: int = 0,
) -> Array:
    """Integrals over [start, start + width] for each of `rows`, shape (integrals, rows).

    `argument(t, rows)` is u, `sums(t, u, weights)` applies the rule to each integrand, and `noise` is
    the rounding error that the test must allow each row.
    """

    def deeper(rows: Positions, start: Array, width: Array, depth: int) -> Array:
        return integrate_in_pieces(rule, argument, sums, noise, rows, start, width, depth)

    if len(rows) > MAX_PIECES:
        parts = slice(len(rows) // 2), slice(len(rows) // 2, None)
        return np.hstack([deeper(rows[part], start[part], width[part], depth) for part in parts])
    t = rule.nodes * width + start
    u = argument(t, rows)
    rough = rule.rough(u, width, noise[rows])
    weights = rule.weights[:, None]
    if not len(rough) or depth == MAX_DEPTH:
        return sums(t, u, weights * width)
    smooth = np.delete(np.arange(len(rows)), rough)
    settled = sums(t[:, smooth], u[:, smooth], weights * width[smooth])
    start, half = start[rough], width[rough] / 2
    halves = deeper(np.tile(rows[rough], 2), np.append(start, start + half), np.tile(half, 2), depth + 1)
    totals = np.empty((len(settled), len(rows)))
    totals[:, smooth] = settled
    totals[:, rough] = halves[:, : len(rough)] + halves[:, len(rough) :]
    return totals
