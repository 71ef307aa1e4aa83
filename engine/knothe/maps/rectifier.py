"""The rising part of a component: the integral of g(u(t)), with u(t) = sum_j a_j psi_j'(t).

The earlier coordinates enter through the weights a_j alone, shape (order, n), so the quadrature
touches `order` numbers a node and never the whole basis.
"""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.factors import Factors
from knothe.maps.quadrature import Rule, integrate_in_pieces, rule_of
from knothe.maps.terms import Positions

EXP_RANGE = (-45.0, 36.0)  # outside it, softplus(u) is 0 or u to rounding
TOLERANCE = 1e-8  # a bound; the errors met are some fifty times smaller


def softplus(u: Array) -> Array:
    values = u.clip(*EXP_RANGE)
    np.exp(values, out=values)
    values += 1
    np.log(values, out=values)  # log1p costs twice as much, for digits that the floor hides
    return np.maximum(values, u, out=values)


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

    def coefficient_for(self, slope: float) -> float:
        """The coefficient of the linear term that gives this constant slope."""
        excess = slope - self.epsilon
        return float((excess + np.log(-np.expm1(-excess))) / self.factors.slope_monomials[0, 0])

    def quick_rule(self, tolerance: float = TOLERANCE) -> Rule:
        """The small rule that each row tries first. It has enough nodes to see all of u."""
        order, sigma = self.factors.order, self.factors.sigma
        spare = 0 if order == 1 else 1 + (tolerance <= TOLERANCE) + bool(sigma)
        return rule_of(order + spare, True, tolerance, sigma)

    def piece_rule(self, tolerance: float = TOLERANCE) -> Rule:
        """Hard rows have large integrals in many pieces, so their rule is held to a higher power."""
        count = max(self.piece_nodes, self.factors.order + 6)
        return rule_of(count, False, tolerance**1.65, self.factors.sigma)


class Integrand:
    """u(t) of each row, as a constant plus a damped polynomial."""

    def __init__(self, rectifier: Rectifier, weights: Array) -> None:
        self.rectifier, self.weights = rectifier, weights
        monomials = rectifier.factors.slope_monomials.astype(weights.dtype, copy=False)
        self._constant = monomials[0, 0] * weights[0]
        self._polynomial = monomials[1:].T @ weights[1:]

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

    def integrate(self, end: Array, start: Array | None = None, checked: bool = True) -> tuple[Array, Array]:
        """The integral of g(u) from `start` (0 by default) to `end`, and g(u) at `end`."""
        rectifier, rule = self.rectifier, self.rectifier.quick_rule()
        inner_end = end.clip(rectifier.low, rectifier.high)
        width, beyond, length = inner_end, end - inner_end, end
        if start is not None:
            inner_start = start.clip(rectifier.low, rectifier.high)
            width, beyond, length = inner_end - inner_start, beyond - (start - inner_start), end - start
        t = rule.nodes.astype(end.dtype, copy=False) * width
        if start is not None:
            t += inner_start
        u = self.argument(t)
        values = softplus(u)
        total = rule.weights.astype(end.dtype, copy=False) @ values
        total *= width
        if checked and len(rough := rule.rough(u, width)):
            begin = np.zeros(len(rough)) if start is None else inner_start[rough]
            total[rough] = integrate_in_pieces(
                rectifier.piece_rule(), self.argument, _softplus_sum, self.noise, rough, begin, width[rough]
            )[0]
        total += beyond * values[-1] + rectifier.epsilon * length
        return total, values[-1] + rectifier.epsilon


def _softplus_sum(t: Array, u: Array, weights: Array) -> Array:
    return np.einsum("qn,qn->n", softplus(u), weights)[None]
