"""Rounded values, which a flexible density would answer with spikes."""

import numpy as np

from knothe.core.arrays import Array


def rounding_steps(rows: Array) -> Array:
    """The step to which each column seems rounded, or 0."""
    steps = np.zeros(rows.shape[1])
    for k, column in enumerate(rows.T):
        gaps = np.diff(np.unique(column))
        if len(gaps) < min(len(column) / 2, 500):
            steps[k] = np.quantile(gaps, 0.5, method="lower")
    return steps


def spread(rows: Array, steps: Array, rng: np.random.Generator) -> Array:
    """Each value moved at random within the interval that was rounded to it."""
    return rows + steps * rng.uniform(-0.5, 0.5, rows.shape) if steps.any() else rows
