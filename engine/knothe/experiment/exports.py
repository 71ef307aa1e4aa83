"""What a visitor takes away."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from knothe.core.archive import archive_bytes
from knothe.core.arrays import column_indices, extrapolation
from knothe.core.limits import check_count
from knothe.core.model import ColumnOrderError, Model
from knothe.data import samples_to_csv
from knothe.experiment.limits import MAX_DOWNLOAD_CELLS
from knothe.experiment.run import Plan
from knothe.experiment.sources import Dataset


class File(NamedTuple):
    name: str
    content: bytes


def model_file(model: Model) -> File:
    return File("model.knothe", archive_bytes(model))


def samples_file(model: Model, count: int, given: tuple[tuple[str, float], ...] = (), seed: int = 0) -> File:
    """New samples as CSV, with the columns of `given` held at their values."""
    check_count(f"With {model.dim} columns, the number of samples", count, 1, MAX_DOWNLOAD_CELLS // model.dim)
    fixed = dict(given)
    try:
        rows = model.conditional_sample(count, list(fixed), list(fixed.values()), random_state=seed)
    except ColumnOrderError as error:
        raise ValueError(
            f"This model can hold only its first columns. Under Data, move {' and '.join(fixed)} to the top."
        ) from error
    name = "conditional_samples.csv" if fixed else "samples.csv"
    return File(name, samples_to_csv(rows, model.columns).encode())


def script_file(plan: Plan | None) -> File:
    if plan is None:
        raise ValueError("This model was fitted elsewhere, so there is no script to give.")
    return File("reproduce_fit.py", plan.script().encode())


def caution(dataset: Dataset, given: Mapping[str, float]) -> str:
    """A sentence for whoever holds a column where there are no rows, or nothing."""
    names = [name for name in dataset.columns if name in given]
    seen = dataset.train[:, column_indices(names, dataset.columns)]
    return extrapolation(
        np.array([[given[name] for name in names]]), names, seen.min(axis=0), seen.max(axis=0)
    )
