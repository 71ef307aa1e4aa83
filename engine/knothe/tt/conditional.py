"""The distribution of one knot coordinate, given others: its exact CDF and quantiles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, log_ndtr, ndtr, ndtri_exp

from knothe.core.arrays import Array
from knothe.tt.axes import logistic_logpdf, logistic_score
from knothe.tt.bumps import bumps

ROOT_TWO = np.sqrt(2.0)
TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Conditional:
    """For each of n points, a signed mixture of the Gaussians N(m / 2, 1 / 2), plus a logistic.

    Every probability is that of the nearer tail, and in logs, so far tails keep their precision.
    """

    weights: Array  # (2N - 1, n); a column sums to the tensor train's share
    log_broad: Array  # (n,): log of the logistic's share
    centre: float
    scale: float

    @property
    def means(self) -> Array:
        return np.arange(len(self.weights)) / 2

    def to_normal(self, t: Array) -> Array:
        """The z with Phi(z) = F(t)."""
        mean = self.means @ self.weights + np.exp(self.log_broad) * self.centre
        side = np.where(t > mean, -1.0, 1.0)
        return side * ndtri_exp(np.minimum(self._log_tail(t, side), -1e-17))

    def from_normal(self, z: Array) -> Array:
        """The t with F(t) = Phi(z), by Halley's method on the log of the tail, inside a bracket."""
        side = np.where(z > 0, -1.0, 1.0)
        target = log_ndtr(-np.minimum(np.abs(z), 1e100))
        # In s = side * t the tail rises, whichever it is.
        s, low, high = self._bracket(side, target)
        result, active, part = np.empty(len(z)), np.arange(len(z)), self
        last = 2 * (high - low)
        for _ in range(200):
            log_tail = part._log_tail(side * s, side)
            miss = log_tail - target
            low, high = np.where(miss < 0, s, low), np.where(miss < 0, high, s)
            log_density, score = part._logpdf_and_score(side * s)
            slope = np.exp((log_density - log_tail).clip(-200, 200))
            bend = (0.5 * miss * (side * score / slope - 1)).clip(-0.5, 0.5)
            step = miss / slope / (1 - bend)
            close = np.max(np.abs([miss, step, bend]), axis=0) < 5e-5  # the step then leaves the cube of this
            trusted = close | ((s - step >= low) & (s - step <= high) & (np.abs(step) < 0.7 * last))
            moved = np.where(trusted, s - step, 0.5 * (low + high))
            last, s = np.abs(moved - s), moved
            result[active] = side * s
            going = ~close & (last > 1e-15 * (1 + np.abs(s)))
            if not going.any():
                break
            if not going.all():
                part, active = part._select(going), active[going]
                s, low, high, last, side, target = (a[going] for a in (s, low, high, last, side, target))
        return result

    def _bracket(self, side: Array, target: Array) -> tuple[Array, Array, Array]:
        """A guess of s and bounds on it, from a table of the tail that one matrix product gives."""
        nodes = np.arange(-12, len(self.weights) + 12) / 2
        points, lower, broad = np.arange(len(side)), side > 0, np.exp(self.log_broad)
        # The mixture is mirrored for upper tails; the nodes are symmetric about its middle.
        shift = np.where(lower, 0.0, -self.means[-1])
        logistics = expit((nodes[:, None] - [self.centre, self.means[-1] - self.centre]) / self.scale)
        parts = np.hstack([ndtr(ROOT_TWO * (nodes[:, None] - self.means)), logistics])
        table = parts @ np.vstack(
            [np.where(lower, self.weights, self.weights[::-1]), broad * lower, broad * ~lower]
        )
        above = (table < np.exp(target)).sum(axis=0, dtype=np.int16)
        cell = above.clip(1, len(nodes) - 1)
        left, right = np.log(np.maximum(table[[cell - 1, cell], points], TINY))
        guess = nodes[cell - 1] + 0.5 * ((target - left) / np.maximum(right - left, 1e-12)).clip(0, 1) + shift
        low, high = nodes[cell - 1] + shift - 1e-6, nodes[cell] + shift + 1e-6
        # Off the table, the logistic's own quantile is a good guess, and bounds follow from its tails.
        outside = np.flatnonzero(above != cell)
        if len(outside):
            before, middle = above[outside] == 0, side[outside] * self.centre
            quantile = middle + self.scale * np.minimum(target - self.log_broad, 0.0)[outside]
            floor = np.minimum(middle + self.scale * (target[outside] - 1), low[outside] - 40)
            low[outside] = np.where(before, floor, low[outside])
            high[outside] = np.where(
                before, high[outside], np.maximum(high[outside], middle) + 40 * self.scale
            )
            guess[outside] = quantile.clip(low[outside], high[outside])
        return guess, low, high

    def _select(self, points: NDArray[np.bool_]) -> "Conditional":
        return Conditional(self.weights[:, points], self.log_broad[points], self.centre, self.scale)

    def _log_tail(self, t: Array, side: Array) -> Array:
        """log F(t) where side is 1, and log (1 - F(t)) where it is -1."""
        gaps = t - self.means[:, None]
        gaps *= ROOT_TWO * side
        tail = np.einsum("mn,mn->n", ndtr(gaps, out=gaps), self.weights)
        return _log_sum(tail, self.log_broad + log_expit(side * (t - self.centre) / self.scale))

    def _logpdf_and_score(self, t: Array) -> tuple[Array, Array]:
        """log p(t) and its derivative."""
        size, terms = (len(self.weights) + 1) // 2, self.weights / np.sqrt(np.pi)
        terms[::2] *= bumps(t, size) ** 2
        terms[1::2] *= bumps(t - 0.5, size - 1) ** 2
        density, log_broad = terms.sum(axis=0), self.log_broad + logistic_logpdf(t, self.centre, self.scale)
        log_density = _log_sum(density, log_broad)
        from_train = 2 * (self.means @ terms - t * density) * np.exp(np.minimum(-log_density, 200))
        return log_density, from_train + np.exp(log_broad - log_density) * logistic_score(
            t, self.centre, self.scale
        )


def _log_sum(value: Array, log_other: Array) -> Array:
    """log(value + exp(log_other)), where rounding may have taken value to 0 or below."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log(np.maximum(value, 0.0)), log_other)
