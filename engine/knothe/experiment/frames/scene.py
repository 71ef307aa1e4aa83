"""What holds still while a run plays: the window on a pair of columns, and the points in it."""

from typing import TypeAlias

import numpy as np

from knothe.core.arrays import Array
from knothe.experiment.frames.frame import Axis, Layer, xy
from knothe.experiment.sources import Dataset, spread

Pair: TypeAlias = tuple[int, int]

SHOWN_POINTS = 500
GRID = (112, 160)  # rows, columns
JITTER = Axis("(spread out to be seen)", -1.3, 1.3)


def window(label: str, values: Array) -> Axis:
    """An axis that holds the bulk of the values, whatever their tails do."""
    low, q1, q3, high = np.quantile(values, [0.003, 0.25, 0.75, 0.997])
    if q3 > q1:
        low, high = max(low, q1 - 4 * (q3 - q1)), min(high, q3 + 4 * (q3 - q1))
    return Axis.around(label, low, high, 0.14)


def _evened(x: Axis, y: Axis) -> tuple[Axis, Axis]:
    """Widen an axis until a ring is about round on the screen, unless that would waste the plot."""
    stretch = (y.high - y.low) / (x.high - x.low) * GRID[1] / GRID[0]
    if 1 <= stretch < 1.6:
        return Axis.around(x.label, x.low, x.high, (stretch - 1) / 2), y
    return x, y


class Scene:
    """A single column gets a made-up second axis, along which its points are spread out."""

    def __init__(self, dataset: Dataset, pair: Pair) -> None:
        self.dataset, self.pair = dataset, list(pair[: dataset.dim])
        self.train = spread(dataset.train, 4000)
        self.held_out = spread(dataset.held_out, SHOWN_POINTS)
        self.x, self.y, *_ = *(window(dataset.columns[k], self.train[:, k]) for k in self.pair), JITTER
        if dataset.true_logpdf:
            self.x, self.y = _evened(self.x, self.y)
        ranks = np.argsort(np.argsort(self.held_out[:, self.pair[-1]]))
        self.shades = (ranks * 256 // len(ranks)).astype(np.uint8)

    def project(self, rows: Array) -> Array:
        if len(self.pair) == 2:
            return rows[:, self.pair]
        return np.column_stack([rows[:, 0], np.random.default_rng(0).uniform(-1, 1, len(rows))])

    def coloured(self, rows: Array) -> Layer:
        """The held-out points, wherever a map has taken them."""
        return xy(self.project(rows), shade=self.shades)

    def lift(self, points: Array) -> Array:
        """Whole rows from points of the plane, with the other columns at their medians."""
        rows = np.empty((len(points), self.dataset.dim), order="F")
        if self.dataset.dim > 2:
            rows[:] = np.median(self.train, axis=0)
        rows[:, self.pair] = points[:, : len(self.pair)]
        return rows

    def lattice(self, rows: int, columns: int) -> Array:
        """Cell centres of the window, shape (rows, columns, 2)."""
        return np.stack(np.meshgrid(self.x.centres(columns), self.y.centres(rows)), axis=-1)

    def reference_axes(self, reach: float, symbol: str = "z") -> tuple[Axis, Axis]:
        names = [f"{symbol}{k + 1}" for k in self.pair] + [JITTER.label]
        return Axis(names[0], -reach, reach), Axis(names[1], -reach, reach)
