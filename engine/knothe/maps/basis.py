"""Everything about a map that training leaves alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, MAX_ORDER, check_count
from knothe.core.state import State, Stateful
from knothe.maps.factors import damped_range, factors_of
from knothe.maps.layout import Layout, layout_of
from knothe.maps.params import MapParams, QuadratureRule
from knothe.maps.rectifier import Rectifier
from knothe.maps.terms import Indices, Positions, checked_indices

BLOCK_CELLS = 7_000_000
MAX_MAP_TERMS = 200_000
_EVEN_POINTS = np.linspace(0, 1, 17)

Columns: TypeAlias = int | slice | Positions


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
        return max(BLOCK_CELLS // (2 * self.layout.starts[-1] + self.layout.product_count + 12 * order), 256)

    def rectifier(self, k: int, order: int) -> Rectifier:
        factors = factors_of(check_count("The order", order, 1, MAX_ORDER), self.sigma)
        return Rectifier(factors, self.epsilon, *self.range(0, k), self.quadrature.num_points)

    @cached_property
    def identity(self) -> tuple[Array, ...]:
        blocks = tuple(np.zeros(terms.size) for terms in self.layout.components)
        for block, terms, rectifier in zip(blocks, self.layout.components, self.rectifiers, strict=True):
            block[terms.linear] = rectifier.coefficient_for(1.0)
        return blocks

    def factor_values(self, k: Columns, order: int, x: Array, own: bool = False) -> Array:
        return factors_of(order, self.sigma).values(x, *self.range(0 if own else 1, k))

    def tabulate(self, k: Columns, x: Array, out: Array) -> None:
        """Fill `out`, shape (halves, order, *x.shape), with the factors of x as it is, and clamped."""
        order = out.shape[1]
        out[:] = self.factor_values(k, order, x)
        if self.edges is not None:
            clamped = self.clamp(k, x)
            if (moved := clamped != x).any():
                rows = np.flatnonzero(np.atleast_2d(moved).any(axis=0))
                out[1][..., rows] = self.factor_values(k, order, clamped[..., rows])

    def factor_sizes(self, order: int) -> Array:
        """The mean square of 1, psi_1, ..., over each column's range, and at least 1. A row a column."""
        low, high = self.range(2, slice(None))
        values = self.factor_values(slice(None), order, low + (high - low) * _EVEN_POINTS)
        sizes = np.ones((self.dim, order + 1))
        sizes[:, 1:] = np.maximum(np.einsum("jkn,jkn->kj", values, values) / len(_EVEN_POINTS), 1)
        return sizes

    def factor_slopes(self, k: int, order: int, x: Array) -> Array:
        return factors_of(order, self.sigma).slopes(x.clip(*self.range(1, k)))

    def clamp(self, k: Columns, x: Array) -> Array:
        return x if self.edges is None else x.clip(*self.range(2, k))

    def range(self, which: int, k: Columns) -> tuple[Any, Any]:
        """Numbers for one column. For several, they broadcast against shape (columns, n)."""
        if self.edges is None:
            assert self.sigma
            return -damped_range(self.sigma), damped_range(self.sigma)
        low, high = self.edges[which][:, k]
        return (float(low), float(high)) if isinstance(k, int) else (low[:, None], high[:, None])

    def empty_table(self, count: int) -> Array:
        table = np.empty((1 if self.edges is None else 2, self.layout.starts[-1], count))
        table[:, 0] = 1
        return table
