"""A parsed file, and the samples that are chosen from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knothe.core.arrays import Array, Column, column_indices
from knothe.core.limits import MAX_COLUMNS
from knothe.core.splits import first_copies
from knothe.data.limits import MAX_FILE_BYTES, check_size

PREVIEW_ROWS = 50


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows of finite numbers. Models take this as they take an array."""

    values: Array = field(repr=False)  # (rows, columns)
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()  # what was left out or assumed, and why

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape


@dataclass(frozen=True, eq=False)
class ColumnInfo:
    name: str
    values: Array | None = field(default=None, repr=False)  # NaN at a gap; None if there are no numbers
    reason: str = ""  # why it is left out unless asked for
    remarks: tuple[str, ...] = ()  # what to know when it is chosen
    ambiguous: bool = False  # it holds numbers, but `reason` says why they cannot be read

    @property
    def usable(self) -> bool:
        """Whether it can be chosen."""
        return self.values is not None

    @property
    def default(self) -> bool:
        """Whether it is chosen unasked."""
        return not self.reason


@dataclass(frozen=True, eq=False)
class Table:
    """Every column of a file, parsed once, so that choosing among them is cheap."""

    name: str
    columns: tuple[ColumnInfo, ...]
    row_numbers: NDArray[np.intp] = field(repr=False)  # as an editor or a spreadsheet counts them
    first_rows: list[list[str]] = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    def preview(self, n: int = 8) -> list[list[str]]:
        """The first rows, up to 50, as the file spells them: one cell for each of `columns`."""
        return [list(row) for row in self.first_rows[:n]]

    def select(self, columns: Column | Sequence[Column] | None = None) -> Samples:
        """The given columns, by name or position, in that order; or else the default ones."""
        chosen = self._chosen(columns)
        notes = [*self.notes, *self._left_out(chosen)]
        complete, arrays = np.ones(self.rows, dtype=bool), []
        for column in chosen:
            if column.values is None:
                raise ValueError(f"Column {column.name!r} cannot be used: {column.reason}.")
            arrays.append(column.values)
            complete &= ~np.isnan(column.values)
            notes += [f"Column {column.name!r} {remark}." for remark in column.remarks]
        if not complete.any():
            raise ValueError(
                f"No row has a number in every one of {_listed([repr(c.name) for c in chosen])}."
            )
        if not complete.all():
            gappy = [repr(c.name) for c, values in zip(chosen, arrays, strict=True) if np.isnan(values).any()]
            lost = self.row_numbers[~complete]
            notes.append(
                f"Left out {len(lost):,} of {self.rows:,} rows, for a gap in {_listed(gappy)}: "
                f"{rows_named(lost)}."
            )
            arrays = [values[complete] for values in arrays]
        values = np.array(arrays).T
        if repeats := np.count_nonzero(first_copies(values) != np.arange(len(values))):
            notes.append(f"Kept {counted(repeats, 'repeat')} of earlier rows.")
        return Samples(values, tuple(column.name for column in chosen), tuple(notes))

    def _chosen(self, columns: Column | Sequence[Column] | None) -> list[ColumnInfo]:
        if columns is None:
            chosen = [column for column in self.columns if column.default or column.ambiguous]
            if not chosen:
                raise ValueError(" ".join(["The file has no column of samples.", *self._left_out([])[:8]]))
        else:
            chosen = [self.columns[k] for k in column_indices(columns, [c.name for c in self.columns])]
        if not 1 <= len(chosen) <= MAX_COLUMNS:
            raise ValueError(
                f"Choose from 1 to {MAX_COLUMNS:,} columns, got {len(chosen):,}. Each row is one sample."
            )
        return chosen

    def _left_out(self, chosen: list[ColumnInfo]) -> list[str]:
        names: dict[str, list[str]] = {}
        taken = set(chosen)
        for column in self.columns:
            if column.reason and column not in taken:
                names.setdefault(column.reason, []).append(repr(column.name))
        return [f"Left out {_listed(group, 20)}: {reason}." for reason, group in names.items()]


def read_table(
    source: str | PathLike[str] | bytes,
    name: str | None = None,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Parse a path, or a file's bytes. The content decides the format; `name` is only a label.

    `decimal`, "." or ",", settles numbers such as 1,234. `sheet` picks one from a workbook.
    """
    from knothe.data.reading import parse  # loads Arrow, which `import knothe` should not wait for

    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", got {decimal!r}.')
    if isinstance(source, bytes | bytearray):
        content = bytes(source)
    else:
        path = Path(source).expanduser()
        check_size("bytes", path.stat().st_size, MAX_FILE_BYTES)
        with path.open("rb") as file:
            content, name = (
                file.read(path.stat().st_size or MAX_FILE_BYTES + 1),
                name or path.name,
            )  # a pipe has no size
    check_size("bytes", len(content), MAX_FILE_BYTES)
    return parse(content, name or "data", decimal, sheet)


def read_samples(
    path: str | PathLike[str] | bytes,
    columns: Column | Sequence[Column] | None = None,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Samples:
    """Samples from delimited text, .xlsx, Parquet or .npy. `.notes` says what was left out, and why."""
    return read_table(path, decimal=decimal, sheet=sheet).select(columns)


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_named(numbers: Sequence[int] | NDArray[np.intp]) -> str:
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:5]))}{more}"


def _listed(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
