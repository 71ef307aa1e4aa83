"""A sweep fits one family at many sizes, to show held-out loss against the number of parameters."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import param

from knothe.experiment import limits
from knothe.experiment.cursor import offer
from knothe.experiment.experiment import Experiment
from knothe.experiment.families import FAMILIES
from knothe.experiment.frames.frame import Axis, Frame, Layer, xy
from knothe.experiment.run import Plan, Run, fitting
from knothe.experiment.worker import Failure, Heavy, Worker

Settings = tuple[tuple[str, int], ...]


@dataclass(frozen=True, eq=False)
class Grid:
    """The first setting runs along a line, and each value of a second has a line of its own."""

    label: str
    family: str
    values: Mapping[str, tuple[int, ...]]
    most_parameters: int  # beyond this one fit would take longer than all the others together

    @property
    def cells(self) -> list[Settings]:
        every = [tuple(zip(self.values, cell, strict=True)) for cell in product(*self.values.values())]
        # A rank above the basis size adds nothing.
        return [cell for cell in every if all(cell[0][1] <= value for _, value in cell[1:])]


GRIDS = {
    "order": Grid("Order of a map", "map", {"order": tuple(range(1, 11))}, 1400),
    "rank": Grid(
        "Rank and basis size of a TT",
        "tt",
        {"rank": (1, 2, 3, 4, 6, 8, 12), "basis_size": (7, 16, 36)},
        20_000,
    ),
}
LINES = ("first", "second", "third")


@dataclass(frozen=True)
class Point:
    settings: Settings
    n_parameters: int
    loss: float
    held_out_loss: float

    @property
    def label(self) -> str:
        return ", ".join(f"{name.partition('_')[0]} {value}" for name, value in self.settings).capitalize()


@dataclass(frozen=True, eq=False)
class Results:
    """A sweep as far as it has come."""

    grid: Grid
    sizes: tuple[int, ...]  # about how many parameters each planned fit has
    entropy: float | None
    points: tuple[Point, ...] = ()
    finished: bool = False

    @property
    def best(self) -> Point:
        return min(self.points, key=lambda point: np.nan_to_num(point.held_out_loss, nan=np.inf))


def _with(plan: Plan, cell: Settings) -> Plan:
    return replace(plan, settings=tuple((dict(plan.settings) | dict(cell)).items()))


def sweeping(plan: Plan, grid: Grid) -> Iterator[Results | Heavy]:
    """A job for a `Worker`: the smallest fit first, and all of them within the time allowed for one."""
    if plan.source.cells > limits.HEAVY_CELLS:
        yield Heavy()
    dataset, deadline = plan.source.dataset(), time.monotonic() + limits.MAX_FIT_SECONDS
    sizes = {cell: FAMILIES[plan.family].size(_with(plan, cell).values, dataset.dim) for cell in grid.cells}
    most = max(grid.most_parameters, min(sizes.values()))
    cells = sorted((cell for cell in sizes if sizes[cell] <= most), key=sizes.__getitem__)
    results = Results(grid, tuple(sizes[cell] for cell in cells), dataset.entropy)
    for cell in cells:
        try:
            for run in fitting(_with(plan, cell), dataset):
                if time.monotonic() > deadline:
                    break
                if isinstance(run, Run) and run.finished:
                    point = Point(cell, run.last.model.n_parameters, run.last.loss, run.last.held_out_loss)
                    results = replace(results, points=(*results.points, point))
                yield results if isinstance(run, Run) else run
        except ValueError:  # too large for these rows or for the limits, and so are the rest
            if not results.points:
                raise
            break
        if time.monotonic() > deadline:
            break
    yield replace(results, finished=True)


class Sweep(param.Parameterized):
    """Sweeps the experiment's family on its data, with its other settings. Opening a result sets it."""

    over: Any = param.Selector(
        objects={grid.label: key for key, grid in GRIDS.items()}, label="Sweep", doc="What is varied."
    )
    opened: Any = param.Selector(objects={"Choose…": ()}, label="Open", doc="Show one of the results.")
    results: Any = param.ClassSelector(class_=Results)

    def __init__(self, experiment: Experiment, **settings: Any) -> None:
        super().__init__(**settings)
        self.experiment, self.error = experiment, ""
        self._worker: Worker[Results] = Worker()
        self._asked: Plan | None = None
        self._follow_family()
        experiment.param.watch(self._follow_family, "family")

    @property
    def plan(self) -> Plan:
        """The first fit of the sweep. It stays the same whichever result is open."""
        grid = GRIDS[self.over]
        values = ((name, getattr(self.experiment, name)) for name in FAMILIES[grid.family].settings)
        settings = tuple((name, tuple(v) if isinstance(v, list) else v) for name, v in values)
        return _with(replace(self.experiment.plan, family=grid.family, settings=settings), grid.cells[0])

    def poll(self) -> bool:
        """Start again if the settings have changed, publish what is new, and say whether more is to come."""
        try:
            plan = self.plan
        except (ValueError, TypeError):  # the experiment says what is wrong
            self.stop()
            return False
        if plan != self._asked:
            self._asked, self.error = plan, ""
            self._worker.start(sweeping(plan, GRIDS[self.over]))
        taken = self._worker.take()
        if isinstance(taken, Failure):
            self.error = taken.message
        elif taken and taken.points and taken is not self.results:
            points = sorted(taken.points, key=lambda point: point.settings)
            offer(self, "opened", {"Choose…": ()} | {point.label: point.settings for point in points}, ())
            self.results = taken
        self.opened = next(filter(self._is_open, self.param.opened.objects), ())
        return self._worker.busy

    def stop(self) -> None:
        if self._worker.busy:
            self._asked = None
        self._worker.cancel()

    def open_nearest(self, x: float, y: float) -> None:
        """Open the result that `sweep_frame` draws nearest to this place, if any is close."""
        if self.results:
            across, up, places = _placed(self.results)
            distances = np.hypot(*((places - (x, y)) / (across.high - across.low, up.high - up.low)).T)
            if distances.min() < 0.08:
                self.opened = self.results.points[distances.argmin()].settings

    def _is_open(self, cell: Settings) -> bool:
        same_family = bool(cell) and self.experiment.family == self.results.grid.family
        return same_family and all(getattr(self.experiment, name) == value for name, value in cell)

    @param.depends("opened", watch=True)
    def _open(self) -> None:
        if self.opened and not self._is_open(self.opened):
            self.experiment.param.update(dict(self.opened), family=self.results.grid.family)

    @param.depends("over", watch=True)
    def _set_family(self) -> None:
        if self.experiment.family in (grid.family for grid in GRIDS.values()):
            self.experiment.family = GRIDS[self.over].family

    def _follow_family(self, *_: Any) -> None:
        self.over = next((key for key, g in GRIDS.items() if g.family == self.experiment.family), self.over)


def _placed(results: Results) -> tuple[Axis, Axis, np.ndarray]:
    """The axes and each point on them. Across, the number of parameters doubles from cell to cell."""
    sizes, train, held_out = np.array([(p.n_parameters, p.loss, p.held_out_loss) for p in results.points]).T
    doublings = np.log2([*results.sizes, *sizes])
    first, last = int(np.floor(doublings.min())), int(np.ceil(doublings.max()))
    names = tuple(f"{2**power:,}" for power in range(first, last + 1))
    losses = np.array([*held_out, *(train if _shows_train(results) else []), results.entropy or train[0]])
    low, top = losses[np.isfinite(losses)].min(), train.max()
    # A held-out loss that blows up is pinned to the top edge.
    y = Axis.around("loss, −log p", low, max(top, losses[losses <= top + max(top - low, 0.5)].max()), 0.1)
    heights = np.fmin(held_out, y.high - 0.03 * (y.high - y.low))
    x = Axis("parameters", 0.25, len(names) - 0.25, ticks=names)
    return x, y, np.column_stack([np.log2(sizes) - first + 0.5, heights])


def _shows_train(results: Results) -> bool:
    return len(results.grid.values) == 1


def sweep_frame(results: Results, opened: Settings = ()) -> Frame:
    """A numbered dot for each fit, with a ring around the `opened` one."""
    (x, y, places), points, (along, *others) = _placed(results), results.points, results.grid.values
    numbers = np.array([point.settings[0][1] for point in points])
    layers: dict[str, Layer] = {"numbers": xy(places, number=numbers)}
    labels = {}
    for name, rest in zip(LINES, dict.fromkeys(cell[1:] for cell in results.grid.cells), strict=False):
        if chosen := [k for k, point in enumerate(points) if point.settings[1:] == rest]:
            # The line goes on past the top edge, or the dots pinned there would look like a plateau.
            heights = np.fmin([points[k].held_out_loss for k in chosen], y.high + 10 * (y.high - y.low))
            layers |= {name: {"x": places[chosen, 0], "y": heights}, f"{name} dots": xy(places[chosen])}
            labels[name] = f"{others[0].replace('_', ' ')} {rest[0][1]}" if rest else "held out"
    if _shows_train(results):
        layers["train"] = {"x": places[:, 0], "y": np.array([point.loss for point in points])}
    else:
        y = replace(y, label=f"held-out {y.label}")
    if results.entropy is not None:
        layers["entropy"] = xy([(x.low, results.entropy), (x.high, results.entropy)])
    layers["opened"] = xy(places[[point.settings == opened for point in points]])
    sentences = [f"Each dot is a fit, numbered by its {along}. Click one to open it."]
    if not results.finished:
        sentences.append(f"Fitting {min(len(points) + 1, len(results.sizes))} of {len(results.sizes)}…")
    else:
        sentences.append(f"Lowest: {results.best.label.lower()}.")
        if missing := len(results.grid.cells) - len(points):
            sentences.append(f"Left out as too large: {missing}.")
    if any(not point.held_out_loss < y.high for point in points):
        sentences.append("Dots at the top edge are off the scale.")
    return Frame(x, y, layers, " ".join(sentences), labels)
