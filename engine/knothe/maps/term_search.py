"""Grow the terms of one component greedily, until held-out rows stop gaining.

After the adaptive transport maps of Baptista, Marzouk and Zahm.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.factor_table import FactorTable
from knothe.maps.layout import ComponentTerms
from knothe.maps.objective import ComponentObjective, Moments
from knothe.maps.optimize import descend
from knothe.maps.params import MapParams
from knothe.maps.ridge import Ridge
from knothe.maps.term_gains import promising
from knothe.maps.terms import Term, dense_indices

PATIENCE = 2


@dataclass(frozen=True)
class Choice:
    terms: list[Term]
    coefficients: Array
    loss: float
    validation_loss: float


class TermSearch:
    def __init__(self, train: FactorTable, validation: FactorTable, params: MapParams) -> None:
        self.train, self.validation = train, validation
        self._ridge = Ridge(train.basis, train.order, params.identity_ridge, len(train.rows))
        self._options = replace(params.optimization, gtol=1e-2, maxiter=6)  # only the final fit needs more

    def grow(self, k: int, most: int) -> Iterator[Choice]:
        """Ever larger fits of component k, and last the one that held-out rows chose."""
        current = best = self._refit([(), ((k, 1),)], None, k)
        lowest, misses = best.validation_loss, 0
        yield current
        while misses < PATIENCE and (room := most - len(current.terms)) > 0:
            at_once = min(room, 1 + len(current.terms) // 2)
            if not (added := promising(current.terms, current.coefficients, k, self.train, at_once)):
                break
            start = np.append(current.coefficients, np.zeros(len(added)))
            current = self._refit(current.terms + added, start, k)
            # The terms have earned their place on the training rows, so a tie within noise goes to them.
            if current.validation_loss < lowest + 1 / len(self.validation.rows):
                best, lowest, misses = current, min(lowest, current.validation_loss), 0
            else:
                misses += 1
            yield current
        if best is not current:
            yield best

    def _refit(self, terms: list[Term], start: Array | None, k: int) -> Choice:
        split, x = ComponentTerms(terms, k), self.train.rows[:, k]
        block, count = self.train.block(split), len(x)
        offsets = block.offset_products
        objective = ComponentObjective(
            split,
            block.nodes.rectifier,
            lambda: [block],
            Moments(count, offsets @ offsets.T / count, offsets @ x / count, float(x @ x) / count),
            self._options.reg_cst,
            self._ridge.weights(dense_indices(terms, k + 1)),
        )
        start = objective.regression() if start is None else start
        [fit] = deque(descend(objective, start, self._options, "Newton"), maxlen=1)
        held_out = self.validation.derivatives(terms, k, fit.coefficients).loss / len(self.validation.rows)
        return Choice(terms, fit.coefficients, fit.loss, held_out)
