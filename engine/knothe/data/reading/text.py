"""Delimited text: CSV, TSV and columns split by blanks."""

import csv
import re

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from knothe.data.limits import check_shape, check_size
from knothe.data.reading.dialect import BLANK, Dialect, find_dialect, split_line
from knothe.data.reading.grid import Grid
from knothe.data.reading.header import Header, Row, clean_names, find_header, trimmed
from knothe.data.spelling import is_number, is_word, shown
from knothe.data.table import counted, rows_named

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le", "utf_16_be"]
_HEAD_BYTES = 4_000_000
_BLOCK_BYTES = 8_000_000
_MAX_UNEVEN_ROWS = 200_000
# Not a spreadsheet's error value, nor a first column that is named "#".
_COMMENT = re.compile(rb"\n[ \t]*#(?!N/?A\b|NV\b|[A-Z/0]+[!?]|#*[,;|])([^\n]*)")


def read_text(content: bytes, decimal: str | None) -> Grid:
    source = _as_utf8(content)
    lines = source.count(b"\n") - 1
    check_shape(lines - 1, 1)
    # Comments become empty lines, so that rows keep their numbers.
    text, comments = _COMMENT.subn(b"\n", source) if b"#" in source else (source, 0)
    head = text[1:] if len(text) <= _HEAD_BYTES else text[1 : text.rfind(b"\n", 0, _HEAD_BYTES) + 1]
    if not head and len(text) > _HEAD_BYTES:
        check_size("bytes in its first line", text.index(b"\n", 1), _HEAD_BYTES - 1)
    dialect = find_dialect(head.decode(), decimal)
    header = find_header(dialect.rows)
    if comments and _labels_start_with_hash(dialect, header):
        text = _COMMENT.sub(lambda match: _keep_row(match, dialect), source)
        comments -= len(_COMMENT.findall(text))

    try:
        names = _names(header, dialect, source)
        start = _offset(text, dialect.lines_before[header.start])
        check_shape(lines - header.start, max(dialect.width, len(names or ())))
        body = _single_blanks(memoryview(text)[start - 1 :]) if dialect.delimiter == BLANK else text[start:]
        del source, text  # each is as large as the file
        grid = _cells(body, dialect, names, header.start + 1)
    except (pa.ArrowInvalid, csv.Error) as error:
        raise ValueError(
            f"The rows cannot be split into cells: too many differ in length, or a quote is open. "
            f"({error!s:.200})"
        ) from error
    grid.notes[:0] = header.notes + ([f"Skipped {counted(comments, 'comment line')}."] if comments else [])
    return grid


def _as_utf8(content: bytes) -> bytes:
    """With plain line ends, one before the first line and one after the last."""
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    # Its own ranking goes by language, of which a table of numbers has too little.
    ranked = sorted(readings, key=lambda reading: _ENCODINGS.index(reading.encoding))
    match = next((reading for reading in ranked if _is_text(str(reading), content)), None)
    if match is None:
        raise ValueError(
            "Expected text (UTF-8, UTF-16 or Windows-1252), .xlsx, Parquet or .npy, got other bytes."
        )
    text = str(match).removeprefix("\ufeff").removesuffix("\x1a").encode()
    if b"\r" in text:
        text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return b"".join([b"\n", text, b"" if text.endswith(b"\n") else b"\n"])


def _is_text(text: str, content: bytes) -> bool:
    """UTF-16 read with the wrong width has NULs, and with the wrong byte order it has no line ends."""
    return "\0" not in text and ("\n" in text or "\r" in text or b"\0" not in content)


def _offset(text: bytes, lines: int) -> int:
    position = 1
    for _ in range(lines):
        position = text.index(b"\n", position) + 1
    return position


def _labels_start_with_hash(dialect: Dialect, header: Header) -> bool:
    """Whether the first column is text, where "#12" is a label and not a row that was commented out."""
    firsts = [row[0] for row in dialect.rows[header.start :] if len(row) > 1]
    return 2 * sum(map(is_word, firsts)) > len(firsts)


def _keep_row(match: re.Match[bytes], dialect: Dialect) -> bytes:
    cells = match[1].decode().split(None if dialect.delimiter == BLANK else dialect.delimiter)
    is_row = match[1][:1].isalnum() and len(cells) == dialect.width and any(map(is_number, cells[1:]))
    return match[0] if is_row else b"\n"


def _names(header: Header, dialect: Dialect, source: bytes) -> list[str] | None:
    """One name for each cell of a row, or None."""
    body = [row for row in dialect.rows[header.start :] if any(map(is_number, row))]
    if not body:
        return header.names
    if header.names is None or header.row is None:
        return _names_in_comment(
            source[: _offset(source, dialect.lines_before[dialect.rows.index(body[0])])], dialect
        )
    names, used = (
        trimmed(header.names),
        max(len(trimmed(row)) for row in body if len(row) == dialect.width or len(body) < 3),
    )
    if len(header.names) == dialect.width or used <= len(names) <= max(map(len, body)):
        return names
    labels = [row[0] for row in body]
    if (
        len(names) == used - 1
        and len(set(labels)) == len(labels)
        and all(x.isdigit() or is_word(x) for x in labels)
    ):
        return ["", *names]  # R gives the row names no header cell
    if dialect.delimiter == BLANK:
        line = source[_offset(source, dialect.lines_before[header.row]) :].partition(b"\n")[0].decode()
        if len(spaced := re.split(r"\t+| {2,}", line.strip())) == dialect.width:
            return clean_names(spaced)
    raise ValueError(
        f"The header in row {header.row + 1} has {counted(len(names), 'name')}, but the rows below have "
        f"{counted(dialect.width, 'cell')}. Give each column one name, and quote any name or number "
        f"that holds the separator {dialect.delimiter!r}."
    )


def _names_in_comment(top: bytes, dialect: Dialect) -> list[str] | None:
    """`numpy.savetxt` writes its header as a comment."""
    line = top.rstrip().rpartition(b"\n")[2].decode().strip()
    for delimiter in (dialect.delimiter, ",", BLANK) if line.startswith("#") else ():
        names = split_line(line.lstrip("# "), delimiter)
        if len(names) == dialect.width and all(map(is_word, names)):
            return clean_names(names)
    return None


def _single_blanks(text: memoryview) -> bytes:
    """One space between cells, and none around a line. `text` starts and ends with a line end."""
    codes = np.frombuffer(text, np.uint8).copy()
    codes[codes == ord("\t")] = ord(" ")
    codes = codes[1:][(codes[1:] != ord(" ")) | (codes[:-1] > ord(" "))]
    return codes.tobytes().replace(b" \n", b"\n")


def _cells(body: bytes, dialect: Dialect, names: list[str] | None, first_row: int) -> Grid:
    if not body or body.isspace():
        raise ValueError("The file has a header, but no rows below it.")
    uneven: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip" if len(uneven) <= _MAX_UNEVEN_ROWS else "error"

    keys = [str(k) for k in range(dialect.width)]
    quoted = b'"' in body
    if quoted and dialect.delimiter != BLANK:  # Arrow sees a quote only at the very start of a cell
        body = body.replace(f'{dialect.delimiter} "'.encode(), f'{dialect.delimiter}"'.encode())
    table = arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=keys),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
    )
    count = len(table) + len(uneven)
    grid = Grid(names, table.columns, np.arange(count) + first_row, delimiter=dialect.delimiter)
    if uneven:
        _put_back(grid, {k: split_line(line, dialect.delimiter) for k, line in uneven.items()})
    if quoted and count < body.count(b"\n"):
        _check_quotes(grid, list(uneven.items()))
    return grid


def _put_back(grid: Grid, uneven: dict[int, Row]) -> None:
    """Pad the short rows. Refuse the long ones, since nothing says which cell is the extra one."""
    width, skipped = max(len(grid.columns), len(grid.names or ())), []
    for k, row in uneven.items():
        too_long = len(trimmed(row)) > width
        if too_long and 2 * sum(map(is_number, row)) >= min(width, 4):
            raise ValueError(
                f"Row {grid.row_numbers[k]} has {len(trimmed(row))} cells where the table has {width}: "
                f"{shown(grid.delimiter.join(row))}. Quote any cell that holds {grid.delimiter!r}."
            )
        if too_long or (grid.delimiter == BLANK and row):  # between blanks, a missing cell could be any
            uneven[k] = []
            skipped.append(int(grid.row_numbers[k]))
    if skipped:
        grid.notes.append(f"Left out {rows_named(skipped)}, for not having {counted(width, 'cell')}.")
    even = np.delete(np.arange(len(grid.row_numbers)), list(uneven))
    order = np.argsort(np.concatenate([even, list(uneven)]), kind="stable")
    grid.columns += [pa.chunked_array([pa.repeat("", len(even))])] * (width - len(grid.columns))
    for j, column in enumerate(grid.columns):
        extra = pa.array([row[j] if j < len(row) else "" for row in uneven.values()], pa.string())
        grid.columns[j] = pa.chunked_array([*column.chunks, extra]).take(order)


def _check_quotes(grid: Grid, uneven: list[tuple[int, str]]) -> None:
    """A quote that is never closed swallows the rows after it."""
    spans = [(k, line) for k, line in uneven if "\n" in line]
    for column in grid.columns:
        found = pc.indices_nonzero(pc.match_substring(column, "\n"))
        spans += zip(found.to_pylist(), column.take(found).to_pylist(), strict=True)
    for k, cell in spans:
        for line in cell.split("\n", 4)[1:4]:
            cells = line.split(grid.delimiter)
            if len(cells) >= len(grid.columns) and any(map(is_number, cells)):
                raise ValueError(
                    f"A quote in row {grid.row_numbers[k]} is not closed, so it swallows later rows."
                )
