"""Sets of multi-indices, and the products of one-dimensional factors that they name."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from knothe.core.arrays import Array
from knothe.core.limits import MAX_ORDER, MAX_TERMS

Indices: TypeAlias = NDArray[np.int8]  # (terms, coordinates)
Positions: TypeAlias = NDArray[np.intp]
Term: TypeAlias = tuple[tuple[int, int], ...]  # (coordinate, degree) of each factor that is not 1, ascending


def check_term_count(count: int, what: str) -> None:
    if count > MAX_TERMS:
        raise ValueError(
            f"{what} has {count:,} terms; the limit is {MAX_TERMS:,} a component. "
            "Lower the order, or use an adaptive basis."
        )


@lru_cache(maxsize=256)
def total_order_indices(dim: int, order: int) -> Indices:
    """By total degree, then ascending."""
    check_term_count(math.comb(dim + order, order), f"Order {order} in {dim} dimensions")
    # Each choice of `order` coordinates, `dim` standing for none, is one term; they come out descending.
    choices = np.array(list(combinations_with_replacement(range(dim + 1), order)))[::-1]
    counts = np.zeros((len(choices), dim + 1), dtype=np.int8)
    np.add.at(counts, (np.arange(len(choices))[:, None], choices), 1)
    indices = counts[np.argsort(-counts[:, -1], kind="stable"), :-1]
    indices.flags.writeable = False
    return indices


def checked_indices(multi_indices: Any, dim: int) -> Indices:
    check_term_count(len(multi_indices), "A multi-index set")
    if not len(multi_indices) or any(np.shape(index) != (dim,) for index in multi_indices):
        raise ValueError(f"Component {dim} needs multi-indices of length {dim}, got {multi_indices!r}.")
    indices = np.asarray(multi_indices)
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() > MAX_ORDER:
        raise ValueError(f"Multi-indices must hold whole numbers from 0 to {MAX_ORDER}.")
    if len({index.tobytes() for index in indices}) < len(indices):
        raise ValueError(f"Component {dim} lists a multi-index twice.")
    if not np.any((indices[:, -1] == 1) & (indices.sum(axis=1) == 1)):
        raise ValueError(f"Component {dim} must hold its linear term {(0,) * (dim - 1) + (1,)}.")
    return indices.astype(np.int8)


def sparse_terms(indices: Indices) -> list[Term]:
    terms: list[Term] = [()] * len(indices)
    rows, columns = indices.nonzero()
    for row, column, degree in zip(
        rows.tolist(), columns.tolist(), indices[rows, columns].tolist(), strict=True
    ):
        terms[row] += ((column, degree),)
    return terms


def dense_indices(terms: Sequence[Term], dim: int) -> Indices:
    indices = np.zeros((len(terms), dim), dtype=np.int8)
    for row, term in enumerate(terms):
        for column, degree in term:
            indices[row, column] = degree
    return indices


class Products:
    """Terms as products of rows of a factor table.

    Row 0 of the table is 1 and row starts[k] + j - 1 is psi_j(x_k); from row starts[-1] on, all that
    comes again for the clamped x. Only a lone factor outside the rectifier reads the first half, so
    that nothing grows faster than linearly. Where nothing is clamped, one half stands for both.
    """

    def __init__(self, terms: Sequence[Term], starts: Sequence[int], in_rectifier: bool) -> None:
        self.slots = np.zeros((max([1, *map(len, terms)]), len(terms)), dtype=np.intp)
        for i, term in enumerate(terms):
            half = starts[-1] if in_rectifier or len(term) > 1 else 0
            self.slots[: len(term), i] = [half + starts[k] + degree - 1 for k, degree in term]

    def __len__(self) -> int:
        return self.slots.shape[1]

    def values(self, table: Array, terms: slice = slice(None), out: Array | None = None) -> Array:
        """Shape (terms, n)."""
        first, *others = self.slots[:, terms] % len(table)
        products = table.take(first, axis=0, out=out, mode="clip")  # "clip" spares a buffer
        for slot in others:
            if 2 * len(longer := slot.nonzero()[0]) > len(slot):
                products *= table[slot]
            elif len(longer):
                products[longer] *= table[slot[longer]]
        return products

    def pull_back(self, table: Array, cotangent: Array) -> Array:
        """The gradient of sum(cotangent * values) in the table."""
        pulled, slots = np.zeros_like(table), self.slots % len(table)
        for position, slot in enumerate(slots):
            share = cotangent * table[np.delete(slots, position, axis=0)].prod(axis=0)
            pulled += (np.arange(len(table))[:, None] == slot) @ share
        return pulled
