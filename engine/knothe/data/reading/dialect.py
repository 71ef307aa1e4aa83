"""Which character splits a text file into columns."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from knothe.data.limits import MAX_FILE_COLUMNS, check_size
from knothe.data.reading.header import HEAD_ROWS, Row, is_blank
from knothe.data.spelling import is_number

BLANK = " "  # stands for any run of spaces and tabs
NO_DELIMITER = "\x1f"
_CANDIDATES = ("\t", ";", "|", ",", BLANK)  # a tie goes to the first
_HEAD_CHARACTERS = 30_000
_HEAD_LINES = 50_000
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+(,[0-9]+([eE][-+]?[0-9]+)?)?")


@dataclass(frozen=True)
class Dialect:
    """A delimiter, and the first rows as it splits them."""

    delimiter: str
    rows: list[Row]
    lines_before: list[int]  # for each row, and for the one after the last
    width: int  # the usual number of cells in a row of numbers
    digits: int  # how many digits fall in cells that are numbers, in rows of that width


def find_dialect(head: str, decimal: str | None) -> Dialect:
    """The delimiter that leaves the most digits in well-formed numbers.

    `csv.Sniffer` counts characters, so decimal commas and titles mislead it.
    """
    present = [mark for mark in _CANDIDATES if mark in head or mark == BLANK]
    best = max((_split(head, mark) for mark in present), key=lambda found: (found.digits, found.width > 1))
    if best.width == 1 or (best.delimiter == "," and _one_column_of_decimals(best.rows, decimal)):
        single = _split(head, NO_DELIMITER)
        if single.digits >= best.digits:
            return single
    return best


def split_line(line: str, delimiter: str) -> Row:
    if delimiter == BLANK:
        line = line.replace("\t", " ").strip()
    return next(csv.reader(io.StringIO(line), delimiter=delimiter, skipinitialspace=True), [])


def _split(head: str, delimiter: str) -> Dialect:
    lines = (
        line.replace("\t", " ").strip() + "\n" if delimiter == BLANK else line for line in io.StringIO(head)
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, lines_before, filled, characters = [], [0], 0, 0
    widths: Counter[int] = Counter()
    digits: Counter[int] = Counter()
    try:
        for row in reader:
            check_size("columns", len(row), 20 * MAX_FILE_COLUMNS)  # before a slow look at each cell
            rows.append(row)
            lines_before.append(reader.line_num)
            if not is_blank(row):
                filled, characters = filled + 1, characters + sum(map(len, row))
                numbers = "".join(filter(is_number, row))
                widths[len(row)] += 1 if numbers else 0
                digits[len(row)] += sum(map(numbers.count, "0123456789"))
            enough = characters > _HEAD_CHARACTERS and widths.total() >= 6
            if enough or filled == HEAD_ROWS or len(rows) == _HEAD_LINES:
                break
    except csv.Error:  # an endless cell: another delimiter must do better
        pass
    width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
    # A lone row that is mostly words is a header, even if a name holds a number.
    counts = widths[width] > 1 or any(2 * sum(map(is_number, row)) >= len(row) > 0 for row in rows)
    return Dialect(delimiter, rows, lines_before, width, digits[width] if counts else 0)


def _one_column_of_decimals(rows: list[Row], decimal: str | None) -> bool:
    """Whether rows such as 3,25 hold one number and not two."""
    first, *rest = [",".join(row).strip() for row in rows if not is_blank(row)] or [""]
    numbers = [line for line in (first, *rest) if any(map(is_number, line.split(",")))]
    if decimal == "." or not all(map(_DECIMAL_COMMA.fullmatch, numbers)):
        return False
    names = [line for line in (first, *rest[:5]) if line not in numbers]
    if names:
        return not any("," in line for line in names)
    return decimal == "," or any(re.search(",0[0-9]", line) for line in numbers)
