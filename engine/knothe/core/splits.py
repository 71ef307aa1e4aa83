"""Split rows into parts that can judge each other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from knothe.core.arrays import Array, Data, Seed, as_floats
from knothe.core.autocorrelation import effective_sample_size, memory

__all__ = ["count_distinct", "effective_sample_size", "first_copies", "split_rows"]

_MEMORIES_IN_A_BLOCK = 10
_BLOCKS_IN_A_PART = 5  # at least, so that every part sees the whole run


def split_rows(rows: Data, fractions: Sequence[float], seed: Seed = 0) -> list[NDArray[np.intp]]:
    """Row indices, one array for each fraction. Every row is in exactly one.

    Copies of a row stay together, and a chain is cut into blocks much longer than its memory, so
    no part holds what another has seen. Each part draws evenly from the start to the end of the file.
    The indices are sorted, so a part of a chain is still a chain. Only those of a sorted or grouped
    file are shuffled: a few rows from each group, in order, would pass for a chain.

    >>> [len(part) for part in split_rows(np.arange(50.0), (0.8, 0.2))]
    [40, 10]
    """
    shares = as_floats(fractions, "fractions")
    if shares.ndim != 1 or not np.all(shares >= 0) or abs(shares.sum() - 1) > 1e-6:
        raise ValueError(f"fractions must be numbers from 0 to 1 that sum to 1, got {fractions}.")
    values = as_floats(rows, "rows")
    if values.ndim not in (1, 2):
        raise ValueError(f"rows must have shape (rows, columns), got {values.shape}.")
    first = first_copies(values)
    is_first = first == np.arange(len(values))
    distinct, needed = int(is_first.sum()), np.count_nonzero(shares)
    if distinct < needed:
        raise ValueError(f"A split into {needed} parts needs {needed} different rows, got {distinct}.")

    dependence, blocks, rng = memory(values), distinct, np.random.default_rng(seed)
    if dependence.rows > 1:
        fewest = _BLOCKS_IN_A_PART / shares[shares > 0].min()
        blocks = min(distinct, round(max(len(values) / (_MEMORIES_IN_A_BLOCK * dependence.rows), fewest)))
    block_of_row = (np.cumsum(is_first) - 1)[first] * blocks // distinct
    part_of_row = _deal(blocks, shares, rng)[block_of_row]
    parts = [np.flatnonzero(part_of_row == part) for part in range(len(shares))]
    return [rng.permutation(part) for part in parts] if dependence.arranged else parts


def first_copies(rows: Array) -> NDArray[np.intp]:
    """For each row, the index of the first row equal to it."""
    keys = np.zeros(len(rows), dtype=np.uint64)
    for column in np.atleast_2d(rows.T):
        keys ^= (column + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        keys ^= keys >> np.uint64(32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    if np.diff(np.sort(keys)).all():
        return np.arange(len(rows))
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def count_distinct(rows: Array) -> int:
    return int(np.count_nonzero(first_copies(rows) == np.arange(len(rows))))


def _deal(blocks: int, shares: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """The part of each block: a part with m blocks gets one from about each m-th of the file."""
    counts = np.maximum(np.diff(np.rint(np.cumsum(shares) * blocks), prepend=0), shares > 0).astype(int)
    while counts.sum() > blocks:
        counts[np.argmax(counts)] -= 1
    places = np.concatenate([(np.arange(count) + rng.random(count)) / max(count, 1) for count in counts])
    return np.repeat(np.arange(len(shares)), counts)[np.argsort(places, kind="stable")]
