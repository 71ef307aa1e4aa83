"""Turn what users pass in into checked float64 arrays, one sample a row."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from knothe.core.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_count

Array: TypeAlias = NDArray[np.float64]
Data: TypeAlias = Any  # an array, a DataFrame, or what `read_samples` returns
Column: TypeAlias = int | str
Seed: TypeAlias = int | np.random.Generator | None

LARGEST = 1e150  # squares must neither overflow nor vanish


def default_columns(dim: int) -> tuple[str, ...]:
    return tuple(f"x{k + 1}" for k in range(dim))


def column_names(data: Data) -> tuple[str, ...] | None:
    """The names that a table carries; None for an array, or a frame with numbered columns."""
    names = tuple(getattr(data, "columns", ()))
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else None


def as_floats(data: Data, what: str) -> Array:
    if isinstance(data, str | PathLike):
        raise ValueError(f"{what} must hold numbers, got {str(data)!r}. Open a file with read_samples(path).")
    if np.ma.is_masked(data):
        raise ValueError(f"{what} has masked entries. Drop or fill those rows first.")
    try:
        values = np.asarray(data)
        if values.dtype.kind in "cmM":
            raise TypeError(f"got {values.dtype}")
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold real numbers only: {error}") from error


def check_finite(rows: Array, columns: Sequence[str], what: str) -> None:
    finite = np.isfinite(rows)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        found = "NaN" if np.isnan(rows[row, column]) else "an infinite value"
        raise ValueError(
            f"{what} must be finite, but has {found} in row {row}, column {columns[column]!r} "
            f"({np.count_nonzero(~finite):,} such cells in all)."
        )


def by_name(data: Data, columns: Sequence[str], what: str) -> Data:
    """The `columns` of a table, a dict or a labelled row, in that order. Unnamed data stay as they are."""
    names = column_names(data)
    labelled = not names and hasattr(data, "keys") and not hasattr(data, "columns")
    if labelled and any(isinstance(key, str) for key in data.keys()):  # noqa: SIM118 (a Series iterates values)
        names = tuple(data.keys())
    if not names or (names == tuple(columns) and not labelled):
        return data
    missing = [name for name in columns if name not in names]
    if not missing and labelled:
        return np.stack(np.broadcast_arrays(*(as_floats(data[name], what) for name in columns)), axis=-1)
    if not missing:
        return np.asarray(data)[:, [names.index(name) for name in columns]]
    nameless_model = missing == list(columns) and all(re.fullmatch(r"x\d+", name) for name in columns)
    labelled_samples = labelled and len(columns) == 1 < len(names)
    if (nameless_model or labelled_samples) and not isinstance(data, Mapping):
        return data
    raise ValueError(f"{what} lacks the columns {missing}; it has {list(names)}.")


def query_rows(data: Data, columns: Sequence[str], what: str = "x") -> Array:
    """Points at which to ask a model, shape (n, d). Named columns are matched by name."""
    dim, rows = len(columns), as_floats(by_name(data, columns, what), what)
    if rows.ndim < 2 and (dim == 1 or rows.size in (0, dim)):
        rows = rows.reshape(-1, dim)
    if rows.ndim != 2 or rows.shape[1] != dim:
        raise ValueError(f"{what} must have shape (rows, {dim}), got {rows.shape}.")
    check_finite(rows, columns, what)
    return rows


def training_rows(data: Data, what: str = "The training data") -> tuple[Array, tuple[str, ...]]:
    """A private, read-only copy of samples that can have a density, and their column names."""
    rows = as_floats(data, what)
    if rows.ndim == 1:
        rows = rows[:, None]
    if rows.ndim != 2:
        raise ValueError(f"{what} must have shape (rows, columns), got {rows.shape}.")
    count, dim = rows.shape
    if count <= max(dim, 1):
        raise ValueError(f"{what} needs more rows (samples) than columns, got shape {rows.shape}.")
    check_count("The number of columns", dim, 1, MAX_COLUMNS)
    check_count("The number of rows", count, 2, min(MAX_ROWS, MAX_CELLS // dim))
    columns = column_names(data) or default_columns(dim)
    if len(set(columns)) < dim:
        raise ValueError(f"{what} needs a different name for each column, got {list(columns)}.")
    rows = np.array(rows, order="F")  # columns are what the models walk along
    check_finite(rows, columns, what)
    _check_spread(rows, columns)
    rows.flags.writeable = False
    return rows, columns


def _check_spread(rows: Array, columns: Sequence[str]) -> None:
    """Refuse samples that lie in a plane: no density describes them."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    for name, least, most in zip(columns, low.tolist(), high.tolist(), strict=True):
        if least == most:
            raise ValueError(f"Column {name!r} is constant (always {least:g}). Leave it out.")
        if max(-least, most) > LARGEST or most - least < 1 / LARGEST:
            raise ValueError(
                f"Column {name!r} runs from {least:g} to {most:g}, which float64 cannot square. Rescale it."
            )
    span = high - low
    centred = (rows - rows.mean(axis=0)) / span
    gram = centred.T @ centred
    lengths = np.sqrt(np.diag(gram))
    if np.linalg.eigvalsh(gram / np.outer(lengths, lengths))[0] > 1e-12:
        return
    # The Gram matrix squares the rounding error, so a QR factorisation has the last word.
    # Scaling the rows keeps their rank, and stops one far outlier from hiding all the others.
    centred = rows - np.median(rows, axis=0)
    typical = np.median(np.abs(centred), axis=0)
    centred = np.column_stack([np.ones(len(rows)), centred / np.maximum(typical, span * (typical == 0))])
    centred /= np.abs(centred).max(axis=1, keepdims=True)
    triangle = np.asarray(np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r"))[1:, 1:]
    for k in np.flatnonzero(np.abs(np.diag(triangle)) < 1e-10)[:1].tolist():
        weights = np.linalg.solve(triangle[:k, :k], triangle[:k, k])
        sources = [columns[j] for j in np.flatnonzero(np.abs(weights) > 1e-8).tolist()]
        raise ValueError(
            f"Column {columns[k]!r} is linearly dependent on {sources}, so the samples have no "
            "density. Leave one of them out."
        )


def column_indices(chosen: Column | Sequence[Column], columns: Sequence[str]) -> list[int]:
    """Positions of columns given by name or by index."""
    indices = []
    for column in [chosen] if isinstance(chosen, str | int | np.integer) else chosen:
        if not isinstance(column, str):
            indices.append(check_count("A column index", column, 0, len(columns) - 1))
        elif column in columns:
            indices.append(columns.index(column))
        else:
            raise ValueError(f"There is no column {column!r}; the columns are {list(columns)}.")
    if len(set(indices)) < len(indices):
        raise ValueError(f"Each column may be named once, got {chosen!r}.")
    return indices


def extrapolation(values: Array, names: Sequence[str], low: Array, high: Array) -> str:
    """A sentence on the first of the fixed values that lies outside its column's range, or nothing."""
    for row, k in np.argwhere((values < low) | (values > high))[:1]:
        return (
            f"{names[k]} = {values[row, k]:g} lies outside the data, which run from about {low[k]:.3g} to "
            f"{high[k]:.3g}. Samples there are an extrapolation, and can be far off."
        )
    return ""
