"""Everything about a map that training leaves alone, and its terms evaluated on a block of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, MAX_ORDER, check_count
from knothe.core.state import State, Stateful
from knothe.maps.factors import damped_range, factors_of
from knothe.maps.layout import Layout, layout_of
from knothe.maps.params import MapParams, QuadratureRule
from knothe.maps.rectifier import Rectifier
from knothe.maps.terms import Indices, checked_indices

BLOCK_CELLS = 7_000_000
MAX_MAP_TERMS = 200_000


@dataclass(frozen=True, eq=False)
class MapBasis(Stateful):
    """`sigma` is None for a robust map, whose `edges`, shape (3, 2, d), hold for each column the range

    0. past which its own component is linear in it,
    1. past which its factors are linear, as later components read them,
    2. to which it is clamped in later rectifiers and in products with other columns.
    """

    index_sets: tuple[Indices, ...]
    epsilon: float
    quadrature: QuadratureRule
    sigma: float | None
    edges: Array | None

    kind = "map.basis"

    @classmethod
    def of(cls, params: MapParams, rows: Array, index_sets: Sequence[Indices] | None = None) -> "MapBasis":
        if index_sets is None:
            # Last first: it is the largest, and so the first to be refused.
            index_sets = [spec.indices for spec in params.specs(rows.shape[1])[::-1]][::-1]
        check_count("The number of terms in the map", sum(map(len, index_sets)), 1, MAX_MAP_TERMS)
        shared = tuple(index_sets), params.rectifier_epsilon, params.quadrature
        if params.tail_quantile is None:
            return cls(*shared, params.sigma, None)
        # With many rows, a thinner tail is enough to pin down the line along which an offset goes on.
        levels = params.tail_quantile * np.array([1, min(max(2000 / len(rows), 0.1), 1), 0])
        ranks = np.rint(levels * (len(rows) - 1)).astype(int)
        ordered = np.sort(rows, axis=0)
        edges = np.stack([ordered[ranks], ordered[-1 - ranks]], axis=1)
        edges[0] = np.minimum(edges[0, 0], 0), np.maximum(edges[0, 1], 0)  # the integral starts at 0
        return cls(*shared, None, edges)

    @classmethod
    def from_state(cls, state: State) -> "MapBasis":
        dim = check_count("The number of components", len(state["index_sets"]), 1, MAX_COLUMNS)
        check_count("The number of terms in the map", sum(map(len, state["index_sets"])), 1, MAX_MAP_TERMS)
        index_sets = tuple(checked_indices(indices, k + 1) for k, indices in enumerate(state["index_sets"]))
        basis = cls(index_sets, state["epsilon"], state["quadrature"], state["sigma"], state["edges"])
        edges = basis.edges
        MapParams(rectifier_epsilon=basis.epsilon, quadrature=basis.quadrature)
        if edges is None:
            MapParams(sigma=state["sigma"])
        elif not (
            basis.sigma is None
            and edges.shape == (3, 2, dim)
            and np.all(np.abs(edges) < 1e12)
            and np.all(edges[:, 0] <= edges[:, 1])
            and np.all(edges[0, 0] * edges[0, 1] <= 0)
        ):
            raise ValueError("A robust map needs three ordered ranges for each column, and no damping.")
        return basis

    @property
    def dim(self) -> int:
        return len(self.index_sets)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.index_sets)

    @cached_property
    def rectifiers(self) -> list[Rectifier]:
        return [self.rectifier(k, terms.order) for k, terms in enumerate(self.layout.components)]

    @property
    def block_rows(self) -> int:
        """The most that a block may hold, to bound the memory."""
        order = max(terms.order for terms in self.layout.components)
        return max(BLOCK_CELLS // (self.layout.width + 12 * order), 256)

    def rectifier(self, k: int, order: int) -> Rectifier:
        factors = factors_of(check_count("The order", order, 1, MAX_ORDER), self.sigma)
        return Rectifier(factors, self.epsilon, *self._range(0, k), self.quadrature.num_points)

    def identity(self) -> tuple[Array, ...]:
        blocks = tuple(np.zeros(terms.size) for terms in self.layout.components)
        for block, terms, rectifier in zip(blocks, self.layout.components, self.rectifiers, strict=True):
            block[terms.linear] = rectifier.coefficient_for(1.0)
        return blocks

    def factor_values(self, k: int, order: int, x: Array, own: bool = False) -> Array:
        return factors_of(order, self.sigma).values(x, *self._range(0 if own else 1, k))

    def tabulate(self, k: int, x: Array, out: Array) -> None:
        """Fill `out`, shape (2, order, n), with the factors of column k, as it is and clamped."""
        order = out.shape[1]
        out[:] = self.factor_values(k, order, x)
        if self.edges is not None:
            clamped = self.clamp(k, x)
            if len(moved := np.flatnonzero(clamped != x)):
                out[1][:, moved] = self.factor_values(k, order, clamped[moved])

    def factor_sizes(self, k: int, order: int) -> Array:
        """The mean square of 1, psi_1, ..., over the training range of column k, and at least 1."""
        values = self.factor_values(k, order, np.linspace(*self._range(2, k), 17))
        return np.append(1, np.maximum((values**2).mean(axis=1), 1))

    def factor_slopes(self, k: int, order: int, x: Array) -> Array:
        return factors_of(order, self.sigma).slopes(x.clip(*self._range(1, k)))

    def clamp(self, k: int, x: Array) -> Array:
        return x if self.edges is None else x.clip(*self._range(2, k))

    def _range(self, which: int, k: int) -> tuple[float, float]:
        if self.edges is not None:
            return float(self.edges[which, 0, k]), float(self.edges[which, 1, k])
        assert self.sigma
        return -damped_range(self.sigma), damped_range(self.sigma)


class Features:
    """The products of factors on one block of rows. Columns arrive one by one, as an inverse finds them."""

    def __init__(self, basis: MapBasis, count: int) -> None:
        self._basis, layout = basis, basis.layout
        self.table = np.empty((2, layout.starts[-1], count))
        self.offsets = np.empty((len(layout.offsets.products), count))
        self.rising = np.empty((len(layout.rising.products), count))
        self.table[:, 0] = 1
        self._multiply(0)

    @classmethod
    def of(cls, basis: MapBasis, rows: Array) -> "Features":
        features = cls(basis, len(rows))
        for k in range(basis.dim):
            features.add(k, rows[:, k])
        return features

    def add(self, k: int, x: Array) -> None:
        basis, layout = self._basis, self._basis.layout
        if not layout.degrees[k]:
            return
        basis.tabulate(k, x, self.table[:, layout.starts[k] : layout.starts[k + 1]])
        self._multiply(k + 1)

    def of_component(self, k: int) -> tuple[Array, Array]:
        """The products in its offset and in its rectifier, each of shape (terms, n)."""
        layout = self._basis.layout
        return self.offsets[layout.offsets.rows[k]], self.rising[layout.rising.rows[k]]

    def _multiply(self, k: int) -> None:
        layout = self._basis.layout
        table = self.table.reshape(-1, self.table.shape[2])
        for shared, out in ((layout.offsets, self.offsets), (layout.rising, self.rising)):
            shared.products.values(table, shared.fresh[k], out[shared.fresh[k]])


def lone_products(basis: MapBasis, k: int, rows: Array) -> tuple[Array, Array]:
    """`Features.of(basis, rows).of_component(k)`, at the cost of that component alone."""
    terms, starts = basis.layout.components[k], basis.layout.starts
    table = np.empty((2, starts[-1], len(rows)))
    table[:, 0] = 1
    for j in np.flatnonzero(basis.index_sets[k][:, :k].any(axis=0)).tolist():
        basis.tabulate(j, rows[:, j], table[:, starts[j] : starts[j + 1]])
    return terms.products(table.reshape(-1, len(rows)), starts)
