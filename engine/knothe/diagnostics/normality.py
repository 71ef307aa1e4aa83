"""A smooth test of whether rows are N(0, I), jointly, with an estimate of how far off they are.

Under N(0, I), u = Phi(z) is uniform on the cube. The means of sqrt(2) cos(pi k u_j), and of their
products across coordinates, are then about independent N(0, 1/n); otherwise they are the density's
cosine coefficients. Their squares are summed in bands of frequency, so that a smooth misfit is not
lost among many fine ones. Cosines are bounded, so the tails get tests of their own.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtr, ndtri

from knothe.core.arrays import Array
from knothe.diagnostics.rows import Redundancy, mean_copies

_MAX_ROWS = 20_000
_MAX_CELLS = 500_000
_BANDS = (0, 2, 4, 8, 16)
_MAX_TRIPLE_DIM = 20


@dataclass(frozen=True)
class Normality:
    p_value: float
    misfit: float  # in nats: a rough KL divergence, from the parts that stand out of the noise
    worst_misfit: float  # of the worst part alone
    worst_columns: tuple[int, ...]  # one: a marginal; more: their dependence
    outliers: bool  # whether the worst part is a few rows far out
    coordinate_p_values: Array


@dataclass(frozen=True)
class _Band:
    """One band of frequencies, for each of several sets of columns."""

    columns: NDArray[np.intp]  # (sets, 1 to 3)
    energy: Array  # (sets,): the sum of squared coefficients
    terms: int  # how many are in each sum
    variance: float  # of one coefficient, under N(0, I)

    def p_values(self) -> Array:
        return chdtrc(self.terms, self.energy / self.variance)

    def p_value(self) -> float:
        """Catches a little misfit in every set, and a lot in one."""
        statistics, sets = self.energy / self.variance, len(self.energy)
        together = chdtrc(self.terms * sets, statistics.sum())
        if sets == 1:
            return float(together)
        return min(1.0, 1.6 * min(together, sets * chdtrc(self.terms, statistics.max())))

    def excess(self) -> Array:
        return self.energy - self.terms * self.variance


def check_normality(z: Array, redundancy: Redundancy, joint: bool = True) -> Normality:
    dim = z.shape[1]
    kept = redundancy.thinned(z, min(_MAX_ROWS, _MAX_CELLS // dim))
    copies = mean_copies(kept) if redundancy.copies > 1 else 1.0
    lag = redundancy.chain.walkers if redundancy.chain.time > 1 else 0
    waves = _Waves(kept, lag, copies)
    singles = waves.singles()
    families = [singles, waves.pairs(), waves.triples()] if joint else [singles]

    # The largest of all values, thinned or not. Dependence between rows only makes this test cautious.
    farthest = np.maximum(z.max(axis=0), -z.min(axis=0))
    tail_p = _any_of(2 * ndtr(-farthest), len(z))
    tests = [band.p_value() for family in families for band in family] + [_any_of(tail_p.min(), dim)]
    alone = np.min([band.p_values() for band in singles] + [tail_p], axis=0)

    parts = [(*_misfit(family), False) for family in families if family]
    parts.append((singles[0].columns, _tail_misfit(z, farthest), True))
    columns, sizes, outliers = max(parts, key=lambda part: part[1].max())
    return Normality(
        p_value=float(_any_of(min(tests), len(tests))),
        misfit=max(sum(max(0.0, float(part[1].sum())) for part in parts), float(sizes.max())),
        worst_misfit=float(sizes.max()),
        worst_columns=tuple(int(k) for k in columns[np.argmax(sizes)]),
        outliers=outliers,
        coordinate_p_values=_any_of(alone, len(singles) + 1),
    )


def _any_of(p: Array | float, tests: int) -> Array:
    """The chance that the smallest of independent p-values is this small."""
    return -np.expm1(tests * np.log1p(-np.minimum(p, 1 - 1e-12)))


def _misfit(family: list[_Band]) -> tuple[NDArray[np.intp], Array]:
    """For each set of columns, log(1 + chi-square) / 2: the KL divergence, where that is small."""
    excess = np.zeros(len(family[0].energy))
    for band in family:
        if band.p_value() < 0.02:
            excess += band.excess()
    return family[0].columns, 0.5 * np.log1p(np.maximum(excess, -0.5))


def _tail_misfit(z: Array, farthest: Array) -> Array:
    """The loss that each column's values add by lying past where any should."""
    edge = -float(ndtri(0.005 / z.size))
    misfit = np.zeros(z.shape[1])
    for k in np.flatnonzero(farthest > edge):
        misfit[k] = 0.5 * np.maximum(z[:, k] ** 2 - edge**2, 0).mean()
    return misfit


class _Waves:
    """The cosines of each column, shape (frequencies, d, n)."""

    def __init__(self, z: Array, lag: int, copies: float) -> None:
        self.count, self.dim = z.shape
        self.lag, self.copies = lag, copies
        self.finest = 16 if self.dim <= 3 and self.count >= 200 else 8
        waves = np.empty((self.finest + 1, self.dim, self.count), dtype=np.float32)
        waves[0] = np.sqrt(2)
        first = np.cos(np.pi * ndtr(z.T).astype(np.float32, order="C"))
        waves[1] = first * waves[0]
        first *= 2
        for k in range(2, self.finest + 1):
            np.multiply(first, waves[k - 1], out=waves[k])
            waves[k] -= waves[k - 2]
        self.waves = waves[1:]
        self.means = self.waves.mean(axis=2, dtype=np.float64)

    def singles(self) -> list[_Band]:
        columns = np.arange(self.dim)[:, None]
        return [
            _Band(
                columns, np.square(self.means[low:high]).sum(axis=0), high - low, self._variance(low, high, 1)
            )
            for low, high in pairwise(_BANDS)
            if high <= self.finest
        ]

    def pairs(self) -> list[_Band]:
        if self.dim < 2:
            return []
        finest = self.finest if self.dim <= 6 else 4 if self.dim <= 100 else 2
        flat, means = self.waves[:finest].reshape(-1, self.count), self.means[:finest].ravel()
        # Centred, so that a wrong marginal is not blamed on dependence as well.
        covariance = (flat @ flat.T) / self.count - np.outer(means, means)
        first, second = np.triu_indices(self.dim, 1)
        squares = np.square(covariance).reshape(finest, self.dim, finest, self.dim)[:, first, :, second]
        return [
            _Band(
                np.column_stack([first, second]),
                squares[:, :high, :high].sum(axis=(1, 2)) - squares[:, :low, :low].sum(axis=(1, 2)),
                high**2 - low**2,
                self._variance(low, high, 2),
            )
            for low, high in pairwise(_BANDS)
            if high <= finest
        ]

    def triples(self) -> list[_Band]:
        if not 3 <= self.dim <= _MAX_TRIPLE_DIM:
            return []
        centred = self.waves[0] - self.means[0, :, None].astype(np.float32)
        moments = np.array([(centred * column) @ centred.T for column in centred]) / self.count
        columns = np.array(list(combinations(range(self.dim), 3)))
        energy = np.square(moments[tuple(columns.T)], dtype=np.float64)
        return [_Band(columns, energy, 1, self._variance(0, 1, 3))]

    def _variance(self, low: int, high: int, order: int) -> float:
        """Of a coefficient, with what thinning left of the correlation between neighbouring rows."""
        left = 0.0
        if 0 < self.lag < self.count:
            now, then = self.waves[low:high, :, self.lag :], self.waves[low:high, :, : -self.lag]
            alike = (now * then).mean(axis=0)  # (d, n - lag)
            # Its mean over every set of `order` columns, by Newton's identities.
            p1, p2, p3 = alike.sum(axis=0), (alike**2).sum(axis=0), (alike**3).sum(axis=0)
            sums = (p1, p1**2 - p2, p1**3 - 3 * p1 * p2 + 2 * p3)[order - 1]
            left = float(np.clip(sums.mean() / np.prod(self.dim - np.arange(order)), 0, 0.8))
        return max(self.copies, (1 + left) / (1 - left)) / self.count
