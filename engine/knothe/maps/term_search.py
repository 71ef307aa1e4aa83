"""Grow the terms of one component greedily, until held-out rows stop gaining.

A candidate is worth what a Gauss-Newton step in it and the present terms would gain, which costs one
pass over the rows and no refit. After Baptista, Marzouk and Zahm's adaptive transport maps.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import row_blocks
from knothe.maps.basis import MapBasis
from knothe.maps.derivatives import Block, Derivatives, Nodes
from knothe.maps.layout import ComponentTerms
from knothe.maps.objective import ComponentObjective, Moments
from knothe.maps.optimize import descend, inverse_root
from knothe.maps.params import MapParams
from knothe.maps.ridge import Ridge
from knothe.maps.terms import Products, Term, dense_indices

LOOK_AHEAD = 2  # a symmetric dependence has no odd terms, so a degree may rise by two at once
PATIENCE = 3
SHORTLIST = 48
FEW_COLUMNS = 12  # up to here, every pair of columns is tried
MAX_FACTORS = 4  # in one term


class FactorTable:
    """Every factor of every column, up to `order`, on some standardised rows."""

    def __init__(self, basis: MapBasis, rows: Array, order: int, identity_ridge: float = 0.0) -> None:
        self.ridge = Ridge(basis, order, identity_ridge, len(rows))
        self.basis, self.rows, self.order = basis, np.asfortranarray(rows), order
        self._starts = range(1, 2 + basis.dim * order, order)
        table = np.ones((2, self._starts[-1], len(rows)))
        for k, x in enumerate(self.rows.T):
            basis.tabulate(k, x, table[:, self._starts[k] : self._starts[k + 1]])
        self._table = table.reshape(-1, len(rows))

    def products(self, terms: Sequence[Term], in_rectifier: bool = False) -> Array:
        return Products(terms, self._starts, in_rectifier).values(self._table)

    def block(self, terms: ComponentTerms, k: int) -> Block:
        nodes = Nodes(self.basis.rectifier(k, terms.order), self.rows[:, k])
        return Block(self.products(terms.offset_terms), self.products(terms.rising_terms, True), nodes)

    def derivatives(self, terms: Sequence[Term], k: int, coefficients: Array) -> Derivatives:
        split = ComponentTerms(terms, k)
        return Derivatives(
            split, self.basis.rectifier(k, split.order), self.block(split, k), coefficients, False
        )


@dataclass(frozen=True)
class Choice:
    terms: list[Term]
    coefficients: Array
    loss: float
    validation_loss: float


def grow(
    k: int, train: FactorTable, validation: FactorTable, params: MapParams, most: int
) -> Iterator[Choice]:
    """Ever larger fits of component k, and last the one that held-out rows chose."""
    current = best = _refit([(), ((k, 1),)], None, k, train, validation, params)
    lowest, misses = best.validation_loss, 0
    yield current
    while misses < PATIENCE and (room := most - len(current.terms)) > 0:
        added = _promising(current, k, train, min(room, 1 + len(current.terms) // 3))
        if not added:
            break
        start = np.append(current.coefficients, np.zeros(len(added)))
        current = _refit(current.terms + added, start, k, train, validation, params)
        # The terms have earned their place on the training rows, so a tie within noise goes to them.
        if current.validation_loss < lowest + 1 / len(validation.rows):
            best, lowest, misses = current, min(lowest, current.validation_loss), 0
        else:
            misses += 1
        yield current
    if best is not current:
        yield best


def _refit(
    terms: list[Term],
    start: Array | None,
    k: int,
    train: FactorTable,
    validation: FactorTable,
    params: MapParams,
) -> Choice:
    split, x = ComponentTerms(terms, k), train.rows[:, k]
    block, count = train.block(split, k), len(x)
    offsets = block.offset_products
    moments = Moments(count, offsets @ offsets.T / count, offsets @ x / count, x @ x / count)
    ridge = train.ridge.weights(dense_indices(terms, k + 1))
    rectifier, reg_cst = train.basis.rectifier(k, split.order), params.optimization.reg_cst
    objective = ComponentObjective(split, rectifier, lambda: [block], moments, reg_cst, ridge)
    rough = replace(params.optimization, gtol=2e-3, maxiter=8)  # only the final choice needs every digit
    [fit] = deque(descend(objective, objective.regression() if start is None else start, rough, "Newton"), 1)
    held_out = validation.derivatives(terms, k, fit.coefficients).loss / len(validation.rows)
    return Choice(terms, fit.coefficients, fit.loss, held_out)


def _candidates(terms: list[Term], k: int, order: int) -> list[Term]:
    """Terms a little above a present one or a part of it: in any column from a simple term, else in known ones."""
    known = sorted({column for term in terms for column, _ in term})
    parts = {
        tuple(factor for factor, keep in zip(term, kept, strict=True) if keep)
        for term in terms
        for kept in product((True, False), repeat=len(term))
    }
    parts |= {((column, 1),) for column in (range(k) if k <= FEW_COLUMNS else known)}
    found = set()
    for part in parts:
        degrees = dict(part)
        for column in range(k + 1) if part in ((), ((k, 1),)) or k <= FEW_COLUMNS >= 6 * len(part) else known:
            for rise in range(-1, LOOK_AHEAD + 1):
                if 0 < (degree := degrees.get(column, 0) + rise) <= order:
                    found.add(tuple(sorted((degrees | {column: degree}).items())))
    return sorted(term for term in found.difference(terms) if len(term) <= MAX_FACTORS)


def _promising(current: Choice, k: int, train: FactorTable, most: int) -> list[Term]:
    """Up to `most` new terms, each of which gains more than the best of so many would by chance."""
    candidates = _candidates(current.terms, k, train.order)
    if not candidates:
        return []
    linearised = _Linearised(current, k, train)
    gains = np.concatenate([linearised.gains(candidates[part]) for part in row_blocks(len(candidates), 64)])
    threshold = np.log(len(candidates)) + 1
    shortlist = [candidates[i] for i in np.argsort(-gains, kind="stable")[:SHORTLIST] if gains[i] > threshold]
    if not shortlist:
        return []
    gradient, curvature = linearised.quadratic(shortlist)
    floor, chosen = 1e-6 * curvature.diagonal() + 1e-12, list[Term]()
    while len(chosen) < most:
        gains = 0.5 * gradient**2 / np.maximum(curvature.diagonal(), floor)
        if gains[best := int(np.argmax(gains))] <= threshold:
            break
        chosen.append(shortlist[best])
        share = curvature[best] / curvature[best, best]
        gradient, curvature = gradient - share * gradient[best], curvature - np.outer(share, curvature[best])
    return chosen


class _Linearised:
    """The summed loss near a fit, as least squares in any terms, with the present ones projected out."""

    def __init__(self, current: Choice, k: int, train: FactorTable) -> None:
        self._k, self._train = k, train
        own = max(degree for term in current.terms for column, degree in term if column == k)
        # A term with no weight, so that the derivatives reach the degrees that candidates may have.
        probe = ((k, own + LOOK_AHEAD),)
        local = train.derivatives([*current.terms, probe], k, np.append(current.coefficients, 0))
        count = len(local.z)
        # Row j: the derivatives of z, and then of the log slope, in a term of degree j in x_k.
        self._by_degree = np.zeros((1 + len(local.z_by_weight), 2, count))
        self._by_degree[0, 0] = 1
        self._by_degree[1:, 0], self._by_degree[1:, 1] = local.z_by_weight, local.log_slope_by_weight
        present = self._jacobian(current.terms)
        self._present = inverse_root(present @ present.T + 1e-6 * np.eye(len(present))) @ present
        residual = np.append(local.z, -np.ones(count))
        self._residual = residual - self._present @ residual @ self._present

    def gains(self, terms: Sequence[Term]) -> Array:
        jacobian = self._jacobian(terms)
        shared, whole = jacobian @ self._present.T, np.einsum("tn,tn->t", jacobian, jacobian)
        own = np.maximum(whole - np.einsum("ts,ts->t", shared, shared), 1e-6 * whole + 1e-12)
        return 0.5 * (jacobian @ self._residual) ** 2 / own

    def quadratic(self, terms: Sequence[Term]) -> tuple[Array, Array]:
        jacobian = self._jacobian(terms)
        jacobian -= jacobian @ self._present.T @ self._present
        return jacobian @ self._residual, jacobian @ jacobian.T

    def _jacobian(self, terms: Sequence[Term]) -> Array:
        degrees = [dict(term).get(self._k, 0) for term in terms]
        earlier = [term[:-1] if degree else term for term, degree in zip(terms, degrees, strict=True)]
        jacobian = self._by_degree[degrees]
        jacobian *= self._train.products(earlier)[:, None]
        return jacobian.reshape(len(terms), -1)
