"""Cells to numbers, with the decimal mark that the file's own cells point to."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from knothe.core.arrays import Array
from knothe.data.reading.grid import is_text
from knothe.data.spelling import (
    BLANKS,
    GAPS,
    GROUPING,
    LEDGER_NEGATIVE,
    SYMBOL,
    SYMBOLS,
    WITH_COMMA,
    WITH_POINT,
    bare,
    is_gap,
    is_number,
    number_pattern,
    shown,
)

_SAMPLE_CELLS = 100
_PLACES = np.sort(np.arange(_SAMPLE_CELLS) * 0.618034 % 1)  # a plain stride could fall in step with gaps
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})(e[-+]?[0-9]+)?")
_GAPS = pa.array(sorted(GAPS))
_USUAL_GAPS = pa.array(["", "NA"])


@dataclass
class Survey:
    """What cells from all over a column of text say about it."""

    cells: list[str]  # no gaps
    numbers: int = 0
    symbol: str = ""  # a currency or percent sign that most numbers carry
    votes: Counter[str] = field(default_factory=Counter)  # cells that only this decimal mark explains
    unsure: dict[str, list[str]] = field(default_factory=dict)  # by mark: cells such as 1.234 and 1,234

    @property
    def is_numeric(self) -> bool:
        return 2 * self.numbers >= len(self.cells)

    @property
    def mark(self) -> str | None:
        """The decimal mark, if the column settles it. One slip does not outvote a column of 1.234."""
        mark, other = (".", ",") if self.votes["."] >= self.votes[","] else (",", ".")
        return mark if 10 * self.votes[mark] > len(self.unsure.get(other, ())) else None


def survey(column: pa.ChunkedArray) -> Survey:
    if not is_text(column):
        return Survey([])
    found = _survey(_sample(column))
    if len(column) > _SAMPLE_CELLS and len(found.cells) < _SAMPLE_CELLS / 4:
        column = column.filter(pc.invert(gaps(column)))
        found = _survey(_sample(column))
    if len(column) > _SAMPLE_CELLS and found.numbers and not found.mark:
        marked = column.filter(pc.or_(pc.match_substring(column, "."), pc.match_substring(column, ",")))
        closer = _survey(_sample(marked))
        found.votes, found.unsure = closer.votes, closer.unsure
    return found


def _sample(column: pa.ChunkedArray) -> list[str]:
    if len(column) > _SAMPLE_CELLS:
        column = column.take((_PLACES * len(column)).astype(int))
    return [cell for cell in column.to_pylist() if cell and not is_gap(cell)]


def _survey(cells: list[str]) -> Survey:
    if all(map(_PLAIN_DECIMAL.fullmatch, cells[::4])) and len(cells) > 40:  # the usual case, at little cost
        return Survey(cells, len(cells), votes=Counter({".": len(cells)}))
    numbers = list(filter(is_number, cells))
    found, joined = Survey(cells, len(numbers)), "".join(numbers)
    found.symbol = next((sign for sign in SYMBOLS if 2 * joined.count(sign) > len(numbers)), "")
    for text in map(bare, numbers):
        point, comma = WITH_POINT.fullmatch(text), WITH_COMMA.fullmatch(text)
        has_exponent = "e" in text.lower()
        if not (point and comma):
            found.votes["." if point else ","] += 1
        elif mark := "." if "." in text else "," if "," in text else "":
            if has_exponent:
                found.votes[mark] += 1
            else:
                found.unsure.setdefault(mark, []).append(text)
    return found


def decimal_mark(own: Survey, in_file: set[str | None], delimiter: str) -> str:
    """The column's own mark, else the one its neighbours agree on. Raises where it would be a guess."""
    marks = {mark for mark in in_file if mark}
    if own.mark or len(marks) == 1:
        return own.mark or marks.pop()
    if not own.unsure:
        return "."
    mark = max(own.unsure, key=lambda key: len(own.unsure[key]))
    if (mark == ",") == (delimiter == ";"):  # semicolons go with decimal commas
        return mark
    example = own.unsure[mark][0]
    raise ValueError(
        f"{shown(example)} could mean {example.replace(mark, '')} or a number with three decimals. "
        'Save the file as .xlsx, or pass decimal="." or decimal=","'
    )


def gaps(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.is_in(pc.ascii_lower(pc.utf8_trim(column, BLANKS)), _GAPS), pc.is_null(column))


def to_numbers(column: pa.ChunkedArray, mark: str, symbol: str) -> tuple[Array, NDArray[np.intp]]:
    """The values, NaN where there is none, and the positions of cells that are neither number nor gap."""
    parts = [_chunk_to_numbers(chunk, mark, symbol) for chunk in column.chunks]
    values = np.concatenate(parts)
    strays = np.flatnonzero(np.isinf(values))
    values[strays] = np.nan
    return values, strays


def _chunk_to_numbers(cells: pa.Array, mark: str, symbol: str) -> Array:
    """Infinity marks a cell that cannot be read."""
    if not is_text(cells):
        return _floats(cells)
    if not symbol and (mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py()):
        plain = pc.ascii_trim_whitespace(cells if mark == "." else pc.replace_substring(cells, ",", "."))
        missing = pc.is_in(plain, _USUAL_GAPS)
        try:
            return _floats(pc.if_else(missing, None, plain) if missing.true_count else plain)
        except pa.ArrowInvalid:
            pass
    missing, cells = gaps(cells), pc.utf8_trim(cells, BLANKS)
    if symbol:
        cells = pc.replace_substring_regex(
            cells, SYMBOL.pattern.replace(SYMBOLS, symbol), "", max_replacements=1
        )
    cells = pc.replace_substring_regex(cells, LEDGER_NEGATIVE.pattern, r"-\1\2")
    valid = pc.match_substring_regex(cells, f"^{number_pattern(mark)}$")
    cells = pc.if_else(valid, cells, pc.if_else(missing, "nan", "inf").cast(cells.type))
    thousands = "," if mark == "." else "."
    for pattern, plain_form in ((f"[+{thousands}{GROUPING}]", ""), ("[−–]", "-"), ("[dD]", "e"), (",", ".")):
        cells = pc.replace_substring_regex(cells, pattern, plain_form)
    return _floats(pc.if_else(missing, None, cells))


def _floats(cells: pa.Array) -> Array:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
