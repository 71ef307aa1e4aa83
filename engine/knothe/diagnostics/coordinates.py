"""Each coordinate of the mapped rows against a standard normal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from knothe.core.arrays import Array, Data, default_columns
from knothe.core.limits import MAX_ROWS, check_count
from knothe.diagnostics.normality import check_normality
from knothe.diagnostics.rows import Redundancy, checked_rows


@dataclass(frozen=True, eq=False)
class QQ:
    """Quantiles for a QQ plot. For a true model, all d curves stay in the band about 19 times in 20."""

    expected: Array  # (m,)
    observed: Array  # (m, d)
    lower: Array  # (m,)
    upper: Array  # (m,)


@dataclass(frozen=True)
class Coordinate:
    """A right model gives a deviation of 1, and 0 for the other three moments."""

    name: str
    mean: float
    std: float
    skewness: float
    excess_kurtosis: float
    p_value: float  # of this coordinate alone being standard normal


def qq_data(z: Data, max_points: int = 200) -> QQ:
    """At most `max_points` order statistics of z = S(x), with both extremes, and their band."""
    rows = checked_rows(z)
    count, dim = rows.shape
    ranks = np.arange(count)
    if count > check_count("max_points", max_points, 2, MAX_ROWS):
        reach = ndtri(0.5 / count)
        ranks = np.unique(np.rint(ndtr(np.linspace(reach, -reach, max_points)) * count - 0.5).astype(int))
    redundancy = Redundancy.of(rows)
    # Which side of a quantile a Gaussian chain is on is forgotten sooner than its value, by log 2.
    effective = count / max(1 + np.log(2) * (redundancy.chain.time - 1), redundancy.copies)
    share = (ranks + 1) / (count + 1)
    # A chain's quantiles wander as those of its effective rows do, but its extremes come from all rows.
    sizes = {count, effective}
    lower = np.min([_lower_edge(share, size, dim) for size in sizes], axis=0)
    upper = -np.min([_lower_edge(1 - share, size, dim) for size in sizes], axis=0)
    observed = np.column_stack([np.sort(column)[ranks] for column in rows.T])
    return QQ(ndtri((ranks + 0.5) / count), observed, lower, upper)


def coordinate_figures(z: Data, columns: Sequence[str] | None = None) -> tuple[Coordinate, ...]:
    """Moments and a test for each column of z = S(x)."""
    rows = checked_rows(z)
    names = default_columns(rows.shape[1]) if columns is None else columns
    if len(names) != rows.shape[1]:
        raise ValueError(f"Expected {rows.shape[1]} column names, got {len(names)}.")
    return describe(rows, names, check_normality(rows, Redundancy.of(rows), joint=False).coordinate_p_values)


def describe(z: Array, names: Sequence[str], p_values: Array) -> tuple[Coordinate, ...]:
    described = []
    for name, column, p_value in zip(names, z.T, p_values, strict=True):
        mean = column.mean()
        centred = column - mean
        std = np.sqrt(centred @ centred / len(z))
        centred /= std or 1.0
        squares = centred * centred
        moments = mean, std, squares @ centred / len(z), squares @ squares / len(z) - 3, p_value
        described.append(Coordinate(name, *map(float, moments)))
    return tuple(described)


def _lower_edge(share: Array, count: float, dim: int) -> Array:
    """A low quantile of the normal order statistic that has `share` of `count` rows below it."""
    rank = np.clip(share * (count + 1), 1, count)
    return ndtri(betaincinv(rank, count + 1 - rank, _local_level(count) / dim / 2))


def _local_level(count: float) -> float:
    """The level for each order statistic at which one of them leaves the band 1 time in 20.

    The asymptotic rate is 1 / (log n log log n); the constant is set by simulation.
    """
    log_count = np.log(max(count, 10))
    return float(0.021 / (log_count * np.log(log_count)))
