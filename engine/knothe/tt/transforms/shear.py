"""Bend space along one direction."""

from typing import Self

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_ORDER, check_count
from knothe.tt.backend import Tensor, matvec, namespace
from knothe.tt.transforms.base import Parameter, Transform, check_clip


class Rank1Shear(Transform):
    """z = x + u g(v.x + c) with g(t) = alpha_1 t + ... + alpha_D t^D, and u made orthogonal to v.

    Parameters: u, v, c, alpha. With `clip`, g becomes clip * tanh(g / clip). det J = 1.

    >>> Rank1Shear(2)(np.array([1.0, 3.0]), np.array([1.0, 0, 0, 1, 0, 0, 1]))[0]
    array([10.,  3.])
    """

    label = "Rank-1 shear"
    explanation = "Slides points along one direction by a polynomial of another: it straightens a banana."
    formula = "z = x + u g(v·x + c),  g(t) = α₁ t + α₂ t² + …"

    def __init__(self, dim: int, degree: int = 2, clip: float | None = None) -> None:
        super().__init__(dim)
        self.degree = check_count("degree", degree, 1, MAX_ORDER)
        self.clip = check_clip(clip)

    @classmethod
    def for_fitting(cls, dim: int) -> Self:
        return cls(dim, clip=30.0)  # or the far tail of one column would throw another still farther

    def parameters(self) -> list[Parameter]:
        axes = range(1, self.dim + 1)
        return [
            *(Parameter(f"direction u{k}", float(k == 1), -2.0, 2.0) for k in axes),
            *(Parameter(f"reads v{k}", float(k == self.dim), -2.0, 2.0) for k in axes),
            Parameter("centre c", 0.0, -2.0, 2.0),
            *(Parameter(f"α{p} (t^{p})", 0.0, -3.0, 3.0) for p in range(1, self.degree + 1)),
        ]

    def starts(self, rows: Array) -> list[Array]:
        """With g = 0 nothing pulls on u and v, so aim them where a square explains the most."""
        axes = np.eye(self.dim)
        centred = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-12)
        bend = np.abs(centred.T @ centred**2)
        np.fill_diagonal(bend, -1.0)
        moved, read = np.unravel_index(np.argmax(bend), bend.shape)
        u, v = axes[moved], axes[read]
        pairs = [(u, v), (v, u), (np.sqrt(0.5) * (u + v), np.sqrt(0.5) * (u - v))]
        return [np.concatenate([*pair, np.zeros(1 + self.degree)]) for pair in pairs]

    def push(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        return x + self._shift(x, params), namespace(x).zeros_like(params[..., :1])

    def pull(self, z: Tensor, params: Tensor) -> Tensor:
        return z - self._shift(z, params)  # v.z = v.x

    def gradients(self, x: Array, params: Array, grad_z: Array) -> tuple[Array, Array]:
        u, v, alpha = params[: self.dim], params[self.dim : 2 * self.dim], params[-self.degree :]
        direction, t, g = self._parts(x, params)
        t, g = t[:, 0], g[:, 0]
        grad_g = grad_z @ direction * (1.0 if self.clip is None else 1 - (g / self.clip) ** 2)
        grad_t, grad_alpha, term = np.zeros(len(x)), np.empty(self.degree), grad_g
        for p in range(self.degree):
            grad_t += (p + 1) * alpha[p] * term
            term = term * t
            grad_alpha[p] = term.sum()
        grad_direction, dual = g @ grad_z, v / (v @ v or 1.0)
        grad_u = grad_direction - v * (dual @ grad_direction)
        grad_v = grad_t @ x - (dual @ u) * grad_u - (dual @ grad_direction) * direction
        return grad_z + np.outer(v, grad_t).T, np.concatenate([grad_u, grad_v, [grad_t.sum()], grad_alpha])

    def _shift(self, x: Tensor, params: Tensor) -> Tensor:
        direction, _, g = self._parts(x, params)
        return matvec(direction[..., None], g)

    def _parts(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The projected u, and t and g(t) with shape (..., 1)."""
        xp, dim = namespace(x), self.dim
        u, v, c = params[..., :dim], params[..., dim : 2 * dim], params[..., 2 * dim, None]
        length = (v * v).sum(-1)
        direction = u - v * ((u * v).sum(-1) / (length + (length == 0)))[..., None]
        t = matvec(v[..., None, :], x) + c
        g = params[..., -1:] * t
        for p in range(2, self.degree + 1):
            g = (g + params[..., -p, None]) * t
        return direction, t, g if self.clip is None else self.clip * xp.tanh(g / self.clip)
