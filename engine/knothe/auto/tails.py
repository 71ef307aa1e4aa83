"""Two stages that give any model thin power-law tails: no sample runs away, and no one point costs much.

The fence comes first and stretches whatever lies outside the data by a fourth power, so its inverse hauls
stray samples back. The guard comes last and takes a logarithm of whatever lies far out in the reference.
Between them the density falls off as a power, and a point a million deviations out costs about 70 nats.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, check_count
from knothe.core.stage import Stage
from knothe.tt.rosenblatt import Rosenblatt

FARTHEST = 1e15  # in fence widths; past it the fence is a straight line, which cannot overflow


@dataclass(frozen=True, eq=False)
class Fence(Stage):
    """The identity from `low` to `high`."""

    low: Array
    high: Array

    kind = "auto.fence"
    name = "fence"
    formula = "u = x within the data; at a distance s outside, w ((1 + s / w)⁴ − 1) / 4 outside"

    def __post_init__(self) -> None:
        if not (
            self.low.ndim == 1
            and self.low.shape == self.high.shape
            and np.all(np.isfinite(self._width) & (self._width > 0))
        ):
            raise ValueError("A fence needs finite ends with low < high for each column.")

    @property
    def dim(self) -> int:
        return len(self.low)

    @property
    def _width(self) -> Array:
        return (self.high - self.low) / 4

    @property
    def near_range(self) -> Array:
        """Shape (2, d): the data's range, and as much more as the fence leaves nearly as it is."""
        return np.array([self.low - self._width / 10, self.high + self._width / 10])

    def forward(self, x: Array) -> tuple[Array, Array]:
        inside = x.clip(self.low, self.high)
        distance = np.abs(x - inside) / self._width
        if not distance.any():
            return x, np.zeros_like(x)
        near = np.minimum(distance, FARTHEST)
        stretched = near * (1 + near * (1.5 + near * (1 + near / 4))) + (distance - near) * (1 + near) ** 3
        return inside + np.copysign(stretched * self._width, x - inside), 3 * np.log1p(near)

    def inverse(self, z: Array) -> Array:
        inside = z.clip(self.low, self.high)
        stretched = np.abs(z - inside) / self._width
        near = np.minimum(np.sqrt(np.sqrt(1 + 4 * stretched)) - 1, FARTHEST)
        beyond = np.where(near < FARTHEST, 0, stretched / FARTHEST**3 - FARTHEST / 4)
        return inside + np.copysign((near + beyond) * self._width, z - inside)

    def pull_score(self, x: Array, score: Array) -> Array:
        outside = x - x.clip(self.low, self.high)
        return score * np.exp(self.forward(x)[1]) + 3 * np.sign(outside) / (self._width + np.abs(outside))

    def internals(self) -> dict[str, Array]:
        return {"low": self.low, "high": self.high}


@dataclass(frozen=True)
class TailGuard(Stage):
    """The identity up to `start` deviations. Four leave out 6 values in 100,000."""

    columns: int
    start: float

    kind = "auto.tail_guard"
    name = "tail guard"
    formula = "z = u for |u| ≤ a; beyond, z² = a² + 2 log(1 + a (|u| − a))"

    def __post_init__(self) -> None:
        check_count("The number of columns", self.columns, 1, MAX_COLUMNS)
        if not 1 <= self.start <= 100:
            raise ValueError(f"A tail guard must start between 1 and 100, got {self.start}.")

    @property
    def dim(self) -> int:
        return self.columns

    def forward(self, x: Array) -> tuple[Array, Array]:
        z, log_slopes, far = x.copy(order="K"), np.zeros_like(x), np.abs(x) > self.start
        growth = np.log1p((np.abs(x[far]) - self.start) * self.start)
        size = np.sqrt(self.start**2 + 2 * growth)
        z[far], log_slopes[far] = np.copysign(size, x[far]), np.log(self.start / size) - growth
        return z, log_slopes

    def inverse(self, z: Array) -> Array:
        x, far = z.copy(order="K"), np.abs(z) > self.start
        growth = np.minimum((z[far] ** 2 - self.start**2) / 2, 300)
        x[far] = np.copysign(self.start + np.expm1(growth) / self.start, z[far])
        return x

    def pull_score(self, x: Array, score: Array) -> Array:
        z, log_slopes = self.forward(x)
        pulled, far = score.copy(), np.abs(x) > self.start
        pulled[far] = np.exp(log_slopes[far]) * (score[far] - 1 / z[far] - z[far])
        return pulled


def guard_after(stages: Sequence[Stage]) -> TailGuard:
    """A tensor train has power-law tails of its own, so after one the guard starts where no sample goes."""
    heavy = any(isinstance(stage, Rosenblatt) for stage in stages)
    return TailGuard(stages[0].dim, 8.0 if heavy else 4.0)
