"""Tied values, which a flexible density would answer with spikes: rounding, and piles on one value."""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.core.splits import count_distinct

FEW_VALUES = 10
LEAST_PILE = 10  # rows
PILE_HEIGHT = 5  # times the rows on either neighbouring value
PILE_WIDTH = 0.05  # of the range between the other rows' quartiles


@dataclass(frozen=True, eq=False)
class Ties:
    steps: Array  # to which each column is rounded, or 0
    piles: tuple[Array, ...]  # the values of each column that many rows share, as zeros or a clipped end
    pile_widths: Array

    @classmethod
    def of(cls, rows: Array) -> "Ties":
        # A sampler that rejects a move repeats the whole row, which says nothing about its columns.
        distinct = count_distinct(rows)
        steps, piles, widths = np.zeros(rows.shape[1]), [], np.zeros(rows.shape[1])
        for k, column in enumerate(rows.T):
            values, counts = np.unique(column, return_counts=True)
            steps[k] = _step(np.diff(values), len(rows), distinct)
            piled = _piled(counts)
            if piled.any():
                quartiles = np.quantile(np.repeat(values[~piled], counts[~piled]), [0.25, 0.75])
                widths[k] = PILE_WIDTH * (quartiles[1] - quartiles[0])
            piles.append(values[piled & (widths[k] > steps[k])])
        return cls(steps, tuple(piles), widths)

    def widths(self, rows: Array) -> Array:
        """The length of the interval that each value stands for."""
        widths = np.tile(self.steps, (len(rows), 1))
        for k, pile in enumerate(self.piles):
            widths[np.isin(rows[:, k], pile), k] = self.pile_widths[k]
        return widths

    def spread(
        self,
        rows: Array,
        rng: np.random.Generator,
        low: Array | float = -np.inf,
        high: Array | float = np.inf,
    ) -> Array:
        """Each value moved at random within its interval. One on a bound can only have come from inside."""
        if not self.steps.any() and not any(map(len, self.piles)):
            return rows
        moves = self.widths(rows) * rng.uniform(-0.5, 0.5, rows.shape)
        moved = np.where((rows + moves < low) | (rows + moves > high), rows - moves, rows + moves)
        return np.where((moved < low) | (moved > high), rows, moved)


def _step(gaps: Array, rows: int, distinct_rows: int) -> float:
    if not 0 < len(gaps) < min(rows / 2, 500):
        return 0.0
    step = np.quantile(gaps, 0.5, method="lower")
    on_a_grid = np.mean(np.abs(gaps - step) < 0.01 * step) > 0.15
    return float(step) if on_a_grid or len(gaps) < max(distinct_rows / 2, FEW_VALUES) else 0.0


def _piled(counts: np.ndarray) -> np.ndarray:
    """The values that stand far above their neighbours, and above the repeats of a sticky chain."""
    neighbours = np.maximum(np.append(counts[1:], 1), np.append(1, counts[:-1]))
    least = max(LEAST_PILE, 20 * (counts.sum() - counts.max()) / len(counts))
    return (counts >= least) & (counts > PILE_HEIGHT * neighbours) & (len(counts) > 1)
