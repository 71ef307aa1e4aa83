"""Which terms a component might add, and what each would gain.

A term is worth what a Gauss-Newton step in it and the present terms would gain, which costs one pass over
the rows and no refit.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import row_blocks
from knothe.maps.factor_table import FactorTable
from knothe.maps.optimize import inverse_root
from knothe.maps.terms import Term

LOOK_AHEAD = 2  # a symmetric dependence has no odd terms, so a degree may rise by two at once
SHORTLIST = 24
FEW_COLUMNS = 12  # up to here, every pair of columns is tried
MAX_FACTORS = 4  # in one term


def promising(terms: list[Term], coefficients: Array, k: int, table: FactorTable, most: int) -> list[Term]:
    """Up to `most` new terms, each of which gains more than the best of so many would by chance."""
    candidates = _candidates(terms, k, table.order)
    if not candidates:
        return []
    linearised = _Linearised(terms, coefficients, k, table)
    gains, threshold = linearised.gains(candidates), np.log(len(candidates)) + 1
    shortlist = [candidates[i] for i in np.argsort(-gains, kind="stable")[:SHORTLIST] if gains[i] > threshold]
    if not shortlist:
        return []
    gradient, curvature = linearised.quadratic(shortlist)
    floor, chosen = 1e-4 * curvature.diagonal() + 1e-12, list[Term]()
    while len(chosen) < most:
        gains = 0.5 * gradient**2 / np.maximum(curvature.diagonal(), floor)
        if gains[best := int(np.argmax(gains))] <= threshold:
            break
        chosen.append(shortlist[best])
        share = curvature[best] / curvature[best, best]
        gradient, curvature = gradient - share * gradient[best], curvature - np.outer(share, curvature[best])
    return chosen


def _candidates(terms: list[Term], k: int, order: int) -> list[Term]:
    """Neighbours of the present terms and their parts. A column comes in through a simple term."""
    known = sorted({column for term in terms for column, _ in term})
    open_to_all = {(), ((k, 1),)} | {((column, 1),) for column in range(k) if k <= FEW_COLUMNS}
    parts = open_to_all | {((column, 1),) for column in known}
    for term in terms:
        for kept in product((True, False), repeat=len(term)):
            parts.add(tuple(factor for factor, keep in zip(term, kept, strict=True) if keep))
    found = set()
    for part in parts:
        degrees = dict(part)
        for column in range(k + 1) if part in open_to_all else known:
            for rise in range(-1, LOOK_AHEAD + 1):
                if 0 < (degree := degrees.get(column, 0) + rise) <= order:
                    found.add(tuple(sorted((degrees | {column: degree}).items())))
    return sorted(term for term in found.difference(terms) if len(term) <= MAX_FACTORS)


class _Linearised:
    """The summed loss near a fit as least squares, with the present terms projected out.

    The residuals are z and a constant for the log slope: 2n in all. Single precision is plenty to rank by.
    """

    def __init__(self, terms: list[Term], coefficients: Array, k: int, table: FactorTable) -> None:
        self._k, self._table = k, table
        own = max(degree for term in terms for column, degree in term if column == k)
        # A term with no weight, so that the derivatives reach the degrees that candidates may have.
        probe = ((k, min(own + LOOK_AHEAD, table.order + 1)),)
        local = table.derivatives([*terms, probe], k, np.append(coefficients, 0))
        count = len(local.z)
        # Row j: the derivatives of z, and of the log slope, in a term of degree j in x_k.
        self._by_degree = np.zeros((1 + len(local.z_by_weight), 2, count), np.float32)
        self._by_degree[0, 0] = 1
        self._by_degree[1:, 0], self._by_degree[1:, 1] = local.z_by_weight, local.log_slope_by_weight
        present = self._jacobian(terms).astype(float)
        gram = present @ present.T
        present = inverse_root(gram + 1e-9 * np.diag(gram.diagonal())) @ present
        residual = np.append(local.z, -np.ones(count))
        residual -= present @ residual @ present
        self._directions = np.vstack([residual, present], dtype=np.float32)

    def gains(self, terms: Sequence[Term]) -> Array:
        """Terms of one degree share their derivatives, so no Jacobian need be built."""
        degrees, earlier = self._split(terms)
        gains, directions = np.empty(len(terms)), self._directions.reshape(len(self._directions), 2, -1)
        for degree in set(degrees):
            by_z, by_slope = self._by_degree[degree]
            against = directions[:, 0] * by_z + directions[:, 1] * by_slope if degree else directions[:, 0]
            chosen, weights = np.flatnonzero(np.equal(degrees, degree)), by_z * by_z + by_slope * by_slope
            for block in row_blocks(len(chosen), max(8, 100_000 // len(weights))):
                products = self._table.coarse_products([earlier[i] for i in chosen[block]])
                overlaps = (products @ against.T).astype(float)
                whole = np.square(products, out=products) @ weights
                own = np.maximum(whole - (overlaps[:, 1:] ** 2).sum(axis=1), 1e-4 * whole + 1e-12)
                gains[chosen[block]] = 0.5 * overlaps[:, 0] ** 2 / own
        return gains

    def quadratic(self, terms: Sequence[Term]) -> tuple[Array, Array]:
        jacobian, present = self._jacobian(terms), self._directions[1:]
        jacobian -= jacobian @ present.T @ present
        return (jacobian @ self._directions[0]).astype(float), (jacobian @ jacobian.T).astype(float)

    def _split(self, terms: Sequence[Term]) -> tuple[list[int], list[Term]]:
        degrees = [term[-1][1] if term and term[-1][0] == self._k else 0 for term in terms]
        return degrees, [term[:-1] if degree else term for term, degree in zip(terms, degrees, strict=True)]

    def _jacobian(self, terms: Sequence[Term]) -> np.ndarray:
        degrees, earlier = self._split(terms)
        jacobian = self._by_degree[degrees]
        jacobian *= self._table.coarse_products(earlier)[:, None]
        return jacobian.reshape(len(terms), -1)
