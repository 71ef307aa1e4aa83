"""Samples as CSV text."""

import csv
import io
from collections.abc import Sequence

from knothe.core.arrays import Data, as_floats, column_names, default_columns
from knothe.data.spelling import protect_name


def samples_to_csv(values: Data, columns: Sequence[str] | None = None) -> str:
    """CSV that `read_samples` reads back exactly. A name such as =1+1 gets an apostrophe, to stay text.

    >>> print(samples_to_csv([[0.1, 2.5]], ["a", "=1+1"]), end="")
    "a","'=1+1"
    0.1,2.5
    """
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    rows = as_floats(values, "values")
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2:
        raise ValueError(f"values must have shape (rows, columns), got {rows.shape}.")
    names = (column_names(values) or default_columns(rows.shape[1])) if columns is None else columns
    if len(names) != rows.shape[1]:
        raise ValueError(f"Expected {rows.shape[1]} column names, got {len(names)}.")
    header, body = io.StringIO(), io.BytesIO()
    csv.writer(header, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(map(protect_name, names))
    write_csv(pa.table(list(rows.T), default_columns(len(names))), body, WriteOptions(include_header=False))
    return header.getvalue() + body.getvalue().decode()
