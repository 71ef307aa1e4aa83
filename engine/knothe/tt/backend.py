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
