"""What `fit` does to the rows before any model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from knothe.core.arrays import Array
from knothe.core.rounding import Ties
from knothe.core.splits import split_rows
from knothe.maps.bounded import Bounds, Unbound, bound_arrays, named_bounds

HELD_OUT = 0.2
OUTLIER_GAP = 2.0  # times the range of the other rows
EVIDENCE = 3.0  # nats, for a bound at zero
FLOOR = 1e-13  # times the least positive value: where an unasked log turns straight
ZERO_BIAS = 0.05  # in deviations


@dataclass(frozen=True)
class Prepared:
    """Training and validation rows on the whole real line, and the stage that took them there, if any."""

    train: Array
    validation: Array
    unbound: Unbound | None
    log_dets: tuple[float, float]  # its mean on each part
    notes: tuple[str, ...]


def prepare(
    rows: Array, columns: Sequence[str], bounds: Bounds | None, order: Sequence[int], rng: np.random.Generator
) -> Prepared:
    outliers, order = _far_outliers(rows).any(axis=1), list(order)
    low, high = (ends[order] for ends in bound_arrays(bounds, rows, columns))
    unasked = (
        np.isin(order, list(named_bounds(bounds, columns)), invert=True) & (rows.min(axis=0) >= 0)[order]
    )
    rows = rows[~outliers][:, order]
    ties, logged = Ties.of(rows), unasked & _stays_positive(rows)
    # Zeros spread to one side only would raise the mean of small counts.
    counts = logged & (np.mean(rows == 0, axis=0) * ties.steps / 4 > ZERO_BIAS * rows.std(axis=0))
    low[logged] = np.where(counts, -ties.steps / 2, 0)[logged]
    notes = [
        f"{text}: {', '.join(repr(columns[k]) for k in sorted(np.array(order)[chosen]))}."
        for text, chosen in (
            ("Kept positive through a log", logged & ~counts),
            ("Rounded, so spread over the rounding step for fitting", ties.steps > 0),
            ("Often zero, so samples go half a step below it, and are meant to be rounded", counts),
            ("Piled on one value, which was spread a little", np.array(list(map(len, ties.piles))) > 0),
        )
        if chosen.any()
    ]
    if outliers.any():
        notes.append(f"Far outliers, left to the model's tails: rows {np.flatnonzero(outliers).tolist()}.")
    split = split_rows(rows, (1 - HELD_OUT, HELD_OUT), rng)  # before spreading hides which rows repeat
    spread_rows = ties.spread(rows, rng, low, high)
    if not np.isfinite([low, high]).any():
        return Prepared(spread_rows[split[0]], spread_rows[split[1]], None, (0.0, 0.0), tuple(notes))
    unbound = Unbound.of(spread_rows, low, high)
    on_bound = (ties.widths(rows) * ((rows == low) | (rows == high))).max(axis=0)
    unbound = replace(
        unbound, margin=np.maximum(unbound.margin, on_bound / 4), floor=FLOOR * unbound.margin * logged
    )
    (train, train_slopes), (validation, validation_slopes) = (
        unbound.forward(spread_rows[part]) for part in split
    )
    log_dets = float(train_slopes.sum(axis=1).mean()), float(validation_slopes.sum(axis=1).mean())
    return Prepared(train, validation, unbound, log_dets, tuple(notes))


def _far_outliers(rows: Array) -> np.ndarray:
    """The few values that a gap much wider than all the rest cuts off. They would set every scale."""
    few = min(2 + len(rows) // 2000, len(rows) // 25)
    ordered = np.sort(rows, axis=0)
    outliers = np.zeros(rows.shape, dtype=bool)
    for k, column in enumerate(ordered.T):
        span = column[-1 - few] - column[few]
        if span:
            cuts = np.flatnonzero(np.diff(column) > OUTLIER_GAP * span)
            lowest = column[cuts[cuts < few].max(initial=-1) + 1]
            highest = column[cuts[cuts >= few].min(initial=len(column) - 1)]
            outliers[:, k] = (rows[:, k] < lowest) | (rows[:, k] > highest)
    return outliers if outliers.any(axis=1).sum() <= 3 * few else np.zeros_like(outliers)


def _stays_positive(rows: Array) -> np.ndarray:
    """Columns for which zero looks like a bound, should they never cross it.

    A normal law would have crossed it several times; or it would now and then, and a log fits far better.
    """
    crossing = ndtr(-rows.mean(axis=0) / rows.std(axis=0))
    logs = np.log(np.maximum(rows, np.finfo(float).tiny))
    gain = np.log(rows.std(axis=0) / np.maximum(logs.std(axis=0), 1e-100)) - logs.mean(axis=0)
    return (len(rows) * crossing > EVIDENCE) | ((crossing > 0.005) & (len(rows) * gain > EVIDENCE))
