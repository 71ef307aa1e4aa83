"""One fit: what is asked for, and the real iterates that came of it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from knothe.core.arrays import Data
from knothe.core.limits import check_count
from knothe.core.model import Model
from knothe.core.training import Step, TrainableModel
from knothe.data import Samples
from knothe.experiment import limits
from knothe.experiment.cache import RUNS
from knothe.experiment.families import FAMILIES
from knothe.experiment.sources import Bounds, Dataset, Source, spread
from knothe.experiment.worker import Heavy
from knothe.maps import BoundedModel

MAX_ITERATES = 400
MAX_KEPT_PARAMETERS = 5_000_000  # over all the iterates of a run
MAX_SHARED_PARAMETERS = 5000  # of one iterate
CURVE_ROWS = 5000  # held-out rows behind each point of the loss curve


@dataclass(frozen=True)
class Plan:
    """All that decides a fit. Equal plans give equal runs."""

    source: Source
    family: str
    settings: tuple[tuple[str, Any], ...]
    bounds: Bounds = ()

    @property
    def values(self) -> dict[str, Any]:
        return dict(self.settings, seed=self.source.seed, bounds=dict(self.bounds))

    def build(self, data: Data) -> TrainableModel:
        family = FAMILIES[self.family]
        if family.takes_bounds or not self.bounds:
            return family.build(data, self.values)
        return BoundedModel(data, dict(self.bounds), lambda rows: family.build(rows, self.values))

    def script(self) -> str:
        """A Python program that repeats the fit. Users' text appears in it only through `repr`."""
        family = FAMILIES[self.family]
        *lines, model = family.script(self.values)
        if self.bounds and not family.takes_bounds:
            lines.append("from knothe.maps import BoundedModel")
            model = f"BoundedModel(data, {dict(self.bounds)!r}, lambda data: {model})"
        lines = [
            *self.source.script(),
            *lines,
            "import pandas as pd",
            "data = pd.DataFrame(train, columns=columns)",
            f"model = {model}",
            "model.train()",
            'print("Held-out loss:", -model.pullback_logpdf(held_out).mean())',
            'model.save("model.knothe")',
        ]
        imports = sorted(line for line in lines if line.startswith(("from ", "import ")))
        imports.sort(key=lambda line: line.startswith("from "))
        return "\n".join([*imports, "", *(line for line in lines if line not in imports), ""])


@dataclass(frozen=True, eq=False)
class Iterate:
    """A model as it stood after `number` steps, with the data to draw it against."""

    dataset: Dataset
    model: Model
    number: int
    loss: float
    held_out_loss: float
    note: str = ""

    @property
    def shared(self) -> bool:
        return self.dataset.shared and self.model.n_parameters <= MAX_SHARED_PARAMETERS


@dataclass(frozen=True, eq=False)
class Run:
    """A fit as far as it has come. A very long one keeps evenly spaced iterates, and its last."""

    plan: Plan | None  # None for a model that was fitted elsewhere
    iterates: tuple[Iterate, ...]
    finished: bool = False
    problem: str = ""  # why it did not converge
    report: str = ""  # what a model that chooses itself has to tell

    @property
    def last(self) -> Iterate:
        return self.iterates[-1]

    @property
    def dataset(self) -> Dataset:
        return self.last.dataset

    @property
    def shared(self) -> bool:
        size = len(self.iterates) * self.last.model.n_parameters
        return self.finished and self.dataset.shared and size <= 20 * MAX_SHARED_PARAMETERS


def _loss(model: Model, rows: Data) -> float:
    return -float(np.mean(model.pullback_logpdf(spread(rows, CURVE_ROWS))))


def _iterate(dataset: Dataset, number: int, step: Step) -> Iterate:
    return Iterate(dataset, step.model, number, step.loss, _loss(step.model, dataset.held_out), step.note)


def _checked_work(plan: Plan, dataset: Dataset) -> int:
    family, rows = FAMILIES[plan.family], len(dataset.train)
    size, cost = family.size(plan.values, dataset.dim), family.cost(plan.values, dataset.dim)
    for name, value in plan.settings:
        if isinstance(value, tuple):
            check_count(f"The number of {name}", len(value), 0, limits.MAX_CHAIN)
    if size > limits.MAX_PARAMETERS:
        raise ValueError(
            f"This model would have {size:,} parameters, and the dashboard fits up to "
            f"{limits.MAX_PARAMETERS:,}. Choose a smaller model, or fewer columns."
        )
    if rows * cost > limits.MAX_WORK:
        raise ValueError(
            f"The dashboard fits a model of this size ({size:,} parameters) to at most "
            f"{limits.MAX_WORK // cost:,} rows, got {rows:,}. Choose a smaller model, or fewer rows."
        )
    return rows * cost


def fitting(plan: Plan, dataset: Dataset | None = None) -> Iterator[Run | Heavy]:
    """The run after each step: a job for a `Worker`. Pass the source's `dataset` if it is at hand."""
    if cached := RUNS.get(plan):
        yield cached
        return
    if plan.source.cells > limits.HEAVY_CELLS:
        yield Heavy()
    dataset = dataset or plan.source.dataset()
    if _checked_work(plan, dataset) > limits.HEAVY_WORK:
        yield Heavy()
    model = plan.build(Samples(dataset.train, dataset.columns, ()))
    deadline, stride, problem = time.monotonic() + limits.MAX_FIT_SECONDS, 1, ""
    kept: list[Iterate] = []
    for number, step in enumerate(model.steps()):
        if len(kept) >= min(MAX_ITERATES, max(8, MAX_KEPT_PARAMETERS // max(step.model.n_parameters, 1))):
            stride *= 2
        kept = [*(each for each in kept if each.number % stride == 0), _iterate(dataset, number, step)]
        problem = step.problem
        yield Run(plan, tuple(kept))
        if time.monotonic() > deadline:
            problem = (
                f"Stopped after {limits.MAX_FIT_SECONDS} seconds. The exported script has no such limit."
            )
            break
    run = Run(plan, tuple(kept), True, problem, str(getattr(model, "report", "")))
    if run.shared:
        RUNS.put(plan, run)
    yield run


def showing(model: Model, dataset: Dataset) -> Iterator[Run]:
    """A run of one iterate, for a model that was fitted elsewhere."""
    iterate = Iterate(dataset, model, 0, _loss(model, dataset.train), _loss(model, dataset.held_out))
    yield Run(None, (iterate,), True, report=str(getattr(model, "report", "")))
