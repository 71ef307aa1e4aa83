"""Scale, rotate and shift."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from knothe.core.arrays import Array
from knothe.tt.backend import Tensor, like, matvec, namespace
from knothe.tt.transforms.base import Parameter, Transform


class AffineTransform(Transform):
    """z = R diag(exp a) x + b, where R is a product of Givens rotations.

    Parameters: an angle for each pair i < j in row order, the log scales a, the offsets b.

    >>> AffineTransform(2)(np.array([1.0, 0.0]), np.array([np.pi / 2, 0, 0, 5, 0]))[0].round(9)
    array([5., 1.])
    """

    label = "Affine"
    explanation = "Stretches each axis, then rotates and shifts: it lines a tilted cloud up with the axes."
    formula = "z = R(θ) diag(exp a) x + b"

    def parameters(self) -> list[Parameter]:
        axes = range(1, self.dim + 1)
        return [
            *(Parameter(f"angle {i}-{j}", 0.0, -3.15, 3.15) for i, j in combinations(axes, 2)),
            *(Parameter(f"log scale {k}", 0.0, -1.5, 1.5) for k in axes),
            *(Parameter(f"offset {k}", 0.0, -2.0, 2.0) for k in axes),
        ]

    def input_requirement(self) -> int:
        return self.dim * (self.dim + 3) // 2

    def push(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        rotation, log_scale, offset = self._unpack(params)
        return matvec(rotation * namespace(x).exp(log_scale)[..., None, :], x) + offset, log_scale

    def pull(self, z: Tensor, params: Tensor) -> Tensor:
        rotation, log_scale, offset = self._unpack(params)
        return matvec(rotation.mT, z - offset) * namespace(z).exp(-log_scale)

    def gradients(self, x: Array, params: Array, grad_z: Array) -> tuple[Array, Array]:
        rotation, log_scale, _ = self._unpack(params)
        matrix, grad_matrix = rotation * np.exp(log_scale), grad_z.T @ x
        torque = grad_matrix @ matrix.T - matrix @ grad_matrix.T
        columns = list(np.eye(self.dim))
        angles = [columns[j] @ torque @ columns[i] for i, j in self._turn(columns, params)]
        scales = (grad_matrix * matrix).sum(axis=0) + len(x)
        return matvec(matrix.T, grad_z), np.concatenate([angles, scales, grad_z.sum(axis=0)])

    def _unpack(self, params: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        xp, dim = namespace(params), self.dim
        shape = (*params.shape[:-1], dim)
        columns = [xp.broadcast_to(column, shape) for column in like(np.eye(dim), params)]
        for _ in self._turn(columns, params):
            pass
        return xp.stack(columns, -1), params[..., -2 * dim : -dim], params[..., -dim:]

    def _turn(self, columns: list[Tensor], params: Tensor) -> Iterator[tuple[int, int]]:
        """Multiply `columns` by one rotation after another, yielding the plane of each."""
        xp, angles = namespace(params), params[..., : -2 * self.dim, None]
        cosines, sines = xp.cos(angles), xp.sin(angles)
        for k, (i, j) in enumerate(combinations(range(self.dim), 2)):
            cos, sin = cosines[..., k, :], sines[..., k, :]
            columns[i], columns[j] = cos * columns[i] + sin * columns[j], cos * columns[j] - sin * columns[i]
            yield i, j
