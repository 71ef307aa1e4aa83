"""Read-only views for looking inside a map."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knothe.core.arrays import Array, Data, default_columns, query_rows
from knothe.maps.params import BasisSpec, QuadratureRule
from knothe.maps.rectifier import Rectifier
from knothe.maps.stage import MonotoneMap


@dataclass(frozen=True, eq=False)
class Coefficients:
    components: tuple[Array, ...]

    def shapes(self) -> list[tuple[int, ...]]:
        return [block.shape for block in self.components]

    def flatten(self) -> Array:
        return np.concatenate(self.components)


@dataclass(frozen=True, eq=False)
class Expansion:
    """f_k, the sum of coefficients times products of factors. It takes standardised rows of k columns."""

    _stage: MonotoneMap
    input_dim: int

    @property
    def multi_indices(self) -> list[tuple[int, ...]]:
        return list(map(tuple, self._stage.basis.index_sets[self.input_dim - 1].tolist()))

    @property
    def coeffs(self) -> Array:
        return self._stage.coefficients[self.input_dim - 1]

    def basis_matrix(self, x: Data) -> Array:
        """Each term at each row, shape (n, terms)."""
        rows, basis = query_rows(x, default_columns(self.input_dim)), self._stage.basis
        indices, last = basis.index_sets[self.input_dim - 1], self.input_dim - 1
        lone = np.count_nonzero(indices, axis=1) == 1
        products = np.ones((len(indices), len(rows)))
        for k, degrees in enumerate(indices.T):
            if degrees.any():
                table, used = np.empty((2, degrees.max(), len(rows))), degrees > 0
                if k == last:
                    table[:] = basis.factor_values(k, table.shape[1], rows[:, k], own=True)
                else:
                    basis.tabulate(k, rows[:, k], table)
                products[used] *= table[np.where(lone[used], 0, 1), degrees[used] - 1]
        return products.T

    def evaluate(self, x: Data) -> Array:
        return self.basis_matrix(x) @ self.coeffs


@dataclass(frozen=True, eq=False)
class Component:
    """S_k. It takes standardised rows of k columns."""

    _stage: MonotoneMap
    basis_spec: BasisSpec
    optimization_result: dict[str, Any] | None

    @property
    def expansion(self) -> Expansion:
        return Expansion(self._stage, self.basis_spec.input_dim)

    @property
    def coeffs(self) -> Array:
        return self.expansion.coeffs

    @property
    def rectifier(self) -> Rectifier:
        return self._stage.basis.rectifiers[self.basis_spec.input_dim - 1]

    @property
    def rectifier_epsilon(self) -> float:
        return self._stage.basis.epsilon

    @property
    def quadrature(self) -> QuadratureRule:
        return self._stage.basis.quadrature

    def evaluate(self, x: Data) -> Array:
        return self._forward(x)[0]

    def derivative(self, x: Data) -> Array:
        """dS_k / dx_k."""
        return np.exp(self._forward(x)[1])

    def _forward(self, x: Data) -> tuple[Array, Array]:
        k = self.basis_spec.input_dim
        z, log_slopes = self._stage.forward(
            np.pad(query_rows(x, default_columns(k)), ((0, 0), (0, self._stage.dim - k)))
        )
        return z[:, k - 1], log_slopes[:, k - 1]
