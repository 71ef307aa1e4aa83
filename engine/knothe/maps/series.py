"""The softplus's argument at the quick rule's nodes, for a published map of order 2.

As far as that rule reaches, psi_2' is a short odd series, so one matrix product gives u, with no exponential.
And Im u on the rule's ellipse is a_2 times that of psi_2', whose bound depends on the width alone and is read
from a table. At higher orders the series would cost more than the damping.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from knothe.core.arrays import Array
from knothe.maps.quadrature import CLEARANCE, Rule
from knothe.maps.terms import Positions

TERMS = 8  # right to 1e-10 on any row that the rule is trusted with
BINS = 256


class Series:
    """Widths are counted in shares of the rule's reach."""

    def __init__(self, rule: Rule, reach: float) -> None:
        self._reach, degrees = reach, 2 * np.arange(TERMS) + 1
        shares = np.sqrt((chebyshev.chebpts1(TERMS) + 1) / 2)
        linear, curved = rule.factors.slopes(reach * shares)
        coefficients = np.linalg.solve(shares[:, None] ** degrees, curved)
        self._to_nodes = np.insert(coefficients * rule.nodes**degrees, 0, linear[0], axis=1)
        at_bin_ends = rule.slopes(reach * np.arange(1, BINS + 1) / BINS)[1]
        self._limits = np.append(CLEARANCE / np.maximum.accumulate(rule.movement(at_bin_ends)), 0)

    def limits(self, width: Array) -> Array:
        """The size of a_2 from which on neither the series nor the rule can be trusted with a row."""
        bins = np.abs(width)
        bins *= BINS / self._reach
        return self._limits.take(bins.astype(np.intp), mode="clip")

    @staticmethod
    def rough(weights: Array, limits: Array) -> Positions:
        return (np.abs(weights[1]) >= limits).nonzero()[0]

    def argument(self, weights: Array, width: Array) -> Array:
        """u, shape (nodes, n)."""
        share = width * (1 / self._reach)
        share.clip(-1, 1, out=share)
        rows, known = np.empty((1 + TERMS, len(width))), 1
        rows[0], terms = weights[0], rows[1:]
        np.multiply(weights[1], share, out=terms[0])
        while known < TERMS:
            share *= share
            np.multiply(terms[:known], share, out=terms[known : 2 * known])
            known *= 2
        return self._to_nodes @ rows


@lru_cache(maxsize=64)
def series_of(rule: Rule) -> Series | None:
    return Series(rule, rule.widest) if rule.widest and rule.factors.order == 2 else None
