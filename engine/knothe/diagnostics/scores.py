"""Held-out rows in the space where a right model makes them independent standard normals."""

import numpy as np
from scipy.special import ndtri

from knothe.core.arrays import Array, Data
from knothe.core.model import Model
from knothe.core.reference import Reference, StandardNormal
from knothe.diagnostics.normality import check_normality
from knothe.diagnostics.rows import Redundancy, checked_rows, in_blocks, unrounded

_REFERENCE_DRAWS = 400_000
_FARTHEST = 1e30  # stands in for an image that overflowed, and can still be raised to the fourth power


def normal_scores(model: Model, held_out: Data) -> Array:
    """S(x) of the `unrounded` rows, carried on to N(0, I) if the model has another reference."""
    return scores_of(model, unrounded(checked_rows(held_out, model.columns), model.bounds))


def scores_of(model: Model, rows: Array) -> Array:
    """The same, of rows that are checked and unrounded already."""
    z = in_blocks(model.evaluate, rows)
    z = np.clip(np.nan_to_num(z, nan=_FARTHEST), -_FARTHEST, _FARTHEST)
    if isinstance(model.reference, StandardNormal):
        return z
    inducing = getattr(model.reference, "model", None)
    return scores_of(inducing, z) if isinstance(inducing, Model) else _by_quantiles(model.reference, z)


def _by_quantiles(reference: Reference, z: Array) -> Array:
    count = max(20_000, _REFERENCE_DRAWS // z.shape[1])
    draws = reference.sample(count, np.random.default_rng(0))
    ordered, normal = np.sort(draws, axis=0), ndtri((np.arange(count) + 0.5) / count)

    def scores(rows: Array) -> Array:
        return np.column_stack([np.interp(a, b, normal) for a, b in zip(rows.T, ordered.T, strict=True)])

    own = scores(draws[:5000])
    if check_normality(own, Redundancy.of(own)).p_value < 1e-6:
        raise ValueError(
            "This diagnostic needs a reference with independent coordinates, or one induced by a map. "
            "Use held_out_likelihood, which works with any reference."
        )
    return scores(z)
