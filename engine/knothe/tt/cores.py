"""Linear algebra on a train of cores (a, N, b) whose basis is orthonormal."""

from collections.abc import Sequence

import numpy as np

from knothe.core.arrays import Array


def flipped(cores: Sequence[Array]) -> list[Array]:
    """The same train, read from its other end."""
    return [np.ascontiguousarray(core.swapaxes(-1, -3)) for core in reversed(cores)]


def right_canonical(cores: Sequence[Array]) -> list[Array]:
    """The same function, up to its sign, with norm 1, and the rows of each core, as (a, N b), orthonormal."""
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


def schmidt_form(cores: Sequence[Array], rank: int | None = None) -> tuple[list[Array], list[Array]]:
    """Left-orthonormal cores of norm 1, and the singular values of the bond after each (the last is [1]).

    With `rank`, each bond is cut to that many of them, which loses a little of the norm.
    """
    result, spectra, factor = [], [], np.ones((1, 1))
    for core in right_canonical(cores):
        _, size, b = core.shape
        merged = (factor @ core.reshape(len(core), -1)).reshape(-1, b)
        columns, values, rows = np.linalg.svd(merged, full_matrices=False)
        columns, values, rows = columns[:, :rank], values[:rank], rows[:rank]
        result.append(columns.reshape(len(factor), size, -1))
        spectra.append(values)
        factor = values[:, None] * rows
    return result, spectra


def integrate(core: Array, right: Array) -> Array:
    """Integrate one more axis out of the square: (..., b, b) becomes (..., a, a)."""
    *batch, a, size, b = core.shape
    half = core.reshape(*batch, a * size, b) @ right
    product = half.reshape(*batch, -1, size * b) @ core.reshape(*batch, a, size * b).mT
    return product.reshape(*half.shape[:-2], a, a)


def partial_masses(cores: Sequence[Array]) -> tuple[list[Array], Array]:
    """For k = 0..d, the square of cores k.. integrated, scaled to trace 1; and log Z.

    The cores may have leading axes, for several trains at once.
    """
    rights, traces = [np.ones((1, 1))], []
    for core in reversed(cores):
        right = integrate(core, rights[-1])
        traces.append(right.trace(axis1=-2, axis2=-1))
        rights.append(right / traces[-1][..., None, None])
    return rights[::-1], np.log(traces).sum(axis=0)


def log_mass_and_gradient(cores: Sequence[Array]) -> tuple[Array, list[Array]]:
    """log Z, and its gradient in each core, for several trains: each core is (trains, a, N, b)."""
    (rights, log_mass), left, gradients = partial_masses(cores), np.ones((1, 1)), []
    for core, right in zip(cores, rights[1:], strict=True):
        trains, a, _, b = core.shape
        half, tall = (left @ core.reshape(trains, a, -1)).reshape(trains, -1, b), core.reshape(trains, -1, b)
        left = tall.mT @ half
        mass = (left * right).sum(axis=(1, 2), keepdims=True)
        left /= mass
        gradients.append((half @ (right * (2 / mass))).reshape(core.shape))
    return log_mass, gradients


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
