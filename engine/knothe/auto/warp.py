"""A warp of each column that takes out skew and heavy tails: Johnson's S_U family."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from knothe.core.arrays import Array
from knothe.core.stage import Stage

QUANTILES = 400
LEAST_GAIN = 4.0  # nats over all rows, for two parameters


@dataclass(frozen=True, eq=False)
class ColumnWarp(Stage):
    """asinh((x - centre) / scale) between `low` and `high`, and linear beyond, so samples cannot explode."""

    centre: Array
    scale: Array
    low: Array
    high: Array

    kind = "auto.warp"
    name = "warp of each column"
    formula = "u = asinh((x − centre) / scale), continued linearly past the data"

    def __post_init__(self) -> None:
        arrays = np.array([self.centre, self.scale, self.low, self.high], dtype=float)
        if not (
            arrays.ndim == 2
            and np.isfinite(arrays).all()
            and np.all(self.scale > 0)
            and np.all(self.low <= self.high)
        ):
            raise ValueError("A warp needs a centre, a positive scale and an ordered range for each column.")

    @classmethod
    def of(cls, rows: Array) -> "ColumnWarp":
        """A column that gains nothing gets an empty range, which leaves it linear."""
        centre, scale, gain = np.array([_best_warp(column) for column in rows.T]).T
        warped = gain * len(rows) > LEAST_GAIN
        middle = np.median(rows, axis=0)
        low, high = (np.where(warped, end, middle) for end in (rows.min(axis=0), rows.max(axis=0)))
        return cls(np.where(warped, centre, middle), scale, low, high)

    @property
    def dim(self) -> int:
        return len(self.centre)

    @property
    def n_parameters(self) -> int:
        return 2 * int(np.count_nonzero(self.low < self.high))

    def forward(self, x: Array) -> tuple[Array, Array]:
        inside = x.clip(self.low, self.high)
        run = np.hypot(inside - self.centre, self.scale)
        return self._bend(inside) + (x - inside) / run, -np.log(run)

    def inverse(self, z: Array) -> Array:
        inside = z.clip(self._bend(self.low), self._bend(self.high))
        return self.centre + self.scale * (np.sinh(inside) + (z - inside) * np.cosh(inside))

    def pull_score(self, x: Array, score: Array) -> Array:
        inside = x.clip(self.low, self.high)
        run = np.hypot(inside - self.centre, self.scale)
        return (score - (inside == x) * (x - self.centre) / run) / run

    def internals(self) -> dict[str, Array]:
        return {"centre": self.centre, "scale": self.scale}

    def _bend(self, x: Array) -> Array:
        return np.arcsinh((x - self.centre) / self.scale)


def _best_warp(column: Array) -> tuple[float, float, float]:
    """Centre, scale and the gain a row over no warp, by likelihood on ever finer grids."""
    count = min(len(column), QUANTILES)
    ordered = np.sort(column)[((np.arange(count) + 0.5) * len(column) / count).astype(int)]
    middle = ordered[count // 2]
    unit = (ordered[-1 - count // 20] - ordered[count // 20]) / (2 * ndtri(0.95)) or column.std()
    values = (ordered - middle) / unit
    best, reach, grid = np.array([0.0, -0.5]), np.array([3.0, 3.5]), np.linspace(-1, 1, 7)
    for _ in range(4):
        shifts, logs = (axis.reshape(-1, 1) for axis in np.meshgrid(*(best[:, None] + reach[:, None] * grid)))
        logs = np.maximum(logs, -5)
        scaled = (values - np.sinh(shifts)) / np.exp(logs)
        variances = np.arcsinh(scaled).var(axis=1) + 1e-300
        losses = 0.5 * np.log(variances) + logs[:, 0] + 0.5 * np.log(1 + scaled * scaled).mean(axis=1)
        winner = int(np.argmin(losses))
        best, reach = np.append(shifts[winner], logs[winner]), reach / 2.5
    gain = 0.5 * np.log(values.var() + 1e-300) - losses[winner]
    return middle + unit * np.sinh(best[0]), unit * np.exp(best[1]), gain
