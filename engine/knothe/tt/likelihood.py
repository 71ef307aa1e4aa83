"""The fitted model's loss on a set of rows, and its gradient in the cores and the chain."""

from typing import NamedTuple

import numpy as np

from knothe.core.arrays import Array
from knothe.tt.axes import Axes
from knothe.tt.bumps import bumps, orthonormal_basis, row_blocks
from knothe.tt.cores import advance, flipped, integrate, matrices_at
from knothe.tt.transforms import ComposedTransform

CACHE_BYTES = 2**28


class Iterate(NamedTuple):
    """What training moves, or a gradient in it. The cores are in the orthonormal basis."""

    cores: list[Array]
    chain_params: Array


class _Points(NamedTuple):
    """A block of rows as the cores see it."""

    u: Array  # (n, d), after the chain
    t: Array  # (d, n)
    bumps: list[Array]  # kept only where there is a chain
    features: list[Array]  # each (N, n)
    log_broad: Array
    log_det: float  # summed over the rows


class Likelihood:
    """Mean negative log density of standardised rows. Single precision halves the time of training."""

    def __init__(
        self, rows: Array, chain: ComposedTransform | None, axes: Axes, size: int, share: float, dtype: type
    ) -> None:
        self.rows, self.chain, self.axes, self.size, self.share = rows, chain, axes, size, share
        self.dtype: np.dtype = np.dtype(dtype)
        self._cache: dict[int, _Points] = {}
        self._block_bytes = rows.shape[1] * (size * self.dtype.itemsize + 8)

    def loss(self, at: Iterate) -> float:
        return self._evaluate(at, None)

    def loss_and_gradient(self, at: Iterate) -> tuple[float, Iterate]:
        gradient = Iterate([np.zeros_like(core) for core in at.cores], np.zeros_like(at.chain_params))
        return self._evaluate(at, gradient), gradient

    def _evaluate(self, at: Iterate, gradient: Iterate | None) -> float:
        rights, log_mass = _partial_masses(at.cores)
        cores = [core.astype(self.dtype, copy=False) for core in at.cores]
        count, total, explained = len(self.rows), 0.0, 0.0
        width = max(self.size, *(core.shape[0] * core.shape[2] for core in cores))
        for block in row_blocks(count, width * max(2, len(cores) // 8) // 2):
            points = self._points(block, at.chain_params)
            carried, matrices, lengths = [np.ones((1, len(points.u)), self.dtype)], [], []
            for core, features in zip(cores, points.features, strict=True):
                matrices.append(matrices_at(core, features))
                vector, length = advance(carried[-1], matrices[-1])
                carried.append(vector)
                lengths.append(length)
            log_train = 2 * np.log(lengths).sum(axis=0, dtype=float) + (np.log1p(-self.share) - log_mass)
            log_train[np.min(lengths, axis=0) < 2 * np.sqrt(np.finfo(self.dtype).tiny)] = -np.inf
            larger = np.maximum(log_train, points.log_broad)
            train = np.exp(log_train - larger)
            both = train + np.exp(points.log_broad - larger)
            total += larger.sum() + np.log(both).sum() + points.log_det
            if gradient is None:
                continue
            weight = train / both  # how much of each row the tensor train explains
            explained += weight.sum()
            back = (2 * weight).astype(self.dtype) * carried[-1]
            grad_t = np.empty_like(points.t)
            for k, core in reversed(list(enumerate(cores))):
                a, size, b = core.shape
                back /= lengths[k]
                outer = (carried[k][:, None] * back).reshape(a * b, -1)
                gradient.cores[k] -= (outer @ points.features[k].T).reshape(a, b, size).mT / count
                if self.chain:
                    grad_t[k] = self._through_bumps(core, outer, points, k)
                if k:
                    back = np.einsum("abn,bn->an", matrices[k], back)
            if self.chain:
                grad_t += (1 - weight) * self.axes.broad_score(points.t)
                grad_u = self.axes.pull_gradient(points.u, grad_t)
                gradient.chain_params[:] -= (
                    self.chain.gradients(self.rows[block], at.chain_params, grad_u)[1] / count
                )
        if gradient is not None:
            lefts = _partial_masses(flipped(at.cores))[0][::-1]
            for grad, core, left, right in zip(gradient.cores, at.cores, lefts, rights, strict=True):
                grad_mass = (left @ (core @ right).reshape(len(core), -1)).reshape(core.shape)
                grad += grad_mass * (2 * explained / count / np.vdot(grad_mass, core))
        return -total / count

    def _through_bumps(self, core: Array, outer: Array, points: _Points, k: int) -> Array:
        """The gradient in t_k, given that in the core's matrices."""
        coefficients = (orthonormal_basis(self.size)[0] @ core).transpose(1, 0, 2).reshape(self.size, -1)
        terms = coefficients @ outer
        terms *= points.bumps[k]
        return np.arange(self.size, dtype=float) @ terms - points.t[k] * terms.sum(axis=0)

    def _points(self, block: slice, chain_params: Array) -> _Points:
        if block.start in self._cache:
            return self._cache[block.start]
        u, log_det = self.rows[block], 0.0
        if self.chain:
            u, log_slopes = self.chain.push(u, chain_params)
            log_det = np.broadcast_to(log_slopes, u.shape).sum()
        t, log_slopes = self.axes.to_knots(u)
        values = [bumps(column, self.size) for column in t]
        features = [
            (orthonormal_basis(self.size)[0].T @ one).astype(self.dtype, copy=False) for one in values
        ]
        log_broad = np.log(self.share) + self.axes.broad_logpdf(t).sum(axis=0)
        points = _Points(u, t, values if self.chain else [], features, log_broad, log_det + log_slopes.sum())
        if not self.chain and block.stop * self._block_bytes < CACHE_BYTES:
            self._cache[block.start] = points
        return points


def _partial_masses(cores: list[Array]) -> tuple[list[Array], float]:
    """For each core, the square of all that follow it, integrated, up to a factor; and log Z."""
    rights, log_mass = [np.ones((1, 1))], 0.0
    for core in reversed(cores):
        right = integrate(core, rights[-1])
        trace = right.trace()
        rights.append(right / trace)
        log_mass += np.log(trace)
    return rights[-2::-1], log_mass
