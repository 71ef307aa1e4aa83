"""What `fit` does to the rows before any model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from knothe.core.arrays import Array
from knothe.core.rounding import rounding_steps, spread
from knothe.core.splits import split_rows
from knothe.maps.bounded import Bounds, Unbound, bound_arrays, named_bounds

HELD_OUT = 0.2
OUTLIER_GAP = 2.0  # times the range of the other rows
EXPECTED_NEGATIVES = 2.0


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
    low, high = bound_arrays(bounds, rows, columns)
    ordinary = ~_far_outliers(rows).any(axis=1)
    logged = _stays_positive(rows[ordinary]) & (rows.min(axis=0) >= 0)
    logged[list(named_bounds(bounds, columns))] = False
    low[logged] = 0
    steps = rounding_steps(rows[ordinary])
    notes = [
        f"{text}: {', '.join(repr(columns[k]) for k in np.flatnonzero(chosen).tolist())}."
        for text, chosen in (
            ("Kept positive through a log", logged),
            ("Rounded, so spread over the rounding step for fitting", steps > 0),
        )
        if chosen.any()
    ]
    if not ordinary.all():
        notes.append(f"Far outliers, left to the model's tails: rows {np.flatnonzero(~ordinary).tolist()}.")
    rows, low, high, steps = rows[ordinary][:, order], low[list(order)], high[list(order)], steps[list(order)]
    split = split_rows(rows, (1 - HELD_OUT, HELD_OUT), rng)  # before spreading hides which rows repeat
    spread_rows = spread(rows, steps, rng)
    if not np.isfinite([low, high]).any():
        return Prepared(spread_rows[split[0]], spread_rows[split[1]], None, (0.0, 0.0), tuple(notes))
    unbound = Unbound.of(rows, low, high)
    # Rounding to a bound can only have come from inside it.
    inside = np.where((spread_rows < low) | (spread_rows > high), 2 * rows - spread_rows, spread_rows)
    (train, train_slopes), (validation, validation_slopes) = (
        unbound.forward(inside[part].clip(low, high)) for part in split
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
    """Columns so near zero that a normal law would have crossed it: if they never do, zero is a bound."""
    return len(rows) * ndtr(-rows.mean(axis=0) / rows.std(axis=0)) > min(EXPECTED_NEGATIVES, len(rows) / 200)
