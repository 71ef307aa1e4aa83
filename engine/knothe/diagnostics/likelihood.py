"""The held-out loss, and the distance from the truth where that is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array, Data
from knothe.core.autocorrelation import mean_inflation
from knothe.core.model import Model
from knothe.diagnostics.rows import Redundancy, checked_rows, in_blocks

LogDensity = Callable[[Array], Array]


@dataclass(frozen=True)
class Likelihood:
    """Means over every held-out row, in nats and the data's own units. Lower is better."""

    loss: float  # mean negative log density
    standard_error: float
    rows: int
    effective_rows: float
    entropy: float | None = None  # the true density's loss on the same rows
    kl: float | None = None  # loss - entropy; by chance it can fall a little below zero
    kl_standard_error: float | None = None


def held_out_likelihood(model: Model, held_out: Data, true_logpdf: LogDensity | None = None) -> Likelihood:
    """Score `model` on rows it has not seen. One row of zero density makes the loss infinite."""
    rows = checked_rows(held_out, model.columns)
    return score_rows(model, rows, Redundancy.of(rows), true_logpdf)


def score_rows(
    model: Model, rows: Array, redundancy: Redundancy, true_logpdf: LogDensity | None
) -> Likelihood:
    losses = -in_blocks(model.pullback_logpdf, rows)
    loss, error = _mean_and_error(losses, redundancy)
    effective = len(rows) / redundancy.factor
    if true_logpdf is None:
        return Likelihood(loss, error, len(rows), effective)
    true_losses = -in_blocks(true_logpdf, rows)
    if true_losses.shape != losses.shape or not np.isfinite(true_losses).all():
        raise ValueError("true_logpdf must give one finite value for each held-out row.")
    kl, kl_error = _mean_and_error(losses - true_losses, redundancy)
    return Likelihood(loss, error, len(rows), effective, float(true_losses.mean()), kl, kl_error)


def _mean_and_error(values: Array, redundancy: Redundancy) -> tuple[float, float]:
    if not np.isfinite(values).all():
        return np.inf, np.inf
    inflation = redundancy.copies
    if redundancy.chain.time > 1:
        inflation = max(inflation, mean_inflation(values, redundancy.chain.walkers))
    with np.errstate(over="ignore"):
        return float(values.mean()), float(np.sqrt(values.var(ddof=1) * inflation / len(values)))
