"""The fitted model's basis: bumps of width 1 on the knots 0, 1, ..., N - 1.

Even knots are what make it fast. Neighbouring bumps differ by a common factor, and the N^2 products
of two bumps are multiples of just 2N - 1 Gaussians, on the knots and half-way between them.
"""

from functools import lru_cache

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import row_blocks
from knothe.tt.basis import gram_matrix

RUN = 16  # bumps that share one exponential; longer runs would underflow
REACH = 15.0  # farther than this from a run, its bumps (below 1e-48) are taken as 0
MAX_LAG = 13  # bumps farther apart overlap by less than 1e-18
BLOCK_CELLS = 2**17

_DECAY = np.exp(-0.5 * np.arange(RUN) ** 2)[:, None]


def bumps(t: Array, size: int) -> Array:
    """Every bump at every t, shape (size, n)."""
    values = np.empty((size, len(t)))
    for first in range(0, size, RUN):
        run, offset = values[first : first + RUN], t - first
        near = offset.clip(-REACH, RUN - 1 + REACH)
        np.multiply(np.exp(-0.5 * near * near), near == offset, out=run[0])
        factor, done = np.exp(near), 1
        while done < len(run):
            target = run[done : 2 * done]
            np.multiply(run[: len(target)], factor, out=target)
            factor, done = factor * factor, 2 * done
        run *= _DECAY[: len(run)]
    return values


@lru_cache(maxsize=32)
def orthonormal_basis(size: int) -> tuple[Array, Array]:
    """A matrix whose columns are orthonormal functions as bump coefficients, smoothest first; its inverse."""
    values, vectors = np.linalg.eigh(gram_matrix(np.arange(size, dtype=float), np.ones(size)))
    roots, vectors = np.sqrt(values[::-1]), vectors[:, ::-1]
    return vectors / roots, (vectors * roots).T


def product_weights(left: Array, right: Array) -> Array:
    """The masses (..., 2N - 1) of the Gaussians N(m / 2, 1 / 2) in a product of two sums of bumps.

    left and right are coefficients (..., N, b), summed over b. Only pairs i <= j are formed, and
    doubled, so the result holds where the caller's sum is symmetric in left and right.
    """
    size = left.shape[-2]
    weights = np.zeros((*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), 2 * size - 1))
    for lag in range(min(size, MAX_LAG)):
        mass = (2 if lag else 1) * np.sqrt(np.pi) * np.exp(-0.25 * lag**2)
        products = np.einsum("...ib,...ib->...i", left[..., : size - lag, :], right[..., lag:, :])
        weights[..., lag : 2 * size - 1 - lag : 2] += mass * products
    return weights


def cache_blocks(count: int, width: int) -> list[slice]:
    """Runs of rows whose temporaries, `width` numbers a row, stay in cache."""
    return row_blocks(count, max(16, BLOCK_CELLS // width))
