"""Settings of a triangular map. They are frozen, so a model cannot change the ones it was given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_ORDER, MAX_QUADRATURE_POINTS, check_count
from knothe.core.state import Stateful
from knothe.maps.terms import Indices, checked_indices, total_order_indices

OPTIMIZERS = ("Newton", "BFGS", "L-BFGS-B")


def check_number(what: str, value: Any, low: float, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not low <= float(value) < high:
        raise ValueError(f"{what} must be a number in [{low:g}, {high:g}), got {value!r}.")


@dataclass(frozen=True)
class QuadratureRule(Stateful):
    """The Gauss-Legendre rule on [0, 1] for the pieces into which a hard integral is cut.

    The error is controlled whatever the rule, so it changes the cost and not the answer.
    """

    num_points: int = 16

    kind = "map.quadrature"

    def __post_init__(self) -> None:
        check_count("num_points", self.num_points, 1, MAX_QUADRATURE_POINTS)

    @classmethod
    def legendre(cls, num_points: int) -> "QuadratureRule":
        return cls(num_points)

    @property
    def nodes(self) -> Array:
        return (np.polynomial.legendre.leggauss(self.num_points)[0] + 1) / 2

    @property
    def weights(self) -> Array:
        return np.polynomial.legendre.leggauss(self.num_points)[1] / 2


@dataclass(frozen=True)
class BasisSpec(Stateful):
    """The terms of one component: all up to a total order, or an explicit set in the caller's order."""

    input_dim: int
    total_order: int | None = None
    multi_indices: Sequence[Sequence[int]] | None = None
    sigma: float = 30.0

    kind = "map.basis_spec"

    def __post_init__(self) -> None:
        check_count("input_dim", self.input_dim, 1, 2**31)
        check_number("sigma", self.sigma, 0.1, 1e4)
        if (self.total_order is None) == (self.multi_indices is None):
            raise ValueError("A BasisSpec takes either total_order or multi_indices.")
        if self.multi_indices is None:
            check_count("total_order", self.total_order, 1, MAX_ORDER)
        else:
            indices = checked_indices(self.multi_indices, self.input_dim)
            object.__setattr__(self, "multi_indices", tuple(map(tuple, indices.tolist())))

    @property
    def indices(self) -> Indices:
        """Shape (terms, input_dim)."""
        if self.total_order is None:
            return np.array(self.multi_indices, dtype=np.int8)
        return total_order_indices(self.input_dim, self.total_order)


@dataclass(frozen=True)
class OptimizationParams(Stateful):
    """Training ends when no entry of the gradient exceeds `gtol`, nor does the gain that a step expects.

    `reg_cst` weighs |coefficients|^2.
    """

    optimizer: str = "Newton"
    reg_cst: float = 0.0
    gtol: float = 1e-6
    maxiter: int = 1000

    kind = "map.optimization"

    def __post_init__(self) -> None:
        spelled = {name.lower(): name for name in OPTIMIZERS}.get(str(self.optimizer).lower())
        if spelled is None:
            raise ValueError(f"optimizer must be one of {OPTIMIZERS}, got {self.optimizer!r}.")
        object.__setattr__(self, "optimizer", spelled)
        check_number("reg_cst", self.reg_cst, 0)
        check_number("gtol", self.gtol, 0)
        check_count("maxiter", self.maxiter, 1, 10**9)


@dataclass(frozen=True)
class MapParams(Stateful):
    """The published model by default; `MapParams.robust` is the one to start from.

    `basis_specs`, one for each component, take the place of `total_order` and `sigma`.
    With a `tail_quantile` the factors are undamped, turn linear in the tails, and are clamped inside the
    rectifier. `identity_ridge` / rows weighs the squared distance from the identity's coefficients.
    """

    total_order: int = 2
    optimization: OptimizationParams = field(default_factory=OptimizationParams)
    rectifier_epsilon: float = 1e-4
    quadrature: QuadratureRule = field(default_factory=QuadratureRule)
    sigma: float = 30.0
    basis_specs: Sequence[BasisSpec] | None = None
    tail_quantile: float | None = None
    identity_ridge: float = 0.0

    kind = "map.params"

    def __post_init__(self) -> None:
        check_count("total_order", self.total_order, 1, MAX_ORDER)
        check_number("rectifier_epsilon", self.rectifier_epsilon, 1e-12, 1)
        check_number("sigma", self.sigma, 0.1, 1e4)
        check_number("identity_ridge", self.identity_ridge, 0)
        if self.tail_quantile is not None:
            check_number("tail_quantile", self.tail_quantile, 0, 0.5)
        for name, expected in (("optimization", OptimizationParams), ("quadrature", QuadratureRule)):
            if not isinstance(getattr(self, name), expected):
                raise ValueError(f"{name} must be a {expected.__name__}, got {getattr(self, name)!r}.")
        if self.basis_specs is not None:
            object.__setattr__(self, "basis_specs", tuple(self.basis_specs))
            if len({spec.sigma for spec in self.basis_specs}) != 1:
                raise ValueError("basis_specs must hold a BasisSpec for each column, all with one sigma.")
            object.__setattr__(self, "sigma", self.basis_specs[0].sigma)

    @classmethod
    def robust(cls, total_order: int = 2, **changes: Any) -> "MapParams":
        """A map whose tails stay tame at any order."""
        tamed: dict[str, Any] = {"rectifier_epsilon": 0.2, "tail_quantile": 0.05, "identity_ridge": 0.01}
        return cls(total_order, **(tamed | changes))

    def with_multi_index_sets(self, sets: Sequence[Any]) -> "MapParams":
        specs = [BasisSpec(k + 1, multi_indices=indices, sigma=self.sigma) for k, indices in enumerate(sets)]
        return replace(self, basis_specs=specs)

    def specs(self, dim: int) -> tuple[BasisSpec, ...]:
        if self.basis_specs is None:
            return tuple(BasisSpec(k + 1, self.total_order, sigma=self.sigma) for k in range(dim))
        sizes = [spec.input_dim for spec in self.basis_specs]
        if sizes != list(range(1, dim + 1)):
            raise ValueError(f"{dim} columns need bases of 1 to {dim} inputs, in that order; got {sizes}.")
        return tuple(self.basis_specs)
