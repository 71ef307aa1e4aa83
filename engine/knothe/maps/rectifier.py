"""The rising part of a component: the integral of g(u(t)), with u(t) = sum_j a_j psi_j'(t).

The earlier coordinates enter through the weights a_j alone, shape (order, n), so the quadrature
touches `order` numbers a node and never the whole basis.
"""

import math
from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.factors import Factors
from knothe.maps.quadrature import Rule, Sums, integrate_in_pieces, rule_of
from knothe.maps.series import series_of
from knothe.maps.softplus import quickest_softplus, softplus
from knothe.maps.terms import Positions

TOLERANCE = 1e-8  # a bound; the worst errors met are a third of it
SPARE_NODES = (0, 1, 2, 3, 5, 8, 12)
PIECE_COST = 70  # of a hard row, in nodes of the quick rule


@dataclass(frozen=True)
class Rectifier:
    """g(u) = softplus(u) + epsilon. Outside [low, high] the slope stays at its value on the edge."""

    factors: Factors
    epsilon: float
    low: float
    high: float
    piece_nodes: int

    def __call__(self, u: Array) -> Array:
        return softplus(np.array(u, dtype=float, ndmin=1)).reshape(np.shape(u)) + self.epsilon

    def rises(self, x: Array) -> Array:
        """The integral of each psi_j' from 0 to x, shape (order, n)."""
        return self.factors.values(x, self.low, self.high) - self.factors.at_zero

    def coefficient_for(self, slope: float) -> float:
        """The coefficient of the linear term that gives this constant slope."""
        excess = slope - self.epsilon
        return float((excess + math.log(-math.expm1(-excess))) / self.factors.slope_monomials[0, 0])

    def quick_rule(self, spare: int, tolerance: float = TOLERANCE) -> Rule:
        """The rule that each row tries first. With no nodes to spare, it has just enough to see all of u."""
        order, sigma = self.factors.order, self.factors.sigma
        return rule_of(1 if order == 1 else order + bool(sigma) + spare, True, tolerance, self.factors)

    def piece_rule(self, tolerance: float = TOLERANCE) -> Rule:
        """On a hard row the slope may fall to epsilon, and the error must be small beside that."""
        count = max(self.piece_nodes, self.factors.order + 6)
        return rule_of(count, False, max(tolerance * self.epsilon / 10, tolerance**1.65), self.factors)


class Integrand:
    """u(t) of each row, as a constant plus a damped polynomial."""

    def __init__(self, rectifier: Rectifier, weights: Array) -> None:
        self.rectifier, self.weights = rectifier, weights
        self._monomials = rectifier.factors.slope_monomials.astype(weights.dtype, copy=False)

    def argument(self, t: Array, rows: Positions | slice = slice(None)) -> Array:
        """u at t, shape (nodes, rows)."""
        factors, weights = self.rectifier.factors, self.weights[:, rows]
        if factors.order == 1:
            return np.full(t.shape, self._constant(weights))
        lowest, *middle, highest = self._polynomial(weights)
        u = highest * t
        for coefficient in reversed(middle):
            u += coefficient
            u *= t
        u += lowest
        if factors.sigma:
            u *= factors.damping(t)
        u += self._constant(weights)
        return u

    def argument_slope(self, t: Array) -> Array:
        """u'(t), with one t a row."""
        return np.einsum("jn,jn->n", self.weights, self.rectifier.factors.curvatures(t))

    def cheapest_rule(self, width: Array) -> Rule:
        """The quick rule that costs least on rows like these, counting those that it leaves to be cut up."""
        best = (np.inf, 0)
        for spare in SPARE_NODES[bool(self.rectifier.factors.sigma) :]:
            if spare >= best[0]:
                break
            rule = self.rectifier.quick_rule(spare)
            hard_share = len(self._at_nodes(rule, width)[1]) / len(width)
            best = min(best, (spare + PIECE_COST * hard_share, spare))
        return self.rectifier.quick_rule(best[1])

    def integrate(self, rule: Rule, end: Array, start: Array | None = None) -> tuple[Array, Array]:
        """The integral of g(u) from `start` (0 by default) to `end`, and g(u) at `end`."""
        inner_end = end.clip(self.rectifier.low, self.rectifier.high)
        inner_start, beyond = None, end - inner_end
        if start is not None:
            inner_start = start.clip(self.rectifier.low, self.rectifier.high)
            beyond = (end - start) - (inner_end - inner_start)
        total, slope = self.within_range(rule, inner_end, inner_start)
        total += beyond * slope
        return total, slope

    def within_range(self, rule: Rule, end: Array, start: Array | None = None) -> tuple[Array, Array]:
        """`integrate`, for ends that lie in the rectifier's range."""
        rectifier = self.rectifier
        width = end if start is None else end - start
        u, rough = self._at_nodes(rule, width, None if start is None else end)
        values = quickest_softplus(u)
        total, slope = rule.weights @ values, values[-1] + rectifier.epsilon
        total += rectifier.epsilon
        total *= width
        if len(rough):
            hard = Integrand(rectifier, self.weights[:, rough])
            total[rough] = hard.in_pieces(rectifier.piece_rule(), self._sum, end[rough], width[rough])[0]
            slope[rough] = rectifier(hard.argument(end[None, rough])[0])
        return total, slope

    def in_pieces(self, rule: Rule, sums: Sums, end: Array, width: Array) -> Array:
        # Rounding in u, as the smoothness test magnifies it.
        noise = 1e-8 * np.abs(self._constant(self.weights))
        return integrate_in_pieces(rule, self.argument, sums, noise, np.arange(len(end)), end - width, width)

    def estimate(self, rule: Rule, end: Array) -> tuple[Array, Array]:
        """The same from 0, with no check on the error, and in the precision of `end`."""
        width = end.clip(self.rectifier.low, self.rectifier.high)
        values = softplus(self._from_zero(rule, width))
        values += self.rectifier.epsilon
        return (rule.weights.astype(end.dtype) @ values) * width + (end - width) * values[-1], values[-1]

    def _at_nodes(self, rule: Rule, width: Array, end: Array | None = None) -> tuple[Array, Positions]:
        """u on stretches that lead to `end`, or else start at 0, and the rows that are too rough."""
        if end is None and (series := series_of(rule)):
            return series.argument(self.weights, width), series.rough(self.weights, series.limits(width))
        u = self._from_zero(rule, width) if end is None else self.argument((rule.nodes - 1) * width + end)
        return u, rule.rough(u, width)

    def _from_zero(self, rule: Rule, width: Array) -> Array:
        if self.rectifier.factors.order == 1:
            return self._constant(self.weights)[None]
        u = rule.polynomial(self._polynomial(self.weights), width)
        if self.rectifier.factors.sigma:
            u *= rule.damping(width)
        u += self._constant(self.weights)
        return u

    def _constant(self, weights: Array) -> Array:
        return self._monomials[0, 0] * weights[0]

    def _polynomial(self, weights: Array) -> Array:
        return np.dot(self._monomials[1:].T, weights[1:])  # @ is slow on a single column

    def _sum(self, t: Array, u: Array, weights: Array) -> Array:
        return weights.T @ softplus(u) + self.rectifier.epsilon
