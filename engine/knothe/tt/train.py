"""The density (1 - share) f^2 / Z + share * broad in knot coordinates, for one block of points.

Points are (d, n). Everything is exact: integrals over an axis are sums over an orthonormal basis.
"""

from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from knothe.core.arrays import Array
from knothe.core.stage import LOG_ROOT_TWO_PI
from knothe.tt.axes import Axes, logistic_logpdf
from knothe.tt.bumps import bumps, orthonormal_basis, product_weights
from knothe.tt.conditional import TINY, Conditional
from knothe.tt.cores import advance, flipped, integrate, matrices_at, right_canonical

NOTHING = -1e30  # the log of a tensor train that has underflowed; finite, so that differences are too


class SquaredTrain:
    """Normalised cores, in the gauge where the trailing columns integrate to the identity."""

    def __init__(self, cores: tuple[Array, ...], axes: Axes, share: float) -> None:
        self.axes, self.share, self.size, self.dim = axes, share, cores[0].shape[1], len(cores)
        to_bumps, to_orthonormal = orthonormal_basis(self.size)
        self.orthonormal = right_canonical([to_orthonormal @ core for core in cores])
        self.cores = [to_bumps @ core for core in self.orthonormal]

    def logpdf(self, t: Array) -> Array:
        walk = _Walk(self, t.shape[1])
        for k in range(self.dim):
            walk.observe(k, t[k])
        return walk.logpdf()

    def to_normal(self, t: Array) -> tuple[Array, Array]:
        """The Rosenblatt map z, and log dz_k / dt_k."""
        walk, z, log_marginals = _Walk(self, t.shape[1]), np.empty_like(t), np.empty_like(t)
        for k in range(self.dim):
            z[k] = walk.conditional(k, walk.weights(self._tables[k])).to_normal(t[k])
            walk.observe(k, t[k])
            log_marginals[k] = walk.logpdf()
        return z, np.diff(log_marginals, axis=0, prepend=0.0) + 0.5 * z * z + LOG_ROOT_TWO_PI

    def marginal_logpdf(self, known: dict[int, Array]) -> Array:
        """Log density of the coordinates in `known`, with the others integrated out."""
        first, left = min(known), np.ones((1, 1))
        for core in flipped(self.orthonormal[:first])[::-1]:
            left = integrate(core, left)
        rights, log_sizes = self._to_the_right(known, first)
        log_train = _log_above(np.einsum("nab,ab->n", rights[first], left), TINY) + log_sizes[first]
        log_broad = sum(self.broad_logpdf(k, t) for k, t in known.items())
        return np.logaddexp(np.log1p(-self.share) + log_train, np.log(self.share) + log_broad)

    def from_normal(self, z: Array, known: dict[int, Array]) -> Array:
        """The points whose free coordinates have the quantiles Phi(z), given those before and `known`.

        `known` maps coordinates to one value, or to one for each point.
        """
        walk, t = _Walk(self, z.shape[1]), np.empty(z.shape)
        rights, log_sizes = self._to_the_right(known, 1) if known else ({}, {})
        for k, core in enumerate(self.cores):
            ahead = [self.broad_logpdf(j, values) for j, values in known.items() if j > k]
            if k in known:
                t[k] = known[k]
            elif not ahead:
                t[k] = walk.conditional(k, walk.weights(self._tables[k])).from_normal(z[k])
            else:
                if len(rights[k + 1]) == 1:
                    weights = walk.weights(_weight_table(core, rights[k + 1][0]))
                else:
                    rows = np.tensordot(walk.carried, core, (0, 0))
                    weights = product_weights(rows @ rights[k + 1], rows).T
                t[k] = walk.conditional(k, weights, log_sizes[k + 1] - sum(ahead)).from_normal(z[k])
            if k + 1 < self.dim:
                walk.observe(k, t[k])
        return t

    def broad_logpdf(self, k: int, t: Array) -> Array:
        return logistic_logpdf(t, self.axes.broad_centre[k], self.axes.broad_scale[k])

    def _to_the_right(self, known: dict[int, Array], first: int) -> tuple[dict[int, Array], dict[int, Array]]:
        """For each k >= first, the square of cores k.. with the known t put in and the rest integrated out.

        Each is (n, a, a), or (1, a, a) where all points share it, and comes with the log of its scale.
        """
        end = max(known) + 1
        rights, log_sizes = {end: np.eye(self.cores[end - 1].shape[2])[None]}, {end: np.zeros(1)}
        for k in reversed(range(first, end)):
            if k in known:
                matrices = matrices_at(self.cores[k], bumps(known[k], self.size)).transpose(2, 0, 1).copy()
                right = matrices @ rights[k + 1] @ matrices.mT
            else:
                right = integrate(self.orthonormal[k], rights[k + 1])
            trace = np.einsum("naa->n", right)
            rights[k] = right / np.maximum(trace, TINY)[:, None, None]
            log_sizes[k] = log_sizes[k + 1] + _log_above(trace, TINY)
        return rights, log_sizes

    @cached_property
    def _tables(self) -> list[Array]:
        return [_weight_table(core, np.eye(core.shape[2])) for core in self.cores]


class _Walk:
    """What n points carry from one column to the next: a vector, and both parts' log densities so far."""

    def __init__(self, train: SquaredTrain, count: int) -> None:
        self.train = train
        self.carried = np.ones((1, count))
        self.log_train = np.full(count, np.log1p(-train.share))
        self.log_broad = np.full(count, np.log(train.share))

    def observe(self, k: int, t: Array) -> None:
        matrices = matrices_at(self.train.cores[k], bumps(t, self.train.size))
        self.carried, lengths = advance(self.carried, matrices)
        self.log_train += 2 * _log_above(lengths, np.sqrt(TINY))
        self.log_broad += self.train.broad_logpdf(k, t)

    def logpdf(self) -> Array:
        gap = np.abs(self.log_train - self.log_broad)
        return np.maximum(self.log_train, self.log_broad) + np.log(1 + np.exp(-gap))

    def weights(self, table: Array) -> Array:
        return table @ (self.carried[:, None] * self.carried).reshape(table.shape[1], -1)

    def conditional(self, k: int, weights: Array, log_odds_ahead: Array | float = 0.0) -> Conditional:
        """Coordinate k given what has been seen, which has shifted the odds between the two parts."""
        mass, axes = weights.sum(axis=0), self.train.axes
        log_odds = self.log_train - self.log_broad + _log_above(mass, TINY) + log_odds_ahead
        weights *= expit(log_odds) / np.maximum(mass, TINY)
        return Conditional(weights, log_expit(-log_odds), axes.broad_centre[k], axes.broad_scale[k])


def _weight_table(core: Array, right: Array) -> Array:
    """(2N - 1, a^2): takes the outer square of what is carried to the weights of a `Conditional`."""
    return product_weights((core @ right)[:, None], core).reshape(len(core) ** 2, -1).T


def _log_above(values: Array, floor: float) -> Array:
    return np.where(values > floor, np.log(np.maximum(values, floor)), NOTHING)
