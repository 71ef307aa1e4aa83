"""Integrals of softplus(u(t)) and its kin, to a known accuracy.

Softplus is analytic while |Im u| < pi, and also while Re u keeps its sign. If either holds on the Bernstein
ellipse of radius rho around an interval, a rule exact to degree m - 1 errs by about rho^-m (Trefethen,
Approximation Theory and Approximation Practice, ch. 19). The Legendre coefficients of u, read off the nodes,
bound u on that ellipse. So the test is on u, which is smooth, and a spike of the integrand cannot hide
between the nodes. Rows that fail it are halved until they pass.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.polynomial import legendre

from knothe.core.arrays import Array
from knothe.maps.factors import Factors, powers_of
from knothe.maps.terms import Positions

CLEARANCE = 2.5  # how large Im u may grow on the ellipse: safely less than pi
QUICK_MARGIN = 30  # most rows take the quick rule, so it keeps this far inside its tolerance
MAX_DEPTH = 45
MAX_PIECES = 4096  # at a time, which bounds the memory

# Takes t, u and a column of weights to a row for each integrand.
Sums: TypeAlias = Callable[[Array, Array, Array], Array]


class Rule:
    """Nodes and weights on [0, 1]. A Radau rule's last node is 1, which gives the slope there for free."""

    def __init__(self, count: int, radau: bool, tolerance: float, factors: Factors) -> None:
        sigma = factors.sigma
        if radau:
            nodes = np.append(legendre.legroots([0] * (count - 1) + [1, -1]).real[:-1], 1.0)
        else:
            nodes = legendre.leggauss(count)[0]
        to_legendre = np.linalg.inv(legendre.legvander(nodes, count - 1))
        self.nodes, self.weights = (nodes[:, None] + 1) / 2, to_legendre[0]
        self._to_legendre = to_legendre[1 : None if sigma else factors.order]  # an undamped u has no more
        degree = 2 * count - radau
        rho, margin = tolerance ** (-1 / degree), QUICK_MARGIN ** (radau / degree)
        self._growth, sizes = _legendre_bounds(rho * margin, len(self._to_legendre))
        # Over a longer stretch the damping has more detail than the nodes can show.
        self.widest = np.sqrt(sigma) * min(4 / rho, 0.75 if radau else np.inf) if sigma else None
        self.factors = factors
        self._powers = self.nodes ** np.arange(factors.slope_monomials.shape[1])
        # Far from zero, softplus is u or 0, and u may move further. A damped u is no polynomial, so there
        # the error grows with u, which only a tolerance near rounding can afford.
        self._leeway = 0.0 if sigma and radau else 0.7 * (self._growth / sizes).min(initial=1)

    def polynomial(self, monomials: Array, width: Array) -> Array:
        """Each row's polynomial at the nodes of [0, width], by one matrix product."""
        scaled = powers_of(width, len(monomials))
        scaled *= monomials
        return self._powers.astype(width.dtype, copy=False) @ scaled

    def slopes(self, width: Array) -> Array:
        """psi_j' at those nodes, shape (order, nodes, n)."""
        factors, count = self.factors, self._powers.shape[1]
        at_nodes = factors.slope_monomials[:, None] * self._powers
        slopes = np.dot(at_nodes.reshape(-1, count), powers_of(width, count))
        slopes = slopes.reshape(factors.order, len(self.nodes), -1)
        if factors.sigma:
            slopes[1:] *= self.damping(width)
        return slopes

    def damping(self, width: Array) -> Array:
        """exp(-t^2 / sigma) at those nodes."""
        assert self.factors.sigma
        exponent = (self.nodes**2 / -self.factors.sigma).astype(width.dtype) * (width * width)
        return np.exp(exponent, out=exponent)

    def movement(self, u: Array) -> Array:
        """A bound on |Im u| on the ellipse, for each column of u, shape (nodes, n)."""
        sizes = self._to_legendre @ u
        return self._growth @ np.abs(sizes, out=sizes)

    def rough(self, u: Array, width: Array, noise: Array | float = 0.0) -> Positions:
        """The columns of u that the rule cannot be trusted with."""
        allowed = CLEARANCE + noise
        if self._leeway:
            allowed = np.maximum(allowed, np.abs((self._leeway * self.weights) @ u))
        fails = self.movement(u) > allowed
        if self.widest:
            fails |= np.abs(width) > self.widest
        return fails.nonzero()[0]


def _legendre_bounds(rho: float, degree: int) -> tuple[Array, Array]:
    """The largest |Im P_k| and |P_k| on the ellipse, for k from 1 to `degree`."""
    circle = rho * np.exp(0.5j * np.pi * np.linspace(0, 1, 8 * degree + 2))
    values = legendre.legvander((circle + 1 / circle) / 2, degree)[:, 1:]
    return np.abs(values.imag).max(axis=0), np.abs(values).max(axis=0)


@lru_cache(maxsize=512)
def rule_of(count: int, radau: bool, tolerance: float, factors: Factors) -> Rule:
    return Rule(count, radau, tolerance, factors)


def integrate_in_pieces(
    rule: Rule,
    argument: Callable[[Array, Positions], Array],
    sums: Sums,
    noise: Array,
    rows: Positions,
    start: Array,
    width: Array,
    depth: int = 0,
) -> Array:
    """Integrals over [start, start + width] for each of `rows`, shape (integrals, rows).

    `argument(t, rows)` is u, and `noise` is the rounding error that the test must allow each row.
    """

    def deeper(rows: Positions, start: Array, width: Array, depth: int) -> Array:
        return integrate_in_pieces(rule, argument, sums, noise, rows, start, width, depth)

    if len(rows) > MAX_PIECES:
        parts = slice(len(rows) // 2), slice(len(rows) // 2, None)
        return np.hstack([deeper(rows[part], start[part], width[part], depth) for part in parts])
    t = rule.nodes * width + start
    u = argument(t, rows)
    rough = rule.rough(u, width, noise[rows]) if depth < MAX_DEPTH else np.arange(0)
    # A few rough pieces are quicker to sum in vain than to leave out.
    kept = slice(None) if 8 * len(rough) < len(rows) else np.delete(np.arange(len(rows)), rough)
    settled = sums(t[:, kept], u[:, kept], rule.weights[:, None])
    totals = np.empty((len(settled), len(rows)))
    totals[:, kept] = settled * width[kept]
    if len(rough):
        twice = rough.repeat(2)
        start, half = start[twice], width[twice] / 2
        start[1::2] += half[1::2]
        halves = deeper(rows[twice], start, half, depth + 1)
        totals[:, rough] = halves[:, ::2] + halves[:, 1::2]
    return totals
