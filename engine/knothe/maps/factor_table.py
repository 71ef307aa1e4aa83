"""Every factor of every column on some rows, from which a search can build any term."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.basis import MapBasis
from knothe.maps.derivatives import Block, Derivatives, Nodes
from knothe.maps.layout import ComponentTerms
from knothe.maps.terms import Products, Term

TOLERANCE = 3e-3  # of the quadrature: ranking fits takes few digits, and the final fit has its own


class FactorTable:
    def __init__(self, basis: MapBasis, rows: Array, order: int) -> None:
        self.basis, self.rows, self.order = basis, np.asfortranarray(rows), order
        self._starts = range(1, 2 + basis.dim * order, order)
        table = np.ones((2, self._starts[-1], len(rows)))
        for k, x in enumerate(self.rows.T):
            basis.tabulate(k, x, table[:, self._starts[k] : self._starts[k + 1]])
        self._table = table.reshape(-1, len(rows))

    @cached_property
    def _coarse_table(self) -> np.ndarray:
        return self._table.astype(np.float32)

    def coarse_products(self, terms: Sequence[Term]) -> np.ndarray:
        """In single precision."""
        return Products(terms, self._starts, False).values(self._coarse_table)

    def block(self, terms: ComponentTerms) -> Block:
        return Block(
            *terms.products(self._table, self._starts),
            Nodes(self.basis.rectifier(terms.column, terms.order), self.rows[:, terms.column], TOLERANCE),
        )

    def derivatives(self, terms: Sequence[Term], k: int, coefficients: Array) -> Derivatives:
        split = ComponentTerms(terms, k)
        return Derivatives(split, self.block(split), coefficients, False)
