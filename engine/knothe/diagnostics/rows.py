"""The rows that a diagnostic works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import gcd

import numpy as np

from knothe.core.arrays import Array, Data, as_floats, default_columns, query_rows
from knothe.core.autocorrelation import Memory, memory
from knothe.core.rounding import Ties
from knothe.core.splits import first_copies

_BLOCK_CELLS = 250_000
_TIE_ROWS = 5000
_BY_CHANCE = 0.2  # if rounding would explain this share of the equal rows, they are no copies


def checked_rows(data: Data, columns: Sequence[str] | None = None) -> Array:
    """Finite rows, shape (n, d), with n >= 2."""
    if columns is None:
        data = as_floats(data, "The sample")
        columns = default_columns(data.shape[1] if data.ndim > 1 else 1)
    rows = query_rows(data, columns, "The sample")
    if len(rows) < 2 or not rows.size:
        raise ValueError(f"A diagnostic needs at least 2 rows and a column, got shape {rows.shape}.")
    return rows


def unrounded(rows: Array, bounds: Array) -> Array:
    """Rounded values spread over their step, since even a right model would map them to a lattice.

    Copies of a row move together, so that they still count as one.
    """
    some = rows[:: len(rows) // _TIE_ROWS + 1]
    spread = Ties.of(some).spread(rows, np.random.default_rng(0), *bounds)
    if spread is rows:
        return rows
    meeting = np.prod([(mean_copies(column) - 1) / (len(some) - 1) for column in some.T])
    coarse = len(rows) * meeting > _BY_CHANCE * (mean_copies(rows) - 1)
    return spread if coarse else spread[first_copies(rows)]


def in_blocks(function: Callable[[Array], Array], rows: Array) -> Array:
    """`function(rows)`, without holding its temporaries for all rows at once."""
    step = max(1, _BLOCK_CELLS // rows.shape[1])
    return np.concatenate([function(rows[start : start + step]) for start in range(0, len(rows), step)])


@dataclass(frozen=True)
class Redundancy:
    """Why rows may hold less than as many independent ones: a chain's memory, or plain copies."""

    chain: Memory
    copies: float  # how many times a typical row occurs

    @classmethod
    def of(cls, rows: Array) -> "Redundancy":
        return cls(memory(rows), mean_copies(rows))

    @property
    def factor(self) -> float:
        return max(self.chain.time, self.copies)

    def thinned(self, rows: Array, most: int) -> Array:
        """At most `most` evenly spaced rows, far enough apart to be nearly independent."""
        stride = max(round(self.chain.time), -(-len(rows) // most))
        while gcd(stride, self.chain.walkers) > 1:  # or some walkers would never be taken
            stride += 1
        return rows[:: min(stride, len(rows) - 1)]


def mean_copies(rows: Array) -> float:
    return float(np.square(np.bincount(first_copies(rows))).sum() / len(rows))
