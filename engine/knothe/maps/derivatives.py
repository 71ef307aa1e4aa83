"""One component on one block of rows, with its derivatives in the coefficients."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.layout import ComponentTerms
from knothe.maps.rectifier import Integrand, Rectifier
from knothe.maps.series import Series, series_of
from knothe.maps.softplus import softplus_and_slope, softplus_bend
from knothe.maps.terms import Positions

TOLERANCE = 1e-5  # a bound for the worst row; an objective is a mean, and comes out right to about 1e-8
FEW_ROWS = 1000


class Nodes:
    """The quick rule laid over [0, x] of each row, with psi_j' there. Coefficients do not enter."""

    def __init__(self, rectifier: Rectifier, x: Array, tolerance: float = TOLERANCE) -> None:
        self.rectifier, self.x = rectifier, x
        # On few rows, calls cost more than nodes do, so it pays to have no hard rows at all.
        self.rule = rectifier.quick_rule(1 + 2 * (len(x) < FEW_ROWS), tolerance)
        self.piece_rule = rectifier.piece_rule(tolerance)
        self.width = x.clip(rectifier.low, rectifier.high)
        self.slopes = self.rule.slopes(self.width)  # (order, nodes, n)
        self.weights = self.rule.weights[:, None] * self.width
        self.weights[-1] += x - self.width  # the linear tail has the slope of the last node
        self._limits = series.limits(self.width) if (series := series_of(self.rule)) else None

    def rough(self, weights: Array, u: Array) -> Positions:
        if self._limits is None:
            return self.rule.rough(u, self.width)
        return Series.rough(weights, self._limits)


@dataclass(frozen=True)
class Block:
    """What component k reads of some rows."""

    offset_products: Array
    rising_products: Array
    nodes: Nodes = field(repr=False)


def _first_sums(values: Array, rates: Array, slopes: Array, weights: Array) -> tuple[Array, Array]:
    """The integral and its derivatives in the a_j, from softplus and its slope at the nodes."""
    return np.einsum("qn,qn->n", values, weights), np.einsum("jqn,qn->jn", slopes, rates * weights)


def _pair_sums(slopes: Array, weights: Array) -> Array:
    """Sums over the nodes of psi_j' psi_k' for j <= k, a row for each pair."""
    order, row = len(slopes), 0
    sums = np.empty((order * (order + 1) // 2, slopes.shape[2]))
    for j in range(order):
        np.einsum("jqn,qn->jn", slopes[j:], weights * slopes[j], out=sums[row : row + order - j])
        row += order - j
    return sums


def _sums(values: Array, rates: Array, slopes: Array, weights: Array, second: bool) -> Array:
    total, first = _first_sums(values, rates, slopes, weights)
    pairs = [_pair_sums(slopes, softplus_bend(rates) * weights)] if second else []
    return np.concatenate([total[None], first, *pairs])


def _piece_sums(rectifier: Rectifier, second: bool, t: Array, u: Array, weights: Array) -> Array:
    return _sums(*softplus_and_slope(u), rectifier.factors.slopes(t), weights, second)


class Derivatives:
    """z = S_k and its slope at each row.

    Of a loss sum(l(z) - log slope), `gradient` and `hessian` take the derivatives. `pull` is l'(z),
    and l''(z) is taken as 1, as it is for the normal reference.
    """

    def __init__(self, terms: ComponentTerms, block: Block, coefficients: Array, second: bool) -> None:
        self._terms, self._block, nodes = terms, block, block.nodes
        rectifier, mixing = nodes.rectifier, terms.mixing(coefficients)
        self.weights = np.dot(mixing, block.rising_products)
        self._straight = terms.order > 1 and not mixing[1:].any()
        if self._straight:  # as every fit is at its start, and then there is nothing to integrate
            values, self._rates = softplus_and_slope(nodes.slopes[0, -1:] * self.weights[0])
            self.z, self.z_by_weight = values[0] * nodes.x, rectifier.rises(nodes.x) * self._rates
        else:
            u = np.einsum("jqn,jn->qn", nodes.slopes, self.weights)
            values, self._rates = softplus_and_slope(u)
            self.z, self.z_by_weight = _first_sums(values, self._rates, nodes.slopes, nodes.weights)
            self._rough = nodes.rough(self.weights, u)
            if len(self._rough):
                self._mend_rough_rows(values, second)
        self.z += coefficients[terms.offset] @ block.offset_products
        self.z += rectifier.epsilon * nodes.x
        self.slope = values[-1] + rectifier.epsilon
        self.log_slope_by_u = self._rates[-1] / self.slope
        self._end_slopes = nodes.slopes[:, -1]

    def _mend_rough_rows(self, values: Array, second: bool) -> None:
        nodes, rough = self._block.nodes, self._rough
        integrand, width = Integrand(nodes.rectifier, self.weights[:, rough]), nodes.width[rough]
        sums = integrand.in_pieces(
            nodes.piece_rule, partial(_piece_sums, nodes.rectifier, second), width, width
        )
        if (tails := nodes.x[rough] - width).any():
            at_end = values[-1:, rough], self._rates[-1:, rough], nodes.slopes[:, -1:, rough]
            sums += _sums(*at_end, tails[None], second)
        order = self._terms.order
        self.z[rough], self.z_by_weight[:, rough] = sums[0], sums[1 : 1 + order]
        self._rough_pairs = sums[1 + order :]

    @property
    def log_slope_by_weight(self) -> Array:
        return self.log_slope_by_u * self._end_slopes

    @property
    def loss(self) -> float:
        """sum(z^2 / 2 - log slope)."""
        return float(0.5 * (self.z @ self.z) - np.log(self.slope).sum())

    def by_weight(self, pull: Array) -> Array:
        """Each row's gradient in its a_j, shape (order, n)."""
        return pull * self.z_by_weight - self.log_slope_by_weight

    def gradient(self, pull: Array) -> Array:
        terms, block = self._terms, self._block
        gradient = np.empty(terms.size)
        gradient[terms.offset] = block.offset_products @ pull
        by_factor = self.by_weight(pull) @ block.rising_products.T
        gradient[terms.rising] = by_factor[terms.factor, terms.product]
        return gradient

    def hessian(self, pull: Array) -> tuple[Array, Array]:
        """The blocks (offset, rising) and (rising, rising). Of the latter, only the upper triangle counts."""
        terms, products = self._terms, self._block.rising_products[self._terms.product]
        jacobian = self.z_by_weight[terms.factor]
        jacobian *= products
        cross = self._block.offset_products @ jacobian.T
        own, row, bends = np.zeros((len(products), len(products))), 0, self._bends(pull)
        for j in range(terms.order):
            start, stop = terms.factor_starts[j : j + 2]
            pairs = bends[row : row + terms.order - j]
            row += terms.order - j
            pairs += self.z_by_weight[j] * self.z_by_weight[j:]
            scaled = pairs[terms.factor[start:] - j]
            scaled *= products[start:]
            own[start:stop, start:] = products[start:stop] @ scaled.T
        return cross, own

    def _bends(self, pull: Array) -> Array:
        """Each row's second derivatives of pull * z - log slope in the a_j."""
        nodes = self._block.nodes
        if self._straight:  # Gauss-Newton, which makes as good a first step
            return _pair_sums(nodes.slopes[:, -1:], self.log_slope_by_u[None] ** 2)
        weights = softplus_bend(self._rates)
        at_end = self.log_slope_by_u**2 - weights[-1] / self.slope
        weights *= nodes.weights
        weights *= pull
        weights[:, self._rough] = 0
        weights[-1] += at_end
        bends = _pair_sums(nodes.slopes, weights)
        if len(self._rough):
            bends[:, self._rough] += pull[self._rough] * self._rough_pairs
        return bends
