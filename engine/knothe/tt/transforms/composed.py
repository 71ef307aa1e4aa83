"""One transform after another."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from knothe.core.arrays import Array
from knothe.tt.backend import Tensor
from knothe.tt.transforms.base import Parameter, Transform


class ComposedTransform(Transform):
    """Applies its members in order. Its parameters are theirs, the first member's first."""

    label = "Chain"
    explanation = "Applies transforms one after another; their determinants multiply."
    formula = "z = Tₙ(… T₁(x))"

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.transforms = tuple(transforms)
        dims = [member.dim for member in self.transforms]
        if len(set(dims)) != 1:
            raise ValueError(f"A chain needs one or more transforms of one dimension, got dimensions {dims}.")
        super().__init__(dims[0])
        self.elementwise = all(member.elementwise for member in self.transforms)
        self.triangular = all(member.triangular for member in self.transforms)
        self._ends = [0, *accumulate(member.input_requirement() for member in self.transforms)]

    def __repr__(self) -> str:
        return f"ComposedTransform({list(self.transforms)})"

    @property
    def tail_power(self) -> float:
        return math.prod(member.tail_power for member in self.transforms)

    def parameters(self) -> list[Parameter]:
        return [parameter for member in self.transforms for parameter in member.parameters()]

    def input_requirement(self) -> int:
        return self._ends[-1]

    def split(self, params: Tensor) -> list[tuple[Transform, Tensor]]:
        """Each member with its own parameters."""
        parts = [params[..., start:stop] for start, stop in pairwise(self._ends)]
        return list(zip(self.transforms, parts, strict=True))

    def starts(self, rows: Array) -> list[Array]:
        options = [member.starts(rows) for member in self.transforms]
        count = max(map(len, options))
        return [np.concatenate([starts[k % len(starts)] for starts in options]) for k in range(count)]

    def push(self, x: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        total = 0.0
        for member, own in self.split(params):
            x, log_slopes = member.push(x, own)
            total = total + log_slopes
        return x, total

    def pull(self, z: Tensor, params: Tensor) -> Tensor:
        for member, own in reversed(self.split(params)):
            z = member.pull(z, own)
        return z

    def gradients(self, x: Array, params: Array, grad_z: Array) -> tuple[Array, Array]:
        members, inputs, grads = self.split(params), [x], []
        for member, own in members[:-1]:
            inputs.append(member.push(inputs[-1], own)[0])
        for member, own in reversed(members):
            grad_z, grad_own = member.gradients(inputs.pop(), own, grad_z)
            grads.append(grad_own)
        return grad_z, np.concatenate(grads[::-1])
