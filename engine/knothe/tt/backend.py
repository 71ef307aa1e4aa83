"""What lets one formula run on NumPy arrays and on torch tensors, without importing torch."""

import sys
from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = Any  # a NumPy array or a torch tensor


def namespace(x: Tensor) -> Any:
    """The module whose functions take x."""
    torch = sys.modules.get("torch")
    return torch if isinstance(x, getattr(torch, "Tensor", ())) else np


def like(values: Any, x: Tensor) -> Tensor:
    """Constants, in the library, precision and device of x."""
    return namespace(x).asarray(values, dtype=x.dtype, device=x.device)


def constant(x: Tensor) -> Tensor:
    """x, hidden from automatic differentiation."""
    return x if namespace(x) is np else x.detach()


def matvec(matrix: Tensor, x: Tensor) -> Tensor:
    """matrix (..., i, j) times x (..., j), with broadcasting."""
    if matrix.ndim > 2:
        return (matrix * x[..., None, :]).sum(-1)
    return (matrix @ x.T).T if x.ndim == 2 else x @ matrix.T  # the first keeps columns contiguous


def transposed(matrix: Tensor) -> Tensor:
    """The transpose, laid out in memory as such."""
    return np.ascontiguousarray(matrix.T) if namespace(matrix) is np else matrix.T.contiguous()


def split(x: Tensor, sizes: list[int], axis: int) -> list[Tensor]:
    """Consecutive pieces of x. Slices would do, but the gradient of each slice is as large as all of x."""
    return np.split(x, np.cumsum(sizes[:-1], dtype=int), axis) if namespace(x) is np else x.split(sizes, axis)


def exp2_in_place(x: Tensor, floor: float) -> Tensor:
    """2 ** max(x, floor), written over x."""
    return np.exp2(np.maximum(x, floor, out=x), out=x) if namespace(x) is np else x.clamp_(min=floor).exp2_()


def add_product(total: Tensor, first: Tensor, second: Tensor) -> None:
    """total += first * second, in one pass where the library can."""
    if namespace(total) is np:
        total += first * second
    else:
        total.addcmul_(first, second)
