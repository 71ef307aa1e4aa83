"""Components of one order, evaluated as if they were more rows of one.

That takes fewer and longer array calls, on blocks short enough for their products to stay in the cache.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import row_blocks
from knothe.maps.basis import MapBasis
from knothe.maps.curve import Curve
from knothe.maps.features import Features
from knothe.maps.layout import selection
from knothe.maps.quadrature import Rule
from knothe.maps.rectifier import Integrand

MAX_MEMBERS = 10  # each one's weights read the products of all, which costs where they share few


class Batch:
    def __init__(self, basis: MapBasis, coefficients: Sequence[Array], members: list[int]) -> None:
        layout, self.members = basis.layout, members
        self._rectifier = basis.rectifiers[members[0]]
        self.columns = selection(members, members[0])
        self._low, self._high = basis.range(0, self.columns)
        mixing = np.zeros((self._rectifier.factors.order, len(members), len(layout.rising.products)))
        self._offsets = []
        for i, k in enumerate(members):
            terms = layout.components[k]
            self._offsets.append((coefficients[k][terms.offset], layout.offsets.rows[k]))
            mixing[:, i, layout.rising.rows[k]] = terms.mixing(coefficients[k])
        self._rising_rows = layout.rising.union(members)
        self._mixing = mixing.reshape(-1, mixing.shape[2])[:, self._rising_rows].copy()

    def offsets(self, features: Features) -> Array:
        """Shape (members, n)."""
        offsets = np.empty((len(self.members), features.offsets.shape[1]))
        for (coefficients, rows), out in zip(self._offsets, offsets, strict=True):
            np.dot(coefficients, features.offsets[rows], out=out)
        return offsets

    def weights(self, features: Features) -> Array:
        """The a_j, shape (order, members * n)."""
        weights = np.dot(self._mixing, features.rising[self._rising_rows])
        return weights.reshape(self._rectifier.factors.order, -1)

    def cheapest_rule(self, features: Features, x: Array) -> Rule:
        inside = x.clip(self._low, self._high).ravel()
        return Integrand(self._rectifier, self.weights(features)).cheapest_rule(inside)

    def integrate(self, rule: Rule, weights: Array, x: Array) -> tuple[Array, Array]:
        """The rising parts and their slopes, in the shape of the members' own columns x, (members, n)."""
        inside = x.clip(self._low, self._high)
        rises, slopes = (part.reshape(x.shape) for part in self._integrate(rule, weights, inside.ravel()))
        tails = np.subtract(x, inside, out=inside)
        tails *= slopes
        rises += tails
        return rises, slopes

    def _integrate(self, rule: Rule, weights: Array, x: Array) -> tuple[Array, Array]:
        if self._curve is None:
            return Integrand(self._rectifier, weights).within_range(rule, x)
        integral, slope = self._curve.integrate(x)
        if len(far := np.flatnonzero(~self._curve.covers(x))):
            integrand = Integrand(self._rectifier, weights[:, far])
            integral[far], slope[far] = integrand.within_range(rule, x[far])
        return integral, slope

    @cached_property
    def _curve(self) -> Curve | None:
        tabulated = self.members == [0] and self._rectifier.factors.order > 1
        return Curve.of(self._rectifier, self._mixing) if tabulated else None


def batches_of(basis: MapBasis, coefficients: Sequence[Array]) -> list[Batch]:
    """The first component goes alone, since it has a table."""
    by_order: dict[int, list[int]] = {}
    for k in range(1, basis.dim):
        by_order.setdefault(basis.layout.components[k].order, []).append(k)
    groups = [alike[part] for alike in by_order.values() for part in row_blocks(len(alike), MAX_MEMBERS)]
    return [Batch(basis, coefficients, members) for members in [[0], *groups]]
