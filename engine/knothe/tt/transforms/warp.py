"""Skew each axis and change the weight of its tails."""

from typing import Self

import numpy as np

from knothe.core.arrays import Array
from knothe.tt.backend import Tensor, constant, namespace
from knothe.tt.transforms.base import Parameter, Transform, check_clip


class SinhArcsinhWarp(Transform):
    """z_k = sinh(exp(s_k) asinh(x_k) + b_k). Parameters: all s, then all b.

    With `clip`, each parameter p becomes clip * tanh(p / clip).

    >>> SinhArcsinhWarp(1)(np.array([0.75]), np.array([np.log(2), 0.0]))[0].round(9)
    array([1.875])
    """

    label = "Sinh-arcsinh warp"
    explanation = "Reshapes each axis alone: s sets the weight of its tails and b its skew."
    formula = "zₖ = sinh(exp(sₖ) asinh(xₖ) + bₖ)"
    elementwise = True
    triangular = True

    def __init__(self, dim: int, clip: float | None = None) -> None:
        super().__init__(dim)
        self.clip = check_clip(clip)

    @classmethod
    def for_fitting(cls, dim: int) -> Self:
        return cls(dim, clip=0.8)  # heavy or one-sided tails drive s or b to infinity, and samples with them

    @property
    def tail_power(self) -> float:
        return np.inf if self.clip is None else float(np.exp(self.clip))

    def parameters(self) -> list[Parameter]:
        axes = range(1, self.dim + 1)
        return [
            *(Parameter(f"tails s{k}", 0.0, -1.0, 1.0) for k in axes),
            *(Parameter(f"skew b{k}", 0.0, -1.5, 1.5) for k in axes),
        ]

    def push(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        xp, (s, b) = namespace(x), self._unpack(params)
        before = xp.asinh(x)
        after = xp.exp(s) * before + b
        return xp.sinh(after), s + _log_twice_cosh(after) - _log_twice_cosh(before)

    def pull(self, z: Tensor, params: Tensor) -> Tensor:
        xp, (s, b) = namespace(z), self._unpack(params)
        return xp.sinh((xp.asinh(z) - b) * xp.exp(-s))

    def gradients(self, x: Array, params: Array, grad_z: Array) -> tuple[Array, Array]:
        s, b = self._unpack(params)
        power, before = np.exp(s), np.asinh(x)
        after = power * before + b
        grad_after = grad_z * np.cosh(after) + np.tanh(after)
        root = np.cosh(before)
        grad = np.concatenate([power * (grad_after * before).sum(axis=0) + len(x), grad_after.sum(axis=0)])
        if self.clip is not None:
            grad *= 1 - np.tanh(params / self.clip) ** 2
        return (grad_after * power - x / root) / root, grad

    def _unpack(self, params: Tensor) -> tuple[Tensor, Tensor]:
        if self.clip is not None:
            params = self.clip * namespace(params).tanh(params / self.clip)
        return params[..., : self.dim], params[..., self.dim :]


def _log_twice_cosh(t: Tensor) -> Tensor:
    xp, size = namespace(t), abs(constant(t))  # NumPy's logaddexp takes three times as long
    return size + xp.log(xp.exp(t - size) + xp.exp(-t - size))
