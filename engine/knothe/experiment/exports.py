"""What a visitor takes away."""

from typing import NamedTuple

from knothe.core.archive import archive_bytes
from knothe.core.limits import check_count
from knothe.core.model import Model
from knothe.data import samples_to_csv
from knothe.experiment.limits import MAX_DOWNLOAD_CELLS
from knothe.experiment.run import Plan


class File(NamedTuple):
    name: str
    content: bytes


def model_file(model: Model) -> File:
    return File("model.knothe", archive_bytes(model))


def samples_file(model: Model, count: int, given: tuple[tuple[str, float], ...] = (), seed: int = 0) -> File:
    """New samples as CSV, with the columns of `given` held at their values."""
    check_count(f"With {model.dim} columns, the number of samples", count, 1, MAX_DOWNLOAD_CELLS // model.dim)
    fixed = dict(given)
    rows = model.conditional_sample(count, list(fixed), list(fixed.values()), random_state=seed)
    name = "conditional_samples.csv" if fixed else "samples.csv"
    return File(name, samples_to_csv(rows, model.columns).encode())


def script_file(plan: Plan | None) -> File:
    if plan is None:
        raise ValueError("This model was fitted elsewhere, so there is no script to give.")
    return File("reproduce_fit.py", plan.script().encode())
