"""Fit a Gaussian mixture to standardised rows by EM, with as many clusters as validation rows ask for."""

import numpy as np

from knothe.auto.mixture import Mixture, log_total
from knothe.core.arrays import Array

COUNTS = (2, 3, 5, 8, 13)
MAX_ROWS = 3000  # while the count is chosen
MAX_STEPS = 25
LEAST_GAIN = 2e-3  # nats a column, for another step


def best_mixture(train: Array, validation: Array, rng: np.random.Generator) -> Mixture:
    train, dim = train[:: -(-len(train) // MAX_ROWS)], train.shape[1]
    fitted, scores = list[Mixture](), list[float]()
    for count in COUNTS:
        fitted.append(_improved(train, _seeded(train, count, rng)))
        scores.append(float(log_total(_log_joint(fitted[-1], validation)).mean()))
        if len(scores) - np.argmax(scores) > 2 or len(train) < 5 * count * dim:
            break
    return fitted[np.argmax(scores)]


def refitted(mixture: Mixture, rows: Array) -> Mixture:
    rows = rows[:: -(-len(rows) // (10 * MAX_ROWS))]
    joint = _log_joint(mixture, rows)
    return _improved(rows, np.exp(joint - log_total(joint))[1:])


def _seeded(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Each row's share in each cluster, by the nearest of centres drawn as in greedy k-means++."""
    squares = np.einsum("ij,ij->i", rows, rows)
    distances, nearest = list[Array](), np.ones(len(rows))
    for _ in range(count):
        centres = rng.choice(len(rows), 4, p=nearest / nearest.sum())
        tried = np.maximum(squares + squares[centres, None] - 2 * rows[centres] @ rows.T, 1e-12)
        closest = np.minimum(tried, nearest) if distances else tried
        best = np.argmin(closest.sum(axis=1))
        distances.append(tried[best])
        nearest = closest[best]
    return np.eye(count)[:, np.argmin(distances, axis=0)]


def _improved(rows: Array, shares: Array) -> Mixture:
    before = -np.inf
    for _ in range(MAX_STEPS):
        mixture = _estimated(rows, shares)
        joint = _log_joint(mixture, rows)
        total = log_total(joint)
        if total.mean() - before < LEAST_GAIN * rows.shape[1]:
            break
        before, shares = total.mean(), np.exp(joint[1:] - total)
    return mixture


def _estimated(rows: Array, shares: Array) -> Mixture:
    """Each covariance is drawn towards the pooled one, with the weight of a few rows for each column."""
    (count, dim), sizes = rows.shape, shares.sum(axis=1) + 1e-3
    means = shares @ rows / sizes[:, None]
    scatters = np.array([(rows.T * own) @ rows for own in shares])
    scatters -= sizes[:, None, None] * means[:, :, None] * means[:, None]
    broad = np.diag((0.6 * np.abs(rows).max(axis=0)) ** 2)
    pooled, prior = (scatters.sum(axis=0) + 1e-6 * rows.T @ rows) / count + 1e-13 * broad, 2.0 * dim
    covariances = np.array([broad, *((scatters + prior * pooled) / (sizes + prior)[:, None, None])])
    whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(covariances)))
    return Mixture(np.append(2, sizes) / (2 + sizes.sum()), np.vstack([np.zeros(dim), means]), whiteners)


def _log_joint(mixture: Mixture, rows: Array) -> Array:
    """Shape (clusters, n), up to a constant."""
    levels = np.log(mixture.weights) + np.log(mixture.whiteners.diagonal(0, 1, 2)).sum(axis=1)
    scores = mixture.whiteners @ rows.T - mixture.whiteners @ mixture.means[:, :, None]
    return levels[:, None] - 0.5 * np.einsum("jkn,jkn->jn", scores, scores)
