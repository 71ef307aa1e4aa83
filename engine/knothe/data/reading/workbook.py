"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import reduce
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from knothe.data.limits import MAX_UNPACKED_BYTES, MAX_WORKBOOK_CELLS, check_shape, check_size
from knothe.data.reading.grid import Grid
from knothe.data.reading.header import HEAD_ROWS, find_header
from knothe.data.spelling import is_number

_CHUNK_BYTES = 4_000_000
_COLUMN_LETTERS = re.compile(rb"r=[\"']([A-Za-z]+)")
_ROW_NUMBER = re.compile(rb"r=[\"'][A-Za-z]*([0-9]{1,18})")
_ROW, _CELL = re.compile(rb"<(?:\w+:)?row[\s>/]"), re.compile(rb"<(?:\w+:)?c[\s>/]")


def read_workbook(content: bytes, sheet: str | None) -> Grid:
    """The named sheet, or else the visible one with the most numbers near its top."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_sizes(archive)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        listed = [found for found in workbook.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet]
        names = [found.name for found in listed if sheet or found.visible == SheetVisibleEnum.Visible]
        if not names or sheet not in (None, *names):
            raise ValueError(f"There is no sheet {sheet!r}; the sheets are {names}.")
        wanted = [sheet] if sheet else names
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        chosen = max(sheets, key=_numbers_at_top)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ValueError(f"The workbook is cut off or damaged: {error!s:.200}") from error
    grid = _grid(chosen)
    if len(names) > 1:
        grid.notes.insert(0, f"Read the sheet {chosen.name!r}, of {names}.")
    return grid


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From the sheet's first row, even if that is empty."""
    return sheet.iter_rows() if sheet.start else iter(())


def _head(sheet: CalamineSheet) -> list[list[str]]:
    count = (sheet.start or (0, 0))[0] + max(10, min(HEAD_ROWS, 20_000 // max(sheet.width, 1)))
    return [list(map(_text, row)) for row in islice(_rows(sheet), count)]


def _numbers_at_top(sheet: CalamineSheet) -> int:
    return sum(map(is_number, chain.from_iterable(_head(sheet))))


def _grid(sheet: CalamineSheet) -> Grid:
    header = find_header(_head(sheet))
    columns = list(zip(*islice(_rows(sheet), header.start, None), strict=True))
    if not columns:
        raise ValueError("The sheet has a header, but no rows below it.")
    numbers = np.arange(len(columns[0])) + header.start + 1
    return Grid(header.names, list(map(_column, columns)), numbers, header.notes)


def _column(cells: tuple[Any, ...]) -> pa.ChunkedArray:
    kinds = set(map(type, cells))
    if kinds <= {float, int}:
        return pa.chunked_array([np.array(cells, dtype=np.float64)])
    return pa.chunked_array([list(map(_exact_text, cells))], pa.string())


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _exact_text(cell: Any) -> str:
    """A true number gets an exponent where its point could pass for a mark between thousands."""
    text = _text(cell)
    return f"{text}e0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text


def _check_sizes(archive: zipfile.ZipFile) -> None:
    """Calamine fills the rectangle around a sheet's cells, so two far corners would take all memory."""
    if "xl/workbook.xml" not in archive.namelist():
        raise ValueError(
            "This zip file is not an .xlsx workbook. Save the samples as .xlsx, CSV, Parquet or .npy."
        )
    check_size("bytes, unpacked", sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES)
    longest_text = text_cells = 0
    for member in archive.infolist():
        if member.filename.lower().endswith("sharedstrings.xml"):
            texts = (text for part in _parts(archive, member, b"si>") for text in part.split(b"si>"))
            longest_text = max(map(len, texts), default=0)
        elif "sheet" in member.filename.lower():
            text_cells += _check_sheet(_parts(archive, member, b"row>"))
    check_size("bytes of text, at most", longest_text * text_cells, 4 * MAX_UNPACKED_BYTES)


def _check_sheet(parts: Iterator[bytes]) -> int:
    """Refuse a sheet that spans too many cells, and count those that repeat a shared text."""
    height = width = rows = text_cells = 0
    for part in parts:
        letters = _COLUMN_LETTERS.findall(part)
        if len(letters) < part.count(b"c>"):  # cells need not say where they are
            width = max(width, *(len(_CELL.findall(row)) for row in _ROW.split(part)))
        width = max(width, max(map(_column_number, set(letters)), default=0))
        rows += part.count(b"row>")
        height = max(height, rows, max(map(int, set(_ROW_NUMBER.findall(part))), default=0))
        text_cells += part.count(b't="s"')
        check_shape(height, width, MAX_WORKBOOK_CELLS)
    return text_cells


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters[:12].upper(), 0)


def _parts(archive: zipfile.ZipFile, member: zipfile.ZipInfo, end: bytes) -> Iterator[bytes]:
    """A member in pieces of a few megabytes, each cut after `end`."""
    rest = b""
    with archive.open(member) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            whole, found, rest = (rest + chunk).rpartition(end)
            check_size("bytes in one row", len(rest), 4 * _CHUNK_BYTES)
            yield whole + found
    yield rest
