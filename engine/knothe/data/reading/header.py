"""Where the table starts, among the first rows of a sheet or a text file."""

import re
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from knothe.data.spelling import BLANKS, is_gap, is_number, is_word, restore_name, shown
from knothe.data.table import rows_named

HEAD_ROWS = 200
_UNIT = re.compile(r"[(\[].*[)\]]|[kcmµun]?[gmsl]|min|h|°.?|%|.{1,3}/.{1,3}|-?")
_WHOLE = re.compile(r"-?[0-9]{1,15}")

Row = list[str]


@dataclass(frozen=True)
class Header:
    row: int | None  # of the names, counted from 0
    names: list[str] | None
    start: int  # the first row that may hold data
    notes: list[str]


def is_blank(row: Row) -> bool:
    return not any(cell.strip(BLANKS) for cell in row)


def trimmed(row: Row) -> Row:
    """Without the empty cells at its end."""
    return row[: max((k + 1 for k, cell in enumerate(row) if cell.strip(BLANKS)), default=0)]


def clean_names(row: Row) -> list[str]:
    return [restore_name(cell.strip(BLANKS)) for cell in row]


def find_header(rows: list[Row]) -> Header:
    """The names are in the row with the most words above columns of numbers, before the numbers begin."""
    filled = {k: row for k, row in enumerate(rows) if not is_blank(row)}
    numeric = _numeric_columns(list(filled.values()))
    if not numeric:
        first = min(filled, default=None)
        if first is None:
            raise ValueError("The file holds no table: it is empty, or all comments.")
        return Header(first, clean_names(rows[first]), first + 1, [])

    above: dict[int, tuple[int, int]] = {}  # row -> how much it looks like the header
    data: list[int] = []
    run = 0
    for k, row in filled.items():
        cells = [row[j] for j in numeric if j < len(row)]
        numbers, words = [cell for cell in cells if is_number(cell)], sum(map(is_word, cells))
        if not data and _are_labels(numbers, [filled[i] for i in filled if i > k], numeric):
            above[k] = (words + len(numbers), len(trimmed(row)))
        elif words >= max(1, len(numbers)) and all(_WHOLE.fullmatch(cell.strip()) for cell in numbers):
            above[k], run = (words, len(trimmed(row))), 0
        elif numbers:
            data.append(k)
            run += 2 * len(numbers) > len(numeric)
            if run == 3:
                break
    # Words after the first numbers are a stray or a footer, unless they name every column.
    first_data = min(data, default=len(rows))
    above = {
        k: score
        for k, score in above.items()
        if k < first_data or (score[0] == len(numeric) > 1 and k < data[-1] and not _repeats(rows, k, above))
    }
    named = [
        k for k, (words, _) in above.items() if 2 * words >= len(numeric) and not _is_title(rows[k], numeric)
    ]
    if not named:
        start = max(above, default=-1) + 1
        first = next((k for k in filled if k >= start), start)
        note = f"Found no names for the columns, so row {first + 1} is read as data."
        return Header(None, None, start, [*_skipped([k for k in filled if k < start], rows), note])
    best = max(named, key=lambda k: (not _is_units(rows, k, named, numeric), above[k], k))
    start = best + 1 + (best + 1 in named and _is_units(rows, best + 1, named, numeric))
    notes = _skipped([k for k in filled if k < start and k != best], rows)
    if not any(map(is_word, rows[best])):
        notes.append(f"Took the whole numbers in row {best + 1} for the columns' names.")
    return Header(best, clean_names(rows[best]), start, notes)


def _numeric_columns(rows: list[Row]) -> list[int]:
    body = [row for row in rows[-40:] if any(map(is_number, row))]
    columns = zip_longest(*body[len(body) // 3 :], fillvalue="")
    return [j for j, cells in enumerate(columns) if sum(map(is_number, cells)) > sum(map(is_word, cells))]


def _are_labels(numbers: Row, below: list[Row], numeric: list[int]) -> bool:
    """Whether a row of numbers names the columns, as 0, 1, 2, as years or as wavelengths."""
    if not numbers or not all(_WHOLE.fullmatch(cell.strip()) for cell in numbers) or len(below) < 2:
        return False
    labels = [int(cell) for cell in numbers]
    steps = {b - a for a, b in pairwise(labels)}
    if min(steps, default=1) < 1 or len(labels) < len(numeric) - 1:
        return False
    cells = [row[j] for row in below for j in numeric[-len(labels) :] if j < len(row) and not is_gap(row[j])]
    if steps == {1} and 1900 <= labels[0] <= 2100:
        return not any(re.fullmatch(r"(19|20)\d\d", cell.strip()) for cell in cells)
    whole = sum(bool(_WHOLE.fullmatch(cell.strip())) for cell in cells)
    if whole or (steps <= {1} and labels[0] in (0, 1)[: len(labels)]):
        return not whole
    # Other rising numbers are names only if each has more digits than anything below.
    digits = max((len(re.split(r"[.,]", cell.strip().lstrip("+-"))[0]) for cell in cells), default=99)
    return len(labels) > 2 and labels[0] >= 10 ** (digits + 1) and not any("e" in c.lower() for c in cells)


def _is_title(row: Row, numeric: list[int]) -> bool:
    """One cell alone, over a table of several columns. R leaves a row index without a name."""
    return len(trimmed(row)) == 1 and numeric[-1] > 0


def _is_units(rows: list[Row], k: int, named: list[int], numeric: list[int]) -> bool:
    return k - 1 in named and all(_UNIT.fullmatch(rows[k][j].strip()) for j in numeric if j < len(rows[k]))


def _repeats(rows: list[Row], k: int, above: dict[int, tuple[int, int]]) -> bool:
    return any(above[j] >= above[k] for j in above if j < k)


def _skipped(numbers: list[int], rows: list[Row]) -> list[str]:
    if not numbers:
        return []
    text = " ".join(cell for cell in rows[numbers[0]] if cell).strip()
    return [f"Skipped {rows_named([k + 1 for k in numbers])}, above the data: {shown(text)}."]
