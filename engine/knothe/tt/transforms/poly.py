"""Shift each coordinate by polynomials of the others."""

from itertools import combinations
from typing import Self

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_ORDER, check_count
from knothe.tt.backend import Tensor, matvec, namespace
from knothe.tt.transforms.base import Parameter, Transform, check_clip


class TriangularPolyShear(Transform):
    """z_i = x_i + sum over j > i of q_ij(x_j), with q_ij(t) = beta_1 t + ... + beta_D t^D. det J = 1.

    Parameters: beta for each pair i < j in row order. `reverse` numbers the coordinates from the
    last, so that earlier ones shift later ones, as in a triangular map. With `clip`, the
    polynomials are constant outside [-clip, clip].

    >>> TriangularPolyShear(2, degree=2)(np.array([1.0, 3.0]), np.array([0.0, 1.0]))[0]
    array([10.,  3.])
    """

    label = "Polynomial shear"
    explanation = "Shifts each coordinate by polynomials of the others: it straightens bends and S-shapes."
    formula = "zᵢ = xᵢ + Σⱼ qᵢⱼ(xⱼ),  q(t) = β₁ t + β₂ t² + …"

    def __init__(
        self, dim: int, degree: int = 3, *, reverse: bool = False, clip: float | None = None
    ) -> None:
        super().__init__(dim)
        self.degree = check_count("degree", degree, 1, MAX_ORDER)
        self.reverse = reverse
        self.clip = check_clip(clip)

    @property
    def triangular(self) -> bool:  # type: ignore[override]
        return self.reverse

    @classmethod
    def for_fitting(cls, dim: int) -> Self:
        return cls(dim, reverse=True, clip=5.0)  # unclipped, the inverse has degree 3^(dim - 1)

    def parameters(self) -> list[Parameter]:
        return [
            Parameter(f"β{p} (x{i + 1} by x{j + 1}^{p})", 0.0, -8.0, 8.0)
            for i, j in combinations(self._axes(), 2)
            for p in range(1, self.degree + 1)
        ]

    def input_requirement(self) -> int:
        return self.degree * self.dim * (self.dim - 1) // 2

    def push(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        beta, z = self._matrices(params), x
        for p, power in enumerate(self._powers(x)):
            z = z + matvec(beta[..., p], power)
        return z, namespace(x).zeros_like(beta[..., 0, :, 0])

    def pull(self, z: Tensor, params: Tensor) -> Tensor:
        beta, x = self._matrices(params), z
        for j in reversed(self._axes()):  # x_j is known once all that shift it are undone
            x = x - matvec(beta[..., j, :], namespace(z).stack(self._powers(x[..., j]), -1))
        return x

    def gradients(self, x: Array, params: Array, grad_z: Array) -> tuple[Array, Array]:
        beta, powers = self._matrices(params), self._powers(x)
        through = sum(
            (p + 1) * lower * matvec(beta[..., p].T, grad_z) for p, lower in enumerate([1.0, *powers[:-1]])
        )
        grad_beta = np.stack([grad_z.T @ power for power in powers], axis=-1)
        return grad_z + through * (powers[0] == x), grad_beta[self._pairs()].ravel()

    def _axes(self) -> range:
        return range(self.dim)[:: -1 if self.reverse else 1]

    def _pairs(self) -> tuple[list[int], list[int]]:
        pairs = list(combinations(self._axes(), 2))
        return [i for i, _ in pairs], [j for _, j in pairs]

    def _matrices(self, params: Tensor) -> Tensor:
        """beta as (..., i, j, power), with zeros where x_j does not shift x_i."""
        batch, (moved, read) = params.shape[:-1], self._pairs()
        shape = (*batch, self.dim, self.dim, self.degree)
        beta = namespace(params).zeros(shape, dtype=params.dtype, device=params.device)
        beta[..., moved, read, :] = params.reshape(*batch, len(moved), self.degree)
        return beta

    def _powers(self, x: Tensor) -> list[Tensor]:
        powers = [x if self.clip is None else namespace(x).clip(x, -self.clip, self.clip)]
        while len(powers) < self.degree:
            powers.append(powers[-1] * powers[0])
        return powers
