"""How hard a robust map pulls each coefficient towards the identity's.

One weight for all terms is enough in two dimensions. In more, thousands of terms each get the freedom that
a dozen had, and the map swings wildly wherever there are no rows. So a nonlinear term is held harder

- the larger its factors grow over the training range,
- the more terms share its degree, and
- the fewer rows there are to a term.
"""

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.basis import MapBasis
from knothe.maps.terms import Indices

FREE_PEERS = 3
ROWS_A_TERM = 20


class Ridge:
    def __init__(self, basis: MapBasis, order: int, strength: float, count: int) -> None:
        self._least, self._count = strength / count, count
        self._sizes = None
        if strength and basis.edges is not None:
            self._sizes = basis.factor_sizes(order)

    def weights(self, indices: Indices) -> Array:
        if self._sizes is None:
            return np.full(len(indices), self._least)
        size = self._sizes[np.arange(indices.shape[1]), indices].prod(axis=1)
        degree = indices.sum(axis=1)
        crowding = np.maximum(np.bincount(degree)[degree] / FREE_PEERS, 1)
        scarcity = max(ROWS_A_TERM * len(indices) / self._count, 1)
        return self._least * np.where(degree > 1, size * (crowding * scarcity) ** 2, 1)
