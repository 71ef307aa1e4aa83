"""What every transform has in common."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, check_count
from knothe.tt.backend import Tensor, namespace


class Parameter(NamedTuple):
    """One entry of a parameter vector: its value in the identity map, and a range for a slider."""

    name: str
    identity: float
    low: float
    high: float


class Transform(ABC):
    """A bijection z = T(x; params) that holds no numbers of its own.

    Points (..., dim) and parameters (..., P) broadcast, and are both NumPy arrays or both torch tensors.
    A subclass writes `parameters`, `push` and `pull`.
    """

    label: ClassVar[str]
    explanation: ClassVar[str]
    formula: ClassVar[str]
    elementwise: bool = False  # z_k reads x_k alone
    triangular: bool = False  # z_k reads x_1..x_k alone, and rises with x_k

    def __init__(self, dim: int) -> None:
        self.dim = check_count("dim", dim, 1, MAX_COLUMNS)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({options})"

    @classmethod
    def for_fitting(cls, dim: int) -> Self:
        """The variant that `TTDensity` puts behind standardised data. Model files rely on it."""
        return cls(dim)

    @property
    def tail_power(self) -> float:
        """Far out, the inverse of the fitting variant grows no faster than |z| to this power."""
        return 1.0

    @abstractmethod
    def parameters(self) -> list[Parameter]: ...

    @abstractmethod
    def push(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        """z, and log slopes that broadcast against it and sum to log |det J| along the last axis."""

    @abstractmethod
    def pull(self, z: Tensor, params: Tensor) -> Tensor:
        """The x that `push` takes to z."""

    def input_requirement(self) -> int:
        """The number of parameters."""
        return len(self.parameters())

    def identity(self) -> Array:
        """Parameters with T(x) = x."""
        return np.array([parameter.identity for parameter in self.parameters()], dtype=float)

    def starts(self, rows: Array) -> list[Array]:
        """Parameters from which a fit to `rows` is worth trying."""
        return [self.identity()]

    def forward(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        """z and det J itself, not its log."""
        z, log_det = self._with_log_det(x, params)
        return z, namespace(x).exp(log_det)

    __call__ = forward

    def log_det(self, x: Tensor, params: Tensor) -> Tensor:
        return self._with_log_det(x, params)[1]

    def inverse(self, z: Tensor, params: Tensor) -> Tensor:
        self._check(z, params)
        return self.pull(z, params)

    def gradients(self, x: Array, params: Array, grad_z: Array) -> tuple[Array, Array]:
        """Gradients in x and in params of the sum over rows of grad_z . z + log det J, in NumPy.

        Central differences, unless a transform knows better.
        """

        def change(dx: Array | float, dparams: Array | float) -> Array:
            (above, log_above), (below, log_below) = (
                self.push(x + sign * dx, params + sign * dparams) for sign in (1e-6, -1e-6)
            )
            return ((above - below) * grad_z + log_above - log_below).sum(axis=1) / 2e-6

        grad_x = np.stack([change(step, 0.0) for step in np.eye(self.dim)], axis=1)
        return grad_x, np.array([change(0.0, step).sum() for step in np.eye(len(params))])

    def _with_log_det(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        self._check(x, params)
        z, log_slopes = self.push(x, params)
        return z, namespace(z).broadcast_to(log_slopes, z.shape).sum(-1)

    def _check(self, x: Tensor, params: Tensor) -> None:
        check_shapes(x, self.dim, params, self.input_requirement())


def check_shapes(x: Tensor, dim: int, params: Tensor, count: int) -> tuple[int, ...]:
    """The batch shape that points and parameters broadcast to."""
    if tuple(x.shape[-1:]) != (dim,):
        raise ValueError(f"Points must have shape (..., {dim}), got {tuple(x.shape)}.")
    if tuple(params.shape[-1:]) != (count,):
        raise ValueError(f"Parameters must have shape (..., {count}), got {tuple(params.shape)}.")
    try:
        return np.broadcast_shapes(tuple(params.shape[:-1]), tuple(x.shape[:-1]))
    except ValueError:
        raise ValueError(
            f"Parameters {tuple(params.shape)} and points {tuple(x.shape)} must broadcast in all but "
            "their last axes."
        ) from None


def check_clip(clip: float | None) -> float | None:
    if clip is not None and not 0 < clip < np.inf:
        raise ValueError(f"clip must be a positive number or None, got {clip!r}.")
    return clip
