"""From a grid of cells to a table: drop the rows that are not samples, and name and judge the columns."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from knothe.core.arrays import Array
from knothe.data.reading.columns import judge, read_column
from knothe.data.reading.grid import Grid, is_text
from knothe.data.reading.header import clean_names, is_blank
from knothe.data.reading.numbers import decimal_mark, survey
from knothe.data.spelling import BLANKS, is_number, is_word, shown
from knothe.data.table import PREVIEW_ROWS, ColumnInfo, Table, rows_named

_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert"
    r"|std|sd|stdev|min|max|count)\W*",
    re.IGNORECASE,
)
_FOOTER_ROWS = 8


def assemble(grid: Grid, name: str, decimal: str | None) -> Table:
    if grid.typed_in:
        _drop_empty_rows_and_headers(grid)
        _drop_footer(grid)
    if not len(grid.row_numbers) or not grid.columns:
        raise ValueError("The file has no rows of data.")
    given = [*(grid.names or ()), *[""] * len(grid.columns)][: len(grid.columns)]
    if grid.typed_in:  # margins, and what a separator at the end of each line leaves
        kept = [k for k, cells in enumerate(grid.columns) if given[k] or not _blanks(cells).all()]
        given, grid.columns = [given[k] for k in kept], [grid.columns[k] for k in kept]
    columns = _read_columns(grid, _unique(given, grid.notes), decimal)
    columns = [
        replace(column, reason=grid.left_out[k])
        if k in grid.left_out
        else judge(column, unnamed_first=k == 0 and not given[0] and any(given))
        for k, column in enumerate(columns)
    ]
    if grid.typed_in:
        _drop_sums(grid, columns)
    _spare_the_rows(columns)
    first_rows = _rows(grid, 0, PREVIEW_ROWS)
    return Table(name, tuple(columns), grid.row_numbers, first_rows, tuple(grid.notes))


def _read_columns(grid: Grid, names: list[str], decimal: str | None) -> list[ColumnInfo]:
    surveys = list(map(survey, grid.columns))
    marks = {found.mark for found in surveys if found.is_numeric}
    columns, commas = [], False
    for name, cells, found in zip(names, grid.columns, surveys, strict=True):
        try:
            mark = decimal or (decimal_mark(found, marks, grid.delimiter) if found.is_numeric else ".")
        except ValueError as error:
            columns.append(ColumnInfo(name, reason=str(error), ambiguous=True))
        else:
            columns.append(read_column(name, cells, found, mark, grid.row_numbers))
            commas |= mark == ","
    if commas:
        grid.notes.append("Read commas as decimal marks.")
    return columns


def _rows(grid: Grid, start: int, count: int) -> list[list[str]]:
    columns = (cells[start : start + count].cast(pa.string()).to_pylist() for cells in grid.columns)
    return [[cell or "" for cell in row] for row in zip(*columns, strict=True)]


def _blanks(cells: pa.ChunkedArray, text: str = "") -> NDArray[np.bool_]:
    """Where the cells hold `text` and padding alone."""
    if not is_text(cells):
        return np.zeros(len(cells), dtype=bool)
    return pc.equal(pc.utf8_trim(cells, BLANKS), text).to_numpy()


def _keep(grid: Grid, kept: NDArray[np.bool_]) -> None:
    if not kept.all():
        mask = pa.array(kept)
        grid.columns, grid.row_numbers = (
            [cells.filter(mask) for cells in grid.columns],
            grid.row_numbers[kept],
        )


def _matching(grid: Grid, texts: list[str]) -> NDArray[np.bool_]:
    found = np.ones(len(grid.row_numbers), dtype=bool)
    for cells, text in zip(grid.columns, texts, strict=False):
        found &= _blanks(cells, text)
        if not found.any():
            break
    return found


def _drop_empty_rows_and_headers(grid: Grid) -> None:
    empty = _matching(grid, [""] * len(grid.columns))
    repeated = _matching(grid, grid.names) if grid.names and any(map(is_word, grid.names)) else empty & False
    if repeated.any():
        grid.notes.append(
            f"Skipped the header where it comes again, in {rows_named(grid.row_numbers[repeated])}."
        )
    for k in np.flatnonzero(empty[:-1] & ~empty[1:])[:20] + 1:
        _check_no_second_table(grid, int(k), empty)
    _keep(grid, ~(empty | repeated))


def _check_no_second_table(grid: Grid, start: int, empty: NDArray[np.bool_]) -> None:
    """After an empty row, new names over more numbers would be read into the wrong columns."""
    before = np.flatnonzero(~empty[:start])
    if not len(before):
        return
    numeric = [j for j, cell in enumerate(_rows(grid, int(before[-1]), 1)[0]) if is_number(cell)]
    rows = _rows(grid, start, 5)
    for k, row in enumerate(rows[:-2]):
        renames = (
            sum(map(is_word, row)) > 1
            and all(is_word(row[j]) for j in numeric)
            and clean_names(row)[: len(grid.names or ())] != grid.names
        )
        if numeric and renames and all(any(map(is_number, later)) for later in rows[k + 1 : k + 3]):
            raise ValueError(
                f"A second table starts in row {grid.row_numbers[start + k]}, with {shown(' '.join(row))}. "
                "Keep one table in a file or a sheet."
            )


def _drop_footer(grid: Grid) -> None:
    """Totals and remarks under the table."""
    count = len(grid.row_numbers)
    start = max(count - _FOOTER_ROWS, 1)
    tail, kept, label = _rows(grid, start, _FOOTER_ROWS), np.ones(count, dtype=bool), ""
    for k, row in reversed(list(enumerate(tail, start))):
        labels = [
            (j, cell.strip(BLANKS)) for j, cell in enumerate(row) if _SUMMARY.fullmatch(cell.strip(BLANKS))
        ]
        is_summary = any(_blanks(grid.columns[j], text).sum() == 1 for j, text in labels)
        is_remark = len(row) > 1 and is_word(row[0]) and is_blank(row[1:])
        if not (is_summary or is_remark):
            break
        kept[k], label = False, labels[0][1] if labels else row[0]
    if label:
        grid.notes.append(f"Skipped {rows_named(grid.row_numbers[~kept])}, below the data: {shown(label)}.")
        _keep(grid, kept)


def _drop_sums(grid: Grid, columns: list[ColumnInfo]) -> None:
    """A last row that is the sum of the others, with no label to say so."""
    arrays = [column.values for column in columns if column.default and column.values is not None]
    filled = [values for values in arrays if not np.isnan(values[-1])]
    if len(grid.row_numbers) > 5 and filled and all(map(_ends_with_sum, filled)):
        grid.notes.append(f"Skipped row {grid.row_numbers[-1]}: it is the sum of the rows above.")
        _keep(grid, np.arange(len(grid.row_numbers)) < len(grid.row_numbers) - 1)
        columns[:] = [c if c.values is None else replace(c, values=c.values[:-1]) for c in columns]


def _ends_with_sum(values: Array) -> bool:
    with np.errstate(all="ignore"):
        total = np.nansum(values[:-1])
        return bool(abs(values[-1] - total) < 1e-6 * abs(total) and np.count_nonzero(values[:-1] > 0) > 4)


def _unique(given: list[str], notes: list[str]) -> list[str]:
    names: dict[str, None] = {}
    taken, copies = set(given), dict.fromkeys(given, 1)
    for k, name in enumerate(given):
        unique = stem = name or f"x{k + 1}"
        while unique in names or (unique != name and unique in taken):
            copies[stem] = copies.get(stem, 1) + 1
            unique = f"{stem} ({copies[stem]})"
        if name and unique != name:
            notes.append(f"Renamed a second column {name!r} to {unique!r}.")
        names[unique] = None
    return list(names)


def _spare_the_rows(columns: list[ColumnInfo]) -> None:
    """Take columns from the fullest to the emptiest, and leave out any that would cost half the rows."""
    present = {k: ~np.isnan(c.values) for k, c in enumerate(columns) if c.default and c.values is not None}
    fullest = sorted(present, key=lambda k: -np.count_nonzero(present[k]))
    if not fullest:
        return
    complete = present[fullest[0]]
    most = np.count_nonzero(complete)
    for k in fullest[1:]:
        if 2 * np.count_nonzero(complete & present[k]) > most:
            complete = complete & present[k]
        else:
            share = 1 - present[k].mean()
            cause = "mostly empty" if share > 0.5 else "its gaps would cost half the rows"
            columns[k] = replace(columns[k], reason=f"{cause} ({share:.0%} missing)")
