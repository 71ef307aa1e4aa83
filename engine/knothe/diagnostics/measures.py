"""Distances between a sample, shape (n, d), and N(0, I). Each is near zero for a good map's S(x)."""

import numpy as np

from knothe.core.arrays import Array, Data
from knothe.core.model import Model
from knothe.diagnostics.rows import checked_rows
from knothe.diagnostics.scores import normal_scores

_ALL_PAIRS_ROWS = 2048
_PAIRS = 2**23


def first_moment_error(samples: Data) -> float:
    """The length of the mean."""
    return float(np.linalg.norm(checked_rows(samples).mean(axis=0)))


def second_moment_error(samples: Data) -> float:
    """The Frobenius norm of mean(z z') - I."""
    z = checked_rows(samples)
    return float(np.linalg.norm(z.T @ z / len(z) - np.eye(z.shape[1])))


def forstner_distance(samples: Data) -> float:
    """sqrt(sum of log^2 of the covariance's eigenvalues); infinite if that is singular."""
    eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.cov(checked_rows(samples), rowvar=False)))
    if eigenvalues[0] <= 1e-14 * eigenvalues[-1]:
        return np.inf
    return float(np.linalg.norm(np.log(eigenvalues)))


def squared_mmd_gaussian_kernel(samples: Data, bandwidth: float = 1.0) -> float:
    """Unbiased squared maximum mean discrepancy, with the kernel exp(-|x - y|^2 / (2 bandwidth^2)).

    The Gaussian side is exact. Past 2,048 rows the sample side averages over a seeded choice of
    pairs that uses every row, so the time grows no faster than the rows.
    """
    if not 0 < bandwidth < np.inf:
        raise ValueError(f"bandwidth must be positive and finite, got {bandwidth}.")
    z, width = checked_rows(samples), bandwidth**2
    count, dim = z.shape
    to_normal = (width / (width + 1)) ** (dim / 2) * np.exp(-0.5 * np.einsum("ij,ij->i", z, z) / (width + 1))
    groups = 1 if count <= _ALL_PAIRS_ROWS else count // min(512, max(64, _PAIRS // count))
    order = np.random.default_rng(0).permutation(count)
    within = np.mean([_mean_kernel(z[group] / bandwidth) for group in np.array_split(order, groups)])
    return float(within - 2 * to_normal.mean() + (width / (width + 2)) ** (dim / 2))


def gaussian_diagnostics(samples: Data) -> dict[str, float]:
    """All four measures, by name."""
    measures = (first_moment_error, second_moment_error, forstner_distance, squared_mmd_gaussian_kernel)
    return {measure.__name__: measure(samples) for measure in measures}


def map_gaussian_diagnostics(model: Model, samples: Data) -> dict[str, float]:
    """All four measures of held-out samples, after the model has mapped them."""
    return gaussian_diagnostics(normal_scores(model, samples))


def _mean_kernel(z: Array) -> float:
    halves = 0.5 * np.einsum("ij,ij->i", z, z)
    exponents = z @ z.T
    exponents -= halves
    exponents -= halves[:, None]
    np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)
    return float((exponents.sum() - exponents.trace()) / (len(z) * (len(z) - 1)))
