"""Linear algebra on a train of cores (a, N, b) whose basis is orthonormal."""

from collections.abc import Sequence

import numpy as np

from knothe.core.arrays import Array


def flipped(cores: Sequence[Array]) -> list[Array]:
    """The same train, read from its other end."""
    return [np.ascontiguousarray(core.T) for core in reversed(cores)]


def right_canonical(cores: Sequence[Array]) -> list[Array]:
    """The same function with norm 1, and the rows of each core, as (a, N b), orthonormal."""
    result, factor = [], np.ones((1, 1))
    for core in reversed(cores):
        merged = core @ factor
        rows, triangle = np.linalg.qr(merged.reshape(len(core), -1).T)
        largest = np.abs(triangle).max()
        if not 0 < largest < np.inf:
            raise ValueError("The cores must describe a function that is finite and not zero everywhere.")
        result.append(rows.T.reshape(-1, *merged.shape[1:]))
        factor = triangle.T / largest
    return result[::-1]


def schmidt_form(cores: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """Left-orthonormal cores of norm 1 along each bond's singular vectors, and its singular values."""
    result, spectra, factor = [], [], np.ones((1, 1))
    for core in right_canonical(cores):
        _, size, b = core.shape
        merged = (factor @ core.reshape(len(core), -1)).reshape(-1, b)
        columns, values, rows = np.linalg.svd(merged, full_matrices=False)
        result.append(columns.reshape(len(factor), size, -1))
        spectra.append(values)
        factor = values[:, None] * rows
    return result, spectra[:-1]


def integrate(core: Array, right: Array) -> Array:
    """Integrate one more axis out of the square: (..., b, b) becomes (..., a, a)."""
    a, size, b = core.shape
    half = (core.reshape(a * size, b) @ right).reshape(-1, size * b)
    return (half @ core.reshape(a, size * b).T).reshape(*right.shape[:-2], a, a)


def matrices_at(core: Array, features: Array) -> Array:
    """The core as a matrix for each point, (a, b, n), from the basis at the points, (N, n)."""
    a, size, b = core.shape
    return (core.transpose(0, 2, 1).reshape(a * b, size) @ features).reshape(a, b, -1)


def advance(carried: Array, matrices: Array) -> tuple[Array, Array]:
    """Row vectors (a, n) times matrices (a, b, n), scaled to length 1; and their lengths before that."""
    product = np.einsum("an,abn->bn", carried, matrices)
    lengths = np.sqrt(np.einsum("bn,bn->n", product, product) + np.finfo(product.dtype).tiny)
    product /= lengths
    return product, lengths
