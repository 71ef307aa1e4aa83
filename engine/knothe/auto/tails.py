"""A last stage that gives the model thin power-law tails, so that no one point can cost it much."""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, check_count
from knothe.core.stage import Stage


@dataclass(frozen=True)
class TailGuard(Stage):
    """The identity up to `start` deviations. Beyond, a survival function that falls as |u|^-power.

    By default that concerns 6 values in 100,000, and a point a million deviations out costs 70 nats.
    """

    columns: int
    start: float = 4.0
    power: float = 4.0

    kind = "auto.tail_guard"
    name = "tail guard"
    formula = "z = u for |u| ≤ a; beyond, z² = a² + 2ν log(1 + a (|u| − a) / ν)"

    def __post_init__(self) -> None:
        check_count("The number of columns", self.columns, 1, MAX_COLUMNS)
        if not (1 <= self.start <= 100 and 1 <= self.power <= 100):
            raise ValueError(f"A tail guard needs a start and a power from 1 to 100, got {self}.")

    @property
    def dim(self) -> int:
        return self.columns

    def forward(self, x: Array) -> tuple[Array, Array]:
        z, log_slopes, far = x.copy(order="K"), np.zeros_like(x), np.abs(x) > self.start
        growth = np.log1p((np.abs(x[far]) - self.start) * self.start / self.power)
        size = np.sqrt(self.start**2 + 2 * self.power * growth)
        z[far], log_slopes[far] = np.copysign(size, x[far]), np.log(self.start / size) - growth
        return z, log_slopes

    def inverse(self, z: Array) -> Array:
        x, far = z.copy(order="K"), np.abs(z) > self.start
        growth = np.minimum((z[far] ** 2 - self.start**2) / (2 * self.power), 200)
        x[far] = np.copysign(self.start + self.power / self.start * np.expm1(growth), z[far])
        return x

    def pull_score(self, x: Array, score: Array) -> Array:
        z, log_slopes = self.forward(x)
        slopes, pulled, far = np.exp(log_slopes), score.copy(), np.abs(x) > self.start
        pulled[far] = slopes[far] * (score[far] - 1 / z[far] - z[far] / self.power)
        return pulled
