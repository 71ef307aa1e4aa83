"""Which terms each component has, arranged so that components share the products they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.terms import Indices, Positions, Products, Term, sparse_terms


def _rank(term: Term) -> tuple:
    """Terms come in the order in which their coordinates become known, the short ones first."""
    return (term[-1][0] if term else -1, len(term), term)


class ComponentTerms:
    """The terms of component k, split into the offset, constant in x_k, and the rest.

    `offset` and `rising` are positions in the coefficient vector; `rising` is sorted by degree in x_k.
    """

    def __init__(self, terms: Sequence[Term], k: int) -> None:
        own = [term[-1][1] if term and term[-1][0] == k else 0 for term in terms]
        offset = sorted((i for i, degree in enumerate(own) if not degree), key=lambda i: _rank(terms[i]))
        rising = sorted((i for i, degree in enumerate(own) if degree), key=own.__getitem__)
        self.column, self.size, self.order = k, len(terms), max(own)
        self.offset, self.rising = np.array(offset, dtype=np.intp), np.array(rising)
        self.offset_terms = [terms[i] for i in offset]
        self.rising_terms = sorted({terms[i][:-1] for i in rising}, key=_rank)
        position = {term: row for row, term in enumerate(self.rising_terms)}
        self.product = np.array([position[terms[i][:-1]] for i in rising])  # which of those each one has
        self.factor = np.array([own[i] - 1 for i in rising])  # and which psi_j
        self.factor_starts = np.searchsorted(self.factor, np.arange(self.order + 1)).tolist()
        self.linear = terms.index(((k, 1),))

    def products(self, table: Array, starts: Sequence[int]) -> tuple[Array, Array]:
        """Those of its offset and of its rectifier, from a table of factors."""
        offset, rising = Products(self.offset_terms, starts, False), Products(self.rising_terms, starts, True)
        return offset.values(table), rising.values(table)

    def mixing(self, coefficients: Array) -> Array:
        """The matrix that takes the rectifier's products to the weights a_j."""
        matrix = np.zeros((self.order, len(self.rising_terms)))
        matrix[self.factor, self.product] = coefficients[self.rising]
        return matrix


@dataclass(frozen=True)
class SharedTerms:
    """The distinct products that all components need for one part, and each component's rows of them."""

    products: Products
    known: list[int]  # for each k, how many of them the first k coordinates determine
    rows: list[Positions | slice]

    @classmethod
    def of(cls, needs: Sequence[Sequence[Term]], starts: Sequence[int], in_rectifier: bool) -> "SharedTerms":
        terms = sorted({term for need in needs for term in need}, key=_rank)
        position = {term: i for i, term in enumerate(terms)}
        known = np.searchsorted([_rank(term)[0] for term in terms], np.arange(len(needs) + 1)).tolist()
        return cls(
            Products(terms, starts, in_rectifier),
            known,
            [selection([position[term] for term in need]) for need in needs],
        )

    def union(self, components: Sequence[int]) -> Positions | slice:
        used = np.zeros(len(self.products), dtype=bool)
        for k in components:
            used[self.rows[k]] = True
        return selection(np.flatnonzero(used).tolist())


def selection(rows: list[int], start: int = 0) -> Positions | slice:
    """A slice if the rows run on from `start`, as they do at a total order, since a slice is not copied."""
    stop = start + len(rows)
    return slice(start, stop) if rows == list(range(start, stop)) else np.array(rows)


class Layout:
    def __init__(self, index_sets: Sequence[Indices]) -> None:
        self.components = [ComponentTerms(sparse_terms(indices), k) for k, indices in enumerate(index_sets)]
        degrees = np.zeros(len(index_sets), dtype=int)
        for k, indices in enumerate(index_sets):
            degrees[:k] = np.maximum(degrees[:k], indices[:, :k].max(axis=0))
        self.degrees: list[int] = degrees.tolist()  # of each coordinate, as later components read it
        self.starts = list(accumulate(self.degrees, initial=1))
        changes = [0, *(np.flatnonzero(np.diff(degrees)) + 1).tolist(), len(degrees)]
        self.runs = [slice(*ends) for ends in pairwise(changes)]  # of columns with one degree
        self.offsets = SharedTerms.of([terms.offset_terms for terms in self.components], self.starts, False)
        self.rising = SharedTerms.of([terms.rising_terms for terms in self.components], self.starts, True)
        self.product_count = len(self.offsets.products) + len(self.rising.products)


def layout_of(index_sets: Sequence[Indices]) -> Layout:
    return _cached_layout(tuple(indices.astype(np.int8).tobytes() for indices in index_sets))


@lru_cache(maxsize=32)
def _cached_layout(packed: tuple[bytes, ...]) -> Layout:
    return Layout([np.frombuffer(data, np.int8).reshape(-1, k + 1) for k, data in enumerate(packed)])
