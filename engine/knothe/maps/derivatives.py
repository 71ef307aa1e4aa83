"""One component on one block of rows, with its derivatives in the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.layout import ComponentTerms
from knothe.maps.quadrature import integrate_in_pieces
from knothe.maps.rectifier import Integrand, Rectifier
from knothe.maps.softplus import softplus_derivatives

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
        self.slopes = rectifier.factors.slopes(self.rule.nodes * self.width)  # (order, nodes, n)
        self.weights = self.rule.weights[:, None] * self.width
        self.weights[-1] += x - self.width  # the linear tail has the slope of the last node


@dataclass(frozen=True)
class Block:
    """What component k reads of some rows."""

    offset_products: Array
    rising_products: Array
    nodes: Nodes = field(repr=False)


def _rule_sums(derivatives: Sequence[Array], slopes: Array, weights: Array, second: bool) -> Array:
    """The integral, its derivatives in the a_j and, if asked, the upper triangle of the second ones."""
    order = len(slopes)
    sums = np.empty((1 + order + second * order * (order + 1) // 2, weights.shape[1]))
    np.einsum("qn,qn->n", derivatives[0], weights, out=sums[0])
    np.einsum("jqn,qn->jn", slopes, derivatives[1] * weights, out=sums[1 : 1 + order])
    if second:
        bent, row = derivatives[2] * weights, 1 + order
        for j in range(order):
            np.einsum("jqn,qn->jn", slopes[j:], bent * slopes[j], out=sums[row : row + order - j])
            row += order - j
    return sums


def _piece_sums(rectifier: Rectifier, second: bool, t: Array, u: Array, weights: Array) -> Array:
    return _rule_sums(softplus_derivatives(u), rectifier.factors.slopes(t), weights, second)


class Derivatives:
    """z = S_k and its slope at each row.

    Of a loss sum(l(z) - log slope), `gradient` and `hessian` take the derivatives. `pull` is l'(z),
    and l''(z) is taken as 1, as it is for the normal reference.
    """

    def __init__(self, terms: ComponentTerms, block: Block, coefficients: Array, second: bool) -> None:
        self._terms, self._block, nodes = terms, block, block.nodes
        rectifier = nodes.rectifier
        self.weights = terms.weights(coefficients, block.rising_products)
        u = np.einsum("jqn,jn->qn", nodes.slopes, self.weights)
        derivatives = softplus_derivatives(u)
        sums = _rule_sums(derivatives, nodes.slopes, nodes.weights, second)
        if len(rough := nodes.rule.rough(u, nodes.width)):
            integrand, width = Integrand(rectifier, self.weights), nodes.width[rough]
            at_end = [values[-1:, rough] for values in derivatives]
            tails = _rule_sums(at_end, nodes.slopes[:, -1:, rough], (nodes.x[rough] - width)[None], second)
            sums[:, rough] = tails + integrate_in_pieces(
                nodes.piece_rule,
                integrand.argument,
                partial(_piece_sums, rectifier, second),
                integrand.noise,
                rough,
                np.zeros(len(rough)),
                width,
            )
        self.z = coefficients[terms.offset] @ block.offset_products + sums[0] + rectifier.epsilon * nodes.x
        self.slope = derivatives[0][-1] + rectifier.epsilon
        self.z_by_weight, self._second = sums[1 : 1 + terms.order], sums[1 + terms.order :]
        self.log_slope_by_u = derivatives[1][-1] / self.slope
        self._bend = derivatives[2][-1]
        self._end_slopes = nodes.slopes[:, -1]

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
        gradient[terms.rising] = by_factor[terms.factor, np.arange(len(terms.factor))]
        return gradient

    def hessian(self, pull: Array) -> tuple[Array, Array]:
        """The blocks (offset, rising) and (rising, rising). Of the latter, only the upper triangle counts."""
        terms, products = self._terms, self._block.rising_products
        cross = self._block.offset_products @ (self.z_by_weight[terms.factor] * products).T
        own, row = np.zeros((len(products), len(products))), 0
        log_slope_bend = self.log_slope_by_u**2 - self._bend / self.slope
        for j in range(terms.order):
            start, stop = terms.factor_starts[j : j + 2]
            pairs = pull * self._second[row : row + terms.order - j]
            row += terms.order - j
            pairs += self.z_by_weight[j] * self.z_by_weight[j:]
            pairs += log_slope_bend * self._end_slopes[j] * self._end_slopes[j:]
            scaled = pairs[terms.factor[start:] - j]
            scaled *= products[start:]
            own[start:stop, start:] = products[start:stop] @ scaled.T
        return cross, own
