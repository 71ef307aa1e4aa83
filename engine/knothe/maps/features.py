"""A map's terms evaluated on a block of rows."""

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.basis import MapBasis


class Features:
    """The products of factors on one block of rows. For an inverse, columns arrive one by one."""

    def __init__(self, basis: MapBasis, count: int) -> None:
        self._basis, layout = basis, basis.layout
        self.table = basis.empty_table(count)
        self.offsets = np.empty((len(layout.offsets.products), count))
        self.rising = np.empty((len(layout.rising.products), count))
        self.offsets[: layout.offsets.known[0]] = self.rising[: layout.rising.known[0]] = 1

    @classmethod
    def of(cls, basis: MapBasis, rows: Array) -> "Features":
        features = cls(basis, len(rows))
        for columns in basis.layout.runs:
            features.add(columns, rows.T[columns])
        return features

    def add(self, columns: slice, x: Array) -> None:
        """The next columns, all of one degree. x has shape (columns, n)."""
        basis, layout, (halves, _, count) = self._basis, self._basis.layout, self.table.shape
        if not (degree := layout.degrees[columns.start]):
            return
        own = self.table[:, layout.starts[columns.start] : layout.starts[columns.stop]]
        basis.tabulate(columns, x, own.reshape(halves, -1, degree, count).swapaxes(1, 2))
        for shared, out in ((layout.offsets, self.offsets), (layout.rising, self.rising)):
            fresh = slice(shared.known[columns.start], shared.known[columns.stop])
            shared.products.values(self.table.reshape(-1, count), fresh, out[fresh])

    def of_component(self, k: int) -> tuple[Array, Array]:
        """The products in its offset and in its rectifier, each of shape (terms, n)."""
        layout = self._basis.layout
        return self.offsets[layout.offsets.rows[k]], self.rising[layout.rising.rows[k]]


def lone_table(basis: MapBasis, k: int, rows: Array) -> Array:
    """`Features.of(basis, rows).table`, filled for the columns that component k reads."""
    table, starts = basis.empty_table(len(rows)), basis.layout.starts
    for j in np.flatnonzero(basis.index_sets[k][:, :k].any(axis=0)).tolist():
        basis.tabulate(j, rows[:, j], table[:, starts[j] : starts[j + 1]])
    return table
