"""The rising part of a component: the integral of g(u(t)), with u(t) = sum_j a_j psi_j'(t).

The earlier coordinates enter through the weights a_j alone, shape (order, n), so the quadrature
touches `order` numbers a node and never the whole basis.
"""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.factors import Factors
from knothe.maps.quadrature import Rule, integrate_in_pieces, rule_of
from knothe.maps.softplus import quickest_softplus, softplus
from knothe.maps.terms import Positions

TOLERANCE = 1e-8  # a bound; the errors met are some fifty times smaller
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
        return float((excess + np.log(-np.expm1(-excess))) / self.factors.slope_monomials[0, 0])

    def quick_rule(self, spare: int, tolerance: float = TOLERANCE) -> Rule:
        """The rule that each row tries first. With no nodes to spare, it has just enough to see all of u."""
        order, sigma = self.factors.order, self.factors.sigma
        return rule_of(1 if order == 1 else order + bool(sigma) + spare, True, tolerance, sigma)

    def piece_rule(self, tolerance: float = TOLERANCE) -> Rule:
        """On a hard row the slope may fall to epsilon, and the error must be small beside that."""
        count = max(self.piece_nodes, self.factors.order + 6)
        return rule_of(count, False, max(tolerance * self.epsilon / 10, tolerance**1.65), self.factors.sigma)


class Integrand:
    """u(t) of each row, as a constant plus a damped polynomial."""

    def __init__(self, rectifier: Rectifier, weights: Array) -> None:
        self.rectifier, self.weights = rectifier, weights
        monomials = rectifier.factors.slope_monomials.astype(weights.dtype, copy=False)
        self._constant = monomials[0, 0] * weights[0]
        self._polynomial = np.dot(monomials[1:].T, weights[1:])  # @ is slow on a single column

    def argument(self, t: Array, rows: Positions | slice = slice(None)) -> Array:
        """u at t, shape (nodes, rows)."""
        factors = self.rectifier.factors
        if factors.order == 1:
            return np.broadcast_to(self._constant[rows], t.shape)
        lowest, *middle, highest = self._polynomial[:, rows]
        u = highest * t
        for coefficient in reversed(middle):
            u += coefficient
            u *= t
        u += lowest
        if factors.sigma:
            u *= factors.damping(t)
        u += self._constant[rows]
        return u

    def argument_slope(self, t: Array) -> Array:
        """u'(t), with one t a row."""
        return np.einsum("jn,jn->n", self.weights, self.rectifier.factors.curvatures(t))

    @property
    def noise(self) -> Array:
        """Rounding in u, as the smoothness test magnifies it."""
        return 1e-8 * np.abs(self._constant)

    def cheapest_rule(self, end: Array) -> Rule:
        """The quick rule that costs least on rows like these, counting those that it leaves to be cut up."""
        width, best = end.clip(self.rectifier.low, self.rectifier.high), (np.inf, 0)
        for spare in SPARE_NODES[bool(self.rectifier.factors.sigma) :]:
            if spare >= best[0]:
                break
            rule = self.rectifier.quick_rule(spare)
            best = min(
                best,
                (spare + PIECE_COST * len(rule.rough(self._from_zero(rule, width), width)) / len(end), spare),
            )
        return self.rectifier.quick_rule(best[1])

    def integrate(self, rule: Rule, end: Array, start: Array | None = None) -> tuple[Array, Array]:
        """The integral of g(u) from `start` (0 by default) to `end`, and g(u) at `end`."""
        rectifier = self.rectifier
        inner_end = end.clip(rectifier.low, rectifier.high)
        if start is None:
            width, length = inner_end, end
            u = self._from_zero(rule, width)
        else:
            width, length = inner_end - start.clip(rectifier.low, rectifier.high), end - start
            u = self.argument((rule.nodes - 1) * width + inner_end)
        values = quickest_softplus(u)
        total, slope = (rule.weights @ values) * width, values[-1]
        if len(rough := rule.rough(u, width)):
            ends, widths = inner_end[rough], width[rough]
            pieces = rectifier.piece_rule(), self.argument, _softplus_sum, self.noise
            total[rough] = integrate_in_pieces(*pieces, rough, ends - widths, widths)[0]
            slope[rough] = softplus(self.argument(ends[None], rough))[0]
        total += (length - width) * slope
        total += rectifier.epsilon * length
        return total, slope + rectifier.epsilon

    def estimate(self, rule: Rule, end: Array) -> tuple[Array, Array]:
        """The same from 0, with no check on the error, and in the precision of `end`."""
        width = end.clip(self.rectifier.low, self.rectifier.high)
        values = softplus(self._from_zero(rule, width))
        values += self.rectifier.epsilon
        return (rule.weights.astype(end.dtype) @ values) * width + (end - width) * values[-1], values[-1]

    def _from_zero(self, rule: Rule, width: Array) -> Array:
        if self.rectifier.factors.order == 1:
            return self._constant[None]
        u = rule.polynomial(self._polynomial, width)
        if self.rectifier.factors.sigma:
            u *= rule.damping(width)
        u += self._constant
        return u


def _softplus_sum(t: Array, u: Array, weights: Array) -> Array:
    return np.einsum("qn,qn->n", softplus(u), weights)[None]
