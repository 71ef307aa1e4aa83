"""The monotone triangular map as a stage.

    S_k(x) = sum of the terms constant in x_k  +  integral_0^{x_k} (softplus(d_k f_k(x_<k, t)) + epsilon) dt

Baptista, Marzouk and Zahm, "On the representation and learning of monotone triangular transport maps".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import each_block
from knothe.core.stage import Stage
from knothe.maps import roots
from knothe.maps.basis import Features, MapBasis
from knothe.maps.curve import Curve
from knothe.maps.derivatives import Block, Derivatives, Nodes
from knothe.maps.quadrature import Rule
from knothe.maps.rectifier import TOLERANCE, Integrand

PROBE_ROWS = 200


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
        return cls(basis, basis.identity())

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

    @property
    def is_identity(self) -> bool:
        return all(map(np.array_equal, self.coefficients, self.basis.identity()))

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
        x, rules = np.asfortranarray(x), self._rules
        z, log_slopes = np.empty(x.shape, order="F"), np.empty(x.shape, order="F")

        def work(rows: slice) -> None:
            block = x[rows]
            features = Features(self.basis, len(block))
            for k in range(self.dim):
                offset, weights = self._given_earlier(k, features)
                integral, slope = self._integrate(k, rules[k], weights, block[:, k])
                np.add(offset, integral, out=z[rows, k])
                np.log(slope, out=log_slopes[rows, k])
                features.add(k, block[:, k])

        self._each_block(work, len(x))
        return z, log_slopes

    def inverse(self, z: Array) -> Array:
        x, rules = np.empty(z.shape, order="F"), self._rules

        def work(rows: slice) -> None:
            features = Features(self.basis, rows.stop - rows.start)
            for k in range(self.dim):
                offset, weights = self._given_earlier(k, features)
                x[rows, k] = roots.solve(self.basis.rectifiers[k], rules[k], weights, z[rows, k] - offset)
                features.add(k, x[rows, k])

        self._each_block(work, len(z))
        return x

    def pull_score(self, x: Array, score: Array) -> Array:
        pulled = np.empty(x.shape, order="F")

        def work(rows: slice) -> None:
            pulled[rows] = self._pull_block(np.asfortranarray(x[rows]), score[rows])

        self._each_block(work, len(x))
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
        by_plain, by_clamped = by_table.reshape(features.table.shape)
        for k, order in enumerate(layout.degrees):
            if order:
                own, free = slice(*layout.starts[k : k + 2]), basis.clamp(k, x[:, k]) == x[:, k]
                by_factor = by_plain[own] + by_clamped[own] * free
                pulled[:, k] += np.einsum("jn,jn->n", by_factor, basis.factor_slopes(k, order, x[:, k]))
        return pulled

    @cached_property
    def _rules(self) -> list[Rule]:
        """Chosen on fixed rows, so that no row's result depends on which others come with it."""
        probe = np.random.default_rng(0).standard_normal((PROBE_ROWS, self.dim))
        features = Features.of(self.basis, probe)
        return [
            Integrand(rectifier, self._given_earlier(k, features)[1]).cheapest_rule(probe[:, k])
            for k, rectifier in enumerate(self.basis.rectifiers)
        ]

    @cached_property
    def _curve(self) -> Curve | None:
        return Curve.of(self.basis.rectifiers[0], self._given_earlier(0, Features(self.basis, 1))[1])

    def _integrate(self, k: int, rule: Rule, weights: Array, x: Array) -> tuple[Array, Array]:
        """The rising part of component k, and its slope."""
        rectifier = self.basis.rectifiers[k]
        if k or rectifier.factors.order == 1 or self._curve is None:
            return Integrand(rectifier, weights).integrate(rule, x)
        inside = x.clip(rectifier.low, rectifier.high)
        integral, slope = self._curve.integrate(inside)
        integral += (x - inside) * slope
        if len(far := np.flatnonzero(~self._curve.covers(inside))):
            integral[far], slope[far] = Integrand(rectifier, weights[:, far]).integrate(rule, x[far])
        return integral, slope

    def _given_earlier(self, k: int, features: Features) -> tuple[Array, Array]:
        """The offset and the weights a_j of component k."""
        terms, coefficients = self.basis.layout.components[k], self.coefficients[k]
        offset_products, rising_products = features.of_component(k)
        return coefficients[terms.offset] @ offset_products, np.dot(terms.mixing(coefficients), rising_products)

    def _each_block(self, work: Callable[[slice], None], count: int) -> None:
        each_block(work, count, self.basis.block_rows)
