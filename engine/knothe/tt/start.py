"""A first guess, read off the data."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from knothe.core.arrays import Array
from knothe.tt.bumps import bumps, orthonormal_basis
from knothe.tt.cores import schmidt_form
from knothe.tt.lbfgs import descend
from knothe.tt.transforms import ComposedTransform

CELL = 0.5  # of the histograms, in knot spacings
MARGIN = 2.0
EM_STEPS = 20
BANDWIDTHS = 0.3 * 1.4 ** np.arange(9)


def starting_cores(t: Array, held_out: Array, ranks: list[int], size: int) -> list[list[Array]]:
    """Guesses at the cores, from knot coordinates of shape (d, n)."""
    guesses, rank = [_markov_cores(t, held_out, ranks, size)], max(ranks)
    if len(t) > 2 and rank > 1:
        guesses.append(schmidt_form(_cluster_cores(t, max(rank, min(2 * rank, 32)), size), rank)[0])
    return guesses


def _cluster_cores(t: Array, count: int, size: int) -> list[Array]:
    """The summed roots of a mixture of axis-aligned Gaussians, which links columns however far apart."""
    t = t[:, :: -(-t.shape[1] // 4000)].clip(-1, size)
    moments = np.vstack([t * t, t, np.ones(t.shape[1])])
    means = t[:, np.random.default_rng(0).integers(t.shape[1], size=count)].T
    overall = t.var(axis=1) + 0.3
    variances, sizes = np.tile(overall, (count, 1)), np.ones((count, 1))
    for _ in range(EM_STEPS):
        level = np.log(sizes) - 0.5 * (means * means / variances + np.log(variances)).sum(
            axis=1, keepdims=True
        )
        shares = np.hstack([-0.5 / variances, means / variances, level]) @ moments
        shares = np.exp(np.maximum(shares - shares.max(axis=0), -50))
        squares, sums, sizes = np.split(shares / shares.sum(axis=0) @ moments.T, [len(t), 2 * len(t)], axis=1)
        means = sums / sizes
        variances = np.maximum((squares - sums * means + 2 * overall) / (sizes + 2), 0.3)
    grid, basis = _grid_and_basis(size)
    roots = np.exp(-0.25 * (grid - means.T[..., None]) ** 2 / variances.T[..., None]) @ basis.T
    roots /= np.linalg.norm(roots, axis=2, keepdims=True)
    roots[0] *= np.sqrt(sizes)
    middle = [root[:, :, None] * np.eye(count)[:, None] for root in roots[1:-1]]
    return [roots[0].T[None], *middle, roots[-1][:, :, None]]


def _grid_and_basis(size: int) -> tuple[Array, Array]:
    """Cell centres, and the matrix that takes a function's values there to orthonormal coefficients."""
    grid = np.arange(-MARGIN, size - 1 + MARGIN + CELL / 2, CELL)
    return grid, np.sqrt(CELL) * orthonormal_basis(size)[0].T @ bumps(grid, size)


def _markov_cores(t: Array, held_out: Array, ranks: list[int], size: int) -> list[Array]:
    """The square root of a Markov chain through the columns, made of smoothed counts, cut to `ranks`.

    In two dimensions this is the truncated SVD of the root of the smoothed histogram.
    """
    grid, basis = _grid_and_basis(size)
    cells, held_cells = (
        np.rint((one + MARGIN) / CELL).clip(-1, len(grid)).astype(int) for one in (t, held_out)
    )
    kernels = [np.exp(-0.5 * np.minimum(((grid[:, None] - grid) / width) ** 2, 200)) for width in BANDWIDTHS]
    kernels = [kernel / kernel.sum(axis=0) for kernel in kernels]
    cores, carried = [], None
    for k in range(max(1, len(t) - 1)):
        pair = [k, min(k + 1, len(t) - 1)]
        joint = _smoothed(_counts(cells[pair], len(grid)), _counts(held_cells[pair], len(grid)), kernels)
        marginal = joint.sum(axis=1)
        carried = np.sqrt(marginal)[None] if carried is None else carried
        if len(t) == 1:
            break
        merged = (carried[:, None] * basis).reshape(-1, len(grid)) @ np.sqrt(joint / marginal[:, None])
        # A rank above the grid's length is filled with directions that carry nothing yet.
        filler = 1e-12 * np.random.default_rng(0).normal(size=(len(merged), max(0, ranks[k + 1] - len(grid))))
        columns = np.linalg.svd(np.hstack([merged, filler]), full_matrices=False)[0][:, : ranks[k + 1]]
        cores.append(columns.reshape(len(carried), size, -1))
        carried = columns.T @ merged
        carried /= np.linalg.norm(carried)
    assert carried is not None
    return [*cores, (carried @ basis.T)[:, :, None]]


def _counts(cells: NDArray[np.int_], length: int) -> Array:
    """The histogram of a pair of columns, without the rows that are off the grid."""
    counts = np.bincount((cells[0] + 1) * (length + 2) + cells[1] + 1, minlength=(length + 2) ** 2)
    return counts.reshape(length + 2, -1)[1:-1, 1:-1].astype(float)


def _smoothed(counts: Array, held_out: Array, kernels: list[Array]) -> Array:
    """The counts under the narrowest kernel that the next wider does not beat on the held-out counts."""
    best, best_score, seen = counts, -np.inf, held_out > 0
    for kernel in kernels:
        smooth = kernel @ counts @ kernel.T + 1e-30
        score = float(held_out[seen] @ np.log(smooth[seen] + 1 / counts.size))
        if score <= best_score:
            break
        best, best_score = smooth, score
    return best


def straightening_params(chain: ComposedTransform, rows: Array) -> Array:
    """Chain parameters under which the rows look most like independent normal columns."""
    rows = np.asfortranarray(rows[:: -(-len(rows) // max(600, 10 * chain.input_requirement()))].clip(-6, 6))

    def objective(params: Array) -> tuple[float, Array]:
        z, log_slopes = chain.push(rows, params)
        centred = z - z.mean(axis=0)
        variance = (centred * centred).mean(axis=0) + 1e-12
        loss = 0.5 * np.log(variance).sum() - np.broadcast_to(log_slopes, z.shape).sum() / len(rows)
        return loss, chain.gradients(rows, params, centred / -variance)[1] / -len(rows)

    def improved(params: Array, steps: int) -> tuple[Array, float]:
        best = params, np.inf
        for point in islice(descend(objective, params), steps):
            gain, best = best[1] - point[1], point
            if gain < 1e-5:
                break
        return best

    starts = chain.starts(rows)
    if len(starts) > 1:
        starts = [min((improved(start, 6) for start in starts), key=lambda point: point[1])[0]]
    return improved(starts[0], 30)[0]
