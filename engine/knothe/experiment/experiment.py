"""Settings, and the fit that follows them."""

import copy
from collections.abc import Iterator
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import param

from knothe.core.arrays import Data, column_indices
from knothe.core.model import Model
from knothe.data import TARGETS, Samples, Table
from knothe.experiment import drawing, limits
from knothe.experiment.cache import RUNS
from knothe.experiment.families import FAMILIES
from knothe.experiment.run import Plan, Run, fitting, showing
from knothe.experiment.sources import Dataset, Own, Sampled, Source, as_table, dataset_of
from knothe.experiment.worker import Failure, Heavy, Worker

STREAM_AFTER = 0.3  # seconds; a quicker fit shows only its end, so the picture never flickers
STREAM_EVERY = 0.15  # drawing more often would only slow the fit down

FamilySettings: Any = param.parameterized_class(
    "FamilySettings", {name: kind for family in FAMILIES.values() for name, kind in family.settings.items()}
)


class Experiment(FamilySettings):
    """A target and a model. Changing any setting cancels the fit in hand and starts the next.

    Fits run in the background. `poll` and `wait` publish them as `run`, in the caller's thread.

    >>> experiment = Experiment(target="ring", order=2)
    >>> experiment.order = 3
    >>> experiment.model.n_parameters
    14
    """

    target: Any = param.Selector(
        objects={
            **{each.label: name for name, each in TARGETS.items()},
            "Draw one…": "draw",
            "Your data": "data",
        },
        label="Data",
        doc="The distribution to learn: a built-in one, one that you draw, or your own file.",
    )
    n_samples = param.Integer(
        2000,
        bounds=(20, 1_000_000),
        label="Samples",
        doc="How many rows are drawn for the model to learn from.",
    )
    dim = param.Integer(
        5, bounds=(2, limits.MAX_COLUMNS), label="Dimensions", doc="How many columns are drawn."
    )
    drawing = param.String(drawing.WAVE, regex=drawing.PATTERN, label="Drawing", doc="Drag to draw a shape.")
    seed = param.Integer(0, bounds=(0, 10**6), label="Seed", doc="Decides the samples and the held-out rows.")
    family: Any = param.Selector(
        objects={family.label: name for name, family in FAMILIES.items()},
        label="Model",
        doc=" ".join(f"{family.label}: {family.description}." for family in FAMILIES.values()),
    )

    table = param.ClassSelector(class_=Table, doc='The table behind the target "data". See `load`.')
    columns = param.List(item_type=str, doc="The columns of that table to fit, in order.")
    decimal: Any = param.Selector(
        objects={"Choose…": None, "Point": ".", "Comma": ","},
        label="Decimal mark",
        doc="Settles whether 1,234 in the loaded file is about one, or over a thousand.",
    )
    bounds = param.Dict({}, doc="Column name to (lower, upper), with None for no bound.")

    run = param.ClassSelector(class_=Run, doc="The latest good fit. It stays when a later one fails.")
    error = param.String(doc="Why the present settings have no fit.")
    stirred = param.Event(doc="Fires when work starts that no setting announces, so that watchers poll.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._fitter: Worker[Run] = Worker()
        self._reader: Worker[_Read] = Worker()
        self._given: tuple[Model, Dataset] | None = None
        self._file: tuple[Data, str | None] | None = None  # kept only while it may have to be read again
        self._asked: object = None  # what the fitter was last given
        self._due, self._suggested_for = 0.0, self.n_columns
        self.param.update({name: v for name, v in self.suggested().items() if name not in settings})
        settings_names = [name for name in self.param if name not in ("name", "run", "error", "stirred")]
        self.param.watch(self._changed, settings_names, onlychanged=False)
        self.param.watch(self._read_again, "decimal")

    @property
    def n_columns(self) -> int:
        if self.target in TARGETS:
            return self.dim if TARGETS[self.target].any_dim else TARGETS[self.target].dim
        return len(self.columns) if self.target == "data" and self.table else 2

    @property
    def ambiguous(self) -> bool:
        """Whether `decimal` decides how the loaded file is read."""
        return self._file is not None and self.target == "data"

    def suggested(self) -> dict[str, Any]:
        """Settings that take the place of the defaults in this many dimensions."""
        return {name: v for family in FAMILIES.values() for name, v in family.suggest(self.n_columns).items()}

    @property
    def plan(self) -> Plan:
        """The present settings, frozen."""
        values = ((name, getattr(self, name)) for name in FAMILIES[self.family].settings)
        settings = tuple((name, tuple(v) if isinstance(v, list) else v) for name, v in values)
        source, bounds = self._source(), {}
        if isinstance(source, Own):
            column_indices(list(self.bounds), [column.name for column in source.table.columns])
            bounds = {name: _interval(*self.bounds[name]) for name in self.columns if name in self.bounds}
        return Plan(source, self.family, settings, tuple(bounds.items()))

    @property
    def model(self) -> Model:
        """The model of the present settings, once it is fitted. Assign one to have it shown."""
        return copy.copy(self.wait().last.model)  # the run may be shared with other visitors

    @model.setter
    def model(self, model: Model) -> None:
        self.show(model)

    def load(self, data: Data | bytes | str | PathLike[str], name: str | None = None) -> None:
        """Read a file, its bytes, an array or a DataFrame in the background, and fit it automatically."""
        self._reader.start(_reading(data, name))
        self.stirred = True

    def use(self, table: Table, **settings: Any) -> None:
        """Fit a table's numeric columns with the automatic model, unless `settings` say otherwise."""
        self._file = None
        columns = [column.name for column in table.columns if column.default or column.ambiguous]
        self.param.update(
            {"columns": columns, "bounds": {}, "family": "auto", "decimal": None} | settings,
            target="data",
            table=table,
        )

    def show(self, model: Model, held_out: Data | None = None) -> None:
        """Draw a model that was fitted elsewhere, until a setting changes. `held_out` lets it be judged."""
        if not isinstance(model, Model):
            raise ValueError(f"model must be a Knothe model, got {type(model).__name__}.")
        dataset = dataset_of(model, held_out)
        self.use(as_table(Samples(dataset.train, model.columns)), columns=list(model.columns))
        self._given = copy.copy(model), dataset  # later training must not change the picture
        self._start()
        self.stirred = True

    def poll(self) -> bool:
        """Publish what the background has finished, and say whether more is to come."""
        read = self._reader.take()
        if isinstance(read, _Read):
            self.use(read.table, decimal=read.decimal)
            if read.decimal or any(column.ambiguous for column in read.table.columns):
                self._file = read.file
            self.stirred = True
        if self._asked is None:
            self._start()
        if isinstance(read, Failure):
            self.error = read.message
        if self._fitter.wait(0) or self._fitter.seconds > self._due:
            result = self._fitter.take()
            if isinstance(result, Failure):
                self.error = result.message
            elif result:
                self.run, self._due = result, self._fitter.seconds + STREAM_EVERY
        return self._fitter.busy or self._reader.busy

    def wait(self, timeout: float | None = None) -> Run:
        """The finished run of the present settings. Raises ValueError if they cannot be fitted."""
        while self.poll():
            if not (self._reader.wait(timeout) and self._fitter.wait(timeout)):
                raise TimeoutError(f"The fit did not end within {timeout} seconds.")
        if self.error or self.run is None:
            raise ValueError(self.error)
        return self.run

    def stop(self) -> None:
        """Cancel what is under way. The next `poll` starts an unfinished fit again."""
        if self._fitter.busy:
            self._asked = None
        self._fitter.cancel()
        self._reader.cancel()

    def _source(self) -> Source:
        if self.target == "data":
            if self.table is None:
                raise ValueError("Upload a file of samples, one in each row, to fit your own data.")
            return Own(self.table, tuple(self.columns), self.seed, self.decimal)
        if self.target == "draw":
            return Sampled(None, self.n_samples, 2, self.seed, self.drawing)
        return Sampled(self.target, self.n_samples, self.n_columns, self.seed)

    def _changed(self, *events: param.parameterized.Event) -> None:
        self._given = None
        if self.n_columns != self._suggested_for:
            self._suggested_for, chosen = self.n_columns, {event.name for event in events}
            self.param.update({name: v for name, v in self.suggested().items() if name not in chosen})
        # The first fit waits for the first poll, so that settings can be made one by one.
        if self._asked is not None:
            self._start()

    def _read_again(self, _: param.parameterized.Event) -> None:
        if self._file:
            self._reader.start(_reading(*self._file, self.decimal))

    def _start(self) -> None:
        try:
            wanted = self._given or self.plan
        except (ValueError, TypeError) as error:
            self._fitter.cancel()
            self._asked, self.error = error, str(error)
            return
        if wanted == self._asked:
            return
        self._asked, self._due, self.error = wanted, STREAM_AFTER, ""
        if not isinstance(wanted, Plan):
            self._fitter.start(showing(*wanted))
        elif cached := RUNS.get(wanted):
            self._fitter.cancel()
            self.run = cached
        else:
            same_rows = self.run and self.run.plan and self.run.plan.source == wanted.source
            self._fitter.start(fitting(wanted, self.run.dataset if self.run and same_rows else None))


def _interval(lower: float | None, upper: float | None) -> tuple[float | None, float | None]:
    """Plain floats, with None for an infinite end: these go into the exported script."""
    low, high = (None if end is None or np.isinf(end) else float(end) for end in (lower, upper))
    return low, high


class _Read(NamedTuple):
    table: Table
    file: tuple[Data, str | None]
    decimal: str | None


def _reading(data: Data, name: str | None, decimal: str | None = None) -> Iterator[_Read | Heavy]:
    if isinstance(data, bytes) and len(data) > limits.HEAVY_BYTES:
        yield Heavy()
    yield _Read(as_table(data, name, decimal), (data, name), decimal)
