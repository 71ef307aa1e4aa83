"""Keep samples in range: a log or logit of each bounded column comes first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from knothe.core.arrays import Array, Column, Data, as_floats, column_indices, query_rows, training_rows
from knothe.core.stage import Stage
from knothe.core.training import Step, TrainableModel

Range: TypeAlias = tuple[float | None, float | None]
Bounds: TypeAlias = Mapping[Column, Range] | Sequence[Range | None]

FARTHEST_BOUND = 1e8  # times the column's range


def bound_arrays(bounds: Bounds | None, rows: Array, columns: Sequence[str]) -> tuple[Array, Array]:
    """Each column's low and high, infinite where there is none, checked against the rows."""
    limits = np.tile([-np.inf, np.inf], (len(columns), 1))
    for k, pair in named_bounds(bounds, columns).items():
        if np.array(pair, dtype=object).shape != (2,):
            raise ValueError(f"The bounds of {columns[k]!r} must be a pair (low, high), got {pair!r}.")
        given = [default if end is None else end for end, default in zip(pair, limits[k], strict=True)]
        low, high = limits[k] = as_floats(given, f"The bounds of {columns[k]!r}")
        if not low < high:
            raise ValueError(f"The bounds of {columns[k]!r} must have low < high, got {pair!r}.")
        if rows[:, k].min() < low or rows[:, k].max() > high:
            raise ValueError(
                f"Column {columns[k]!r} runs from {rows[:, k].min():g} to {rows[:, k].max():g}, "
                f"outside its bounds [{low:g}, {high:g}]."
            )
    # A bound so far off would take all the digits out of the log, and no sample gets near it.
    far = np.abs(limits.T - rows[0]) > FARTHEST_BOUND * np.ptp(rows, axis=0)
    return np.where(far[0], -np.inf, limits[:, 0]), np.where(far[1], np.inf, limits[:, 1])


def named_bounds(bounds: Bounds | None, columns: Sequence[str]) -> dict[int, Range]:
    if bounds is None or isinstance(bounds, Mapping):
        return dict(zip(column_indices(list(bounds or ()), columns), (bounds or {}).values(), strict=True))
    if len(bounds) != len(columns):
        raise ValueError(
            f"bounds must map columns to (low, high), or list {len(columns)} pairs; got {bounds!r}."
        )
    return {k: pair for k, pair in enumerate(bounds) if pair is not None}


@dataclass(frozen=True, eq=False)
class Unbound(Stage):
    """log(x - low) - log(high - x), leaving out a side that is infinite.

    A value exactly on a bound, as a rounded one often is, counts as lying `margin` inside it. A log goes on
    as a straight line past `reach` from its bound, so that samples cannot explode. With a `floor` it also
    turns straight that near to its bound, and crosses it: samples all but never do, yet a point there has a
    density. That suits a bound that is only a guess.
    """

    low: Array
    high: Array
    margin: Array
    reach: Array
    floor: Array

    kind = "unbound"
    name = "log or logit"
    formula = "u = log(x − low) − log(high − x), for each bound that a column has"

    def __post_init__(self) -> None:
        arrays = np.array([self.low, self.high, self.margin, self.reach, self.floor], dtype=float)
        if not (
            arrays.ndim == 2
            and np.all(self.low < self.high)
            and np.all((arrays[2:4] > 0) & (arrays[2:4] < np.inf))
            and np.all(
                (self.floor == 0) | ((self.floor > 0) & (self.floor < self.reach) & (self.high == np.inf))
            )
        ):
            raise ValueError("Bounds need low < high, and a positive margin and reach, for each column.")

    @classmethod
    def of(cls, rows: Array, low: Array, high: Array) -> "Unbound":
        gaps, span = np.minimum(rows - low, high - rows), np.ptp(rows, axis=0)
        nearest = np.where(gaps > 0, gaps, np.inf).min(axis=0)
        reach = np.where(np.isfinite(high - low), high - low, gaps.max(axis=0))
        margin = np.minimum(nearest, span) / 4
        return cls(low, high, margin, np.where(np.isfinite(reach), reach, span), np.zeros(len(low)))

    @property
    def dim(self) -> int:
        return len(self.low)

    @property
    def support(self) -> tuple[Array, Array]:
        return np.where(self.floor > 0, -np.inf, self.low), self.high

    @property
    def bounds(self) -> tuple[Array, Array]:
        return self.low, self.high

    def forward(self, x: Array) -> tuple[Array, Array]:
        u, log_slopes = np.array(x, order="F"), np.zeros(x.shape, order="F")
        for k, gaps in self._gaps(x):
            bent = [gap.clip(self.floor[k], self.reach[k]) for _, gap in gaps]
            u[:, k] = sum(
                sign * (np.log(near) + (gap / near - 1)) for (sign, gap), near in zip(gaps, bent, strict=True)
            )
            log_slopes[:, k] = np.logaddexp.reduce(-np.log(bent))
        return u, log_slopes

    def inverse(self, z: Array) -> Array:
        x = np.array(z, order="F")
        for k, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            u = z[:, k]
            if np.isfinite([low, high]).all():
                gap = (high - low) * expit(-np.abs(u))  # from the nearer bound, to keep its digits
                x[:, k] = np.where(u < 0, low + gap, high - gap)
            elif np.isfinite([low, high]).any():
                sign, end = (1, low) if np.isfinite(low) else (-1, high)
                lowest = np.log(self.floor[k]) if self.floor[k] else -np.inf
                bent = (sign * u).clip(lowest, np.log(self.reach[k]))
                x[:, k] = end + sign * np.exp(bent) * (1 + (sign * u - bent))
        return x

    def pull_score(self, x: Array, score: Array) -> Array:
        pulled = score.copy()
        for k, gaps in self._gaps(x):
            curved = self.floor[k], self.reach[k]
            slope = sum(1 / gap.clip(*curved) for _, gap in gaps)
            bend = sum(sign * (gap == gap.clip(*curved)) / gap**2 for sign, gap in gaps)
            pulled[:, k] = score[:, k] * slope - bend / slope
        return pulled

    def internals(self) -> dict[str, Array]:
        return {"low": self.low, "high": self.high}

    def _gaps(self, x: Array) -> Iterator[tuple[int, list[tuple[int, Array]]]]:
        """For each bounded column, the sign of each of its logs and the distance inside that bound."""
        for k in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)).tolist():
            sides = [
                (sign, sign * (x[:, k] - end[k]))
                for sign, end in ((1, self.low), (-1, self.high))
                if np.isfinite(end[k])
            ]
            off = np.not_equal if self.floor[k] else np.greater
            yield k, [(sign, np.where(off(gap, 0), gap, self.margin[k])) for sign, gap in sides]


class BoundedModel(TrainableModel):
    """Any model, behind a log or logit of the bounded columns.

    `build` makes that model from the transformed rows. `validation` rows are transformed too, and
    passed on as `build(rows, validation)`.
    """

    kind = "model.bounded"

    def __init__(
        self, train_data: Data, bounds: Bounds, build: Callable[..., TrainableModel], validation: Data = None
    ) -> None:
        self._train_data, columns = training_rows(train_data)
        parts = [self._train_data] + (
            [] if validation is None else [query_rows(validation, columns, "validation")]
        )
        everything = np.vstack(parts)
        unbound = Unbound.of(everything, *bound_arrays(bounds, everything, columns))
        images, log_slopes = zip(*map(unbound.forward, parts), strict=True)
        self._shifts = [-float(slopes.sum(axis=1).mean()) for slopes in log_slopes]
        self._inner = build(*images)
        if self._inner.order != tuple(range(len(columns))):
            raise ValueError(
                "A model that reorders its columns takes its bounds itself: use fit(X, bounds=...)."
            )
        super().__init__((unbound, *self._inner.stages), columns, self._inner.reference)

    def steps(self) -> Iterator[Step]:
        for step in self._inner.steps():
            known = step.validation_loss is not None and len(self._shifts) > 1
            yield replace(
                step,
                model=self._advance((self.stages[0], *step.model.stages)),
                loss=step.loss + self._shifts[0],
                validation_loss=(step.validation_loss or 0.0) + self._shifts[1] if known else None,
            )
