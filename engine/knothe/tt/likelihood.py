"""The fitted model's loss on a set of rows, and its gradient in the cores and the chain."""

from typing import NamedTuple

import numpy as np

from knothe.core.arrays import Array
from knothe.tt.axes import Axes
from knothe.tt.bumps import bumps, cache_blocks, orthonormal_basis
from knothe.tt.cores import advance, matrices_at, partial_masses
from knothe.tt.transforms import ComposedTransform

CACHE_BYTES = 2**28


class Iterate(NamedTuple):
    """What training moves, or a gradient in it. The cores are in the orthonormal basis."""

    cores: list[Array]
    chain_params: Array

    def flat(self) -> Array:
        return np.concatenate([*(core.ravel() for core in self.cores), self.chain_params])


class _Points(NamedTuple):
    """A block of n rows as the cores see it."""

    u: Array  # (n, d), after the chain
    t: Array  # (d, n)
    bumps: list[Array]  # kept only where there is a chain
    features: list[Array]  # each (N, n)
    log_broad: Array
    log_det: float  # summed over the rows


class _Pass(NamedTuple):
    """What the way through the cores leaves for the way back."""

    carried: list[Array]
    matrices: list[Array]
    lengths: list[Array]
    explained: Array  # the tensor train's share of each row's density
    log_likelihood: float


class Likelihood:
    """Mean negative log density of standardised rows. The cores are contracted in `dtype`."""

    def __init__(
        self, rows: Array, chain: ComposedTransform | None, axes: Axes, size: int, share: float, dtype: type
    ) -> None:
        self.rows, self.chain, self.axes, self.size, self.share = rows, chain, axes, size, share
        self.dtype: np.dtype = np.dtype(dtype)
        self._to_bumps = orthonormal_basis(size)[0]
        self._cache: dict[int, _Points] = {}

    def loss(self, at: Iterate) -> float:
        cores, log_mass = self._cast(at), float(partial_masses(at.cores)[1])
        passes = (self._forward(cores, log_mass, self._points(block, at)) for block in self._blocks(at))
        return -sum(one.log_likelihood for one in passes) / len(self.rows)

    def loss_and_gradient(self, at: Iterate, log_mass: float) -> tuple[float, Iterate, float]:
        """The loss, its gradient with log Z held at `log_mass`, and its derivative in log Z."""
        cores, count, total, explained = self._cast(at), len(self.rows), 0.0, 0.0
        gradient = Iterate([np.zeros_like(core) for core in at.cores], np.zeros_like(at.chain_params))
        for block in self._blocks(at):
            points = self._points(block, at)
            forward = self._forward(cores, log_mass, points)
            total += forward.log_likelihood
            explained += forward.explained.sum()
            back = (2 * forward.explained).astype(self.dtype) * forward.carried[-1]
            grad_t = np.empty_like(points.t)
            for k, core in reversed(list(enumerate(cores))):
                a, size, b = core.shape
                back /= forward.lengths[k]
                outer = (forward.carried[k][:, None] * back).reshape(a * b, -1)
                gradient.cores[k] -= (outer @ points.features[k].T).reshape(a, b, size).mT / count
                if self.chain:
                    grad_t[k] = self._through_bumps(core, outer, points, k)
                if k:
                    back = np.einsum("abn,bn->an", forward.matrices[k], back)
            if self.chain:
                grad_t += (1 - forward.explained) * self.axes.broad_score(points.t)
                grad_u = self.axes.pull_gradient(points.u, grad_t)
                _, grad_params = self.chain.gradients(self.rows[block], at.chain_params, grad_u)
                gradient.chain_params[:] -= grad_params / count
        return -total / count, gradient, explained / count

    def _forward(self, cores: list[Array], log_mass: float, points: _Points) -> _Pass:
        carried, matrices, lengths = [np.ones((1, len(points.u)), self.dtype)], [], []
        for core, features in zip(cores, points.features, strict=True):
            matrices.append(matrices_at(core, features))
            vector, length = advance(carried[-1], matrices[-1])
            carried.append(vector)
            lengths.append(length)
        stacked = np.array(lengths)
        log_train = 2 * np.log(stacked).sum(axis=0, dtype=float) + (np.log1p(-self.share) - log_mass)
        log_train[stacked.min(axis=0) < 2 * np.sqrt(np.finfo(self.dtype).tiny)] = -np.inf
        larger = np.maximum(log_train, points.log_broad)
        train = np.exp(log_train - larger)
        both = train + np.exp(points.log_broad - larger)
        return _Pass(
            carried, matrices, lengths, train / both, larger.sum() + np.log(both).sum() + points.log_det
        )

    def _through_bumps(self, core: Array, outer: Array, points: _Points, k: int) -> Array:
        """The gradient in t_k, given that in the core's matrices: bump i has the slope (i - t) phi_i."""
        terms = (self._to_bumps @ core).transpose(1, 0, 2).reshape(self.size, -1) @ outer
        terms *= points.bumps[k]
        return np.arange(self.size, dtype=float) @ terms - points.t[k] * terms.sum(axis=0)

    def _points(self, block: slice, at: Iterate) -> _Points:
        if block.start in self._cache:
            return self._cache[block.start]
        u, log_det = self.rows[block], 0.0
        if self.chain:
            u, log_slopes = self.chain.push(u, at.chain_params)
            log_det = np.broadcast_to(log_slopes, u.shape).sum()
        t, log_slopes = self.axes.to_knots(u)
        values = [bumps(column, self.size) for column in t]
        features = [(self._to_bumps.T @ one).astype(self.dtype, copy=False) for one in values]
        log_broad = np.log(self.share) + self.axes.broad_logpdf(t).sum(axis=0)
        points = _Points(u, t, values if self.chain else [], features, log_broad, log_det + log_slopes.sum())
        if not self.chain and block.stop * len(t) * (self.size * self.dtype.itemsize + 8) < CACHE_BYTES:
            self._cache[block.start] = points
        return points

    def _cast(self, at: Iterate) -> list[Array]:
        return [core.astype(self.dtype, copy=False) for core in at.cores]

    def _blocks(self, at: Iterate) -> list[slice]:
        width = max(self.size, *(core.shape[0] * core.shape[2] for core in at.cores))
        return cache_blocks(len(self.rows), width * max(1, len(at.cores) // 16))
