"""Where an experiment's rows come from. Each source can also write the Python that gets them."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TypeAlias

import numpy as np

from knothe.core.arrays import Array, Data, as_floats, column_names, query_rows, training_rows
from knothe.core.limits import check_count
from knothe.core.model import Model
from knothe.core.splits import split_rows
from knothe.data import TARGETS, Samples, Table, read_table
from knothe.experiment.drawing import drawn_target
from knothe.experiment.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS

Bounds: TypeAlias = tuple[tuple[str, tuple[float | None, float | None]], ...]

SHARES = (0.8, 0.2)
FRESH_ROWS = 1000
FRESH_SEED = 2**32  # added to the seed, so that held-out rows stay put when the sample count changes
MAX_SHARED_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to fit, and rows that no training, stopping or choosing ever sees."""

    train: Array
    held_out: Array
    columns: tuple[str, ...]
    true_logpdf: Callable[[Array], Array] | None = None
    notes: tuple[str, ...] = ()
    shared: bool = False  # whether results may be cached for other visitors
    unseen: bool = True  # False beside a model fitted elsewhere, which may have seen `held_out`

    @property
    def dim(self) -> int:
        return len(self.columns)

    @cached_property
    def entropy(self) -> float | None:
        """The true density's loss on the held-out rows."""
        return None if self.true_logpdf is None else -float(np.mean(self.true_logpdf(self.held_out)))


def spread(rows: Array, most: int) -> Array:
    """At most `most` rows, taken evenly from first to last."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def dataset_of(model: Model, held_out: Data | None = None) -> Dataset:
    """The rows to draw beside a model that was fitted elsewhere."""
    unseen = None if held_out is None else query_rows(held_out, model.columns, "held_out")
    notes: tuple[str, ...] = ()
    try:
        train = model.train_data  # type: ignore[attr-defined]
    except (AttributeError, ValueError):  # a model from a file holds no rows
        train = model.sample(2000, 0) if unseen is None else unseen
        notes = ("It holds no data, so the points are its own samples.",) * (unseen is None)
    return Dataset(
        train, train if unseen is None else unseen, model.columns, notes=notes, unseen=unseen is not None
    )


def _check_size(rows: int, dim: int) -> None:
    check_count("The number of columns in the dashboard", dim, 1, MAX_COLUMNS)
    check_count(f"With {dim} columns, the number of rows", rows, 10, min(MAX_ROWS, MAX_CELLS // dim))


def _split(rows: Array, seed: int) -> tuple[Array, Array]:
    train, held_out = split_rows(rows, SHARES, seed)
    return rows[train], rows[held_out]


def _split_script(seed: int) -> list[str]:
    return [
        "from knothe.core.splits import split_rows",
        f"train, held_out = (rows[part] for part in split_rows(rows, {SHARES}, seed={seed}))",
    ]


@dataclass(frozen=True)
class Sampled:
    """A built-in target, or else a drawing."""

    name: str | None
    n_samples: int
    dim: int
    seed: int
    drawing: str = ""

    @property
    def cells(self) -> int:
        return self.n_samples * self.dim

    def dataset(self) -> Dataset:
        target = TARGETS[self.name] if self.name else drawn_target(self.drawing)
        _check_size(self.n_samples, self.dim)
        rows = target.sample(self.n_samples, self.seed, self.dim)
        if target.logpdf is None:
            train, held_out = _split(rows, self.seed)
        else:
            train, held_out = rows, target.sample(FRESH_ROWS, FRESH_SEED + self.seed, self.dim)
        notes = tuple(filter(None, (target.description, target.credit)))
        shared = bool(self.name) and rows.size <= MAX_SHARED_CELLS
        return Dataset(train, held_out, target.columns(self.dim), target.logpdf, notes, shared)

    def script(self) -> list[str]:
        if self.name:
            lines = ["from knothe.data import TARGETS", f"target = TARGETS[{self.name!r}]"]
        else:
            lines = ["from knothe.experiment import drawn_target", f"target = drawn_target({self.drawing!r})"]
        lines.append(f"columns = target.columns({self.dim})")
        sampled = f"target.sample({self.n_samples}, seed={self.seed}, dim={self.dim})"
        if self.name and TARGETS[self.name].logpdf is None:
            return [*lines, f"rows = {sampled}", *_split_script(self.seed)]
        fresh = f"target.sample({FRESH_ROWS}, seed={FRESH_SEED + self.seed}, dim={self.dim})"
        return [*lines, f"train = {sampled}", f"held_out = {fresh}"]


def as_table(data: Data, name: str | None = None, decimal: str | None = None) -> Table:
    """From a path or a file's bytes. Arrays and DataFrames pass as files, to lose the same columns."""
    if isinstance(data, str | bytes | PathLike):
        return read_table(data, name, decimal=decimal)
    if names := column_names(data):
        import pandas as pd

        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(np.asarray(data))
        frame = frame.set_axis(names, axis=1)
        mixed = {name: "string" for name, kind in frame.dtypes.items() if kind == np.dtype(object)}
        return read_table(frame.astype(mixed).to_parquet(index=False), "data.parquet")
    np.save(buffer := io.BytesIO(), as_floats(data, "The data"))
    return read_table(buffer.getvalue(), "data.npy")


@dataclass(frozen=True)
class Own:
    """Chosen columns of a user's table."""

    table: Table
    columns: tuple[str, ...]
    seed: int
    decimal: str | None = None  # as the table was read

    @property
    def cells(self) -> int:
        return self.table.rows * len(self.columns)

    def dataset(self) -> Dataset:
        if not self.columns:
            raise ValueError("Choose at least one column.")
        _check_size(self.table.rows, len(self.columns))
        samples: Samples = self.table.select(self.columns)
        rows, columns = training_rows(samples, "The data")
        return Dataset(*_split(rows, self.seed), columns, notes=tuple(samples.notes))

    def script(self) -> list[str]:
        decimal = f", decimal={self.decimal!r}" if self.decimal else ""
        return [
            "from knothe import read_samples",
            f"columns = {self.columns!r}",
            f"rows = read_samples({self.table.name!r}, columns{decimal}).values",
            *_split_script(self.seed),
        ]


Source: TypeAlias = Sampled | Own
