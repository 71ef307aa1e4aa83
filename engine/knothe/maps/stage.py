"""The monotone triangular map as a stage.

    S_k(x) = sum of the terms constant in x_k  +  integral_0^{x_k} (softplus(d_k f_k(x_<k, t)) + epsilon) dt

Baptista, Marzouk and Zahm, "On the representation and learning of monotone triangular transport maps".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import each_block
from knothe.core.stage import Stage
from knothe.maps import roots
from knothe.maps.basis import MapBasis
from knothe.maps.batch import Batch, batches_of
from knothe.maps.derivatives import Block, Derivatives, Nodes
from knothe.maps.features import Features
from knothe.maps.quadrature import Rule
from knothe.maps.rectifier import TOLERANCE, Integrand

PROBE_ROWS = 200
BLOCK_INTEGRALS = 70_000
THREAD_INTEGRALS = 40_000  # fewer are over before a thread has paid for itself


@dataclass(frozen=True, eq=False)
class MonotoneMap(Stage):
    basis: MapBasis
    coefficients: Sequence[Array]

    kind = "map.monotone"
    name = "triangular map"

    def __post_init__(self) -> None:
        blocks = tuple(np.array(block, dtype=float) for block in self.coefficients)
        shapes, expected = (
            [block.shape for block in blocks],
            [(len(terms),) for terms in self.basis.index_sets],
        )
        if shapes != expected:
            raise ValueError(f"The coefficients must have the shapes {expected}, got {shapes}.")
        for block in blocks:
            if not np.isfinite(block).all():
                raise ValueError("The coefficients must be finite.")
            block.flags.writeable = False
        object.__setattr__(self, "coefficients", blocks)

    @classmethod
    def identity(cls, basis: MapBasis) -> "MonotoneMap":
        return cls(basis, basis.identity)

    @property
    def dim(self) -> int:
        return self.basis.dim

    @property
    def formula(self) -> str:
        floor = self.basis.epsilon
        return f"Sₖ(u) = fₖ(u₁…uₖ₋₁) + ∫ [softplus(∂ₖfₖ(u₁…uₖ₋₁, t)) + {floor:g}] dt, t from 0 to uₖ"

    @property
    def n_parameters(self) -> int:
        return sum(map(len, self.coefficients))

    @cached_property
    def is_identity(self) -> bool:
        return all(map(np.array_equal, self.coefficients, self.basis.identity))

    @property
    def flat(self) -> Array:
        return np.concatenate(self.coefficients)

    def with_flat(self, flat: Array) -> "MonotoneMap":
        if flat.shape != (self.n_parameters,):
            raise ValueError(f"The coefficients must have shape ({self.n_parameters},), got {flat.shape}.")
        return MonotoneMap(
            self.basis, np.split(flat, np.cumsum([len(c) for c in self.coefficients[:-1]], dtype=int))
        )

    def internals(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for k, (block, indices) in enumerate(zip(self.coefficients, self.basis.index_sets, strict=True), 1):
            arrays |= {f"coefficients {k}": block, f"multi-indices {k}": indices.astype(int)}
        return arrays

    def forward(self, x: Array) -> tuple[Array, Array]:
        x, batches = np.asfortranarray(x), self._batches
        z, log_slopes = np.empty(x.shape, order="F"), np.empty(x.shape, order="F")

        def work(rows: slice) -> None:
            features = Features.of(self.basis, x[rows])
            givens = [(batch.offsets(features), batch.weights(features)) for batch, _ in batches]
            del features  # so that the integrals reuse its memory, which is still in the cache
            for (batch, rule), (offsets, weights) in zip(batches, givens, strict=True):
                own = batch.columns, rows
                rises, slopes = batch.integrate(rule, weights, x.T[own])
                z.T[own] = np.add(offsets, rises, out=rises)
                log_slopes.T[own] = np.log(slopes, out=slopes)

        members = max(len(batch.members) for batch, _ in batches)
        most = min(self.basis.block_rows, BLOCK_INTEGRALS // members)
        each_block(work, len(x), most, THREAD_INTEGRALS // members)
        return z, log_slopes

    def inverse(self, z: Array) -> Array:
        x, singles = np.empty(z.shape, order="F"), self._singles

        def work(rows: slice) -> None:
            features = Features(self.basis, rows.stop - rows.start)
            for k, (single, rule) in enumerate(singles):
                rise = z[rows, k] - single.offsets(features)[0]
                x[rows, k] = roots.solve(self.basis.rectifiers[k], rule, single.weights(features), rise)
                features.add(slice(k, k + 1), x[None, rows, k])

        each_block(work, len(z), self.basis.block_rows)
        return x

    def pull_score(self, x: Array, score: Array) -> Array:
        pulled = np.empty(x.shape, order="F")

        def work(rows: slice) -> None:
            pulled[rows] = self._pull_block(np.asfortranarray(x[rows]), score[rows])

        each_block(work, len(x), self.basis.block_rows)
        return pulled

    def _pull_block(self, x: Array, score: Array) -> Array:
        """Reverse-mode differentiation, from the components back through the products to the factors."""
        basis, layout = self.basis, self.basis.layout
        features, pulled = Features.of(basis, x), np.empty_like(x)
        by_offset, by_rising = np.zeros_like(features.offsets), np.zeros_like(features.rising)
        for k, (terms, rectifier) in enumerate(zip(layout.components, basis.rectifiers, strict=True)):
            coefficients, nodes = self.coefficients[k], Nodes(rectifier, x[:, k], TOLERANCE)
            local = Derivatives(terms, Block(*features.of_component(k), nodes), coefficients, False)
            u_slope = Integrand(rectifier, local.weights).argument_slope(nodes.width) * (
                nodes.width == nodes.x
            )
            pulled[:, k] = score[:, k] * local.slope + local.log_slope_by_u * u_slope
            by_offset[layout.offsets.rows[k]] += coefficients[terms.offset, None] * score[:, k]
            by_rising[layout.rising.rows[k]] -= terms.mixing(coefficients).T @ local.by_weight(-score[:, k])
        table = features.table.reshape(-1, len(x))
        by_table = layout.offsets.products.pull_back(table, by_offset)
        by_table += layout.rising.products.pull_back(table, by_rising)
        by_table = by_table.reshape(features.table.shape)
        for k, order in enumerate(layout.degrees):
            if order:
                by_factor = by_table[:, layout.starts[k] : layout.starts[k + 1]]
                by_factor[1:] *= basis.clamp(k, x[:, k]) == x[:, k]
                pulled[:, k] += np.einsum("hjn,jn->n", by_factor, basis.factor_slopes(k, order, x[:, k]))
        return pulled

    @cached_property
    def _batches(self) -> list[tuple[Batch, Rule]]:
        """Rules are chosen on fixed rows, so that no row's result depends on which others come with it."""
        probe = np.random.default_rng(0).standard_normal((PROBE_ROWS, self.dim))
        features = Features.of(self.basis, probe)
        return [
            (batch, batch.cheapest_rule(features, probe.T[batch.columns]))
            for batch in batches_of(self.basis, self.coefficients)
        ]

    @cached_property
    def _singles(self) -> list[tuple[Batch, Rule]]:
        """An inverse finds one column at a time."""
        rules = {k: rule for batch, rule in self._batches for k in batch.members}
        return [(Batch(self.basis, self.coefficients, [k]), rules[k]) for k in range(self.dim)]
