"""Turn what users pass in into checked float64 arrays, one sample a row."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from knothe.core.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_count

Array: TypeAlias = NDArray[np.float64]
Data: TypeAlias = Any  # an array, a DataFrame, or what `read_samples` returns
Column: TypeAlias = int | str
Seed: TypeAlias = int | np.random.Generator | None


def default_columns(dim: int) -> tuple[str, ...]:
    return tuple(f"x{k + 1}" for k in range(dim))


def column_names(data: Data) -> tuple[str, ...] | None:
    """The names that a table carries; None for an array, or a frame with numbered columns."""
    names = tuple(getattr(data, "columns", ()))
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else None


def as_floats(data: Data, what: str) -> Array:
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


def query_rows(data: Data, columns: Sequence[str], what: str = "x") -> Array:
    """Points at which to ask a model, shape (n, d). Named columns are matched by name."""
    dim, names = len(columns), column_names(data)
    if names and tuple(columns) not in (names, default_columns(dim)):
        missing = [name for name in columns if name not in names]
        if missing:
            raise ValueError(f"{what} lacks the columns {missing}; it has {list(names)}.")
        data = np.asarray(data)[:, [names.index(name) for name in columns]]
    rows = as_floats(data, what)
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
    span = np.ptp(rows, axis=0)
    if not span.all():
        k = int(np.argmin(span))
        raise ValueError(f"Column {columns[k]!r} is constant (always {rows[0, k]:g}). Leave it out.")
    centred = (rows - rows.mean(axis=0)) / span
    gram = centred.T @ centred
    lengths = np.sqrt(np.diag(gram))
    if np.linalg.eigvalsh(gram / np.outer(lengths, lengths))[0] > 1e-12:
        return
    # The Gram matrix squares the rounding error, so a QR factorisation has the last word.
    triangle = np.asarray(np.linalg.qr(centred / lengths, mode="r"))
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
