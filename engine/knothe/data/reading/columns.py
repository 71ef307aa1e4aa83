"""What each column holds, and whether it is a sample of anything."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from knothe.core.arrays import Array
from knothe.data.reading.grid import is_text
from knothe.data.reading.numbers import Survey, gaps, to_numbers
from knothe.data.spelling import BLANKS, DATE, LEDGER_NEGATIVE, shown
from knothe.data.table import ColumnInfo, counted

FEW_VALUES = 10
MAX_LABELS = 20
_INDEX_NAME = re.compile(
    r"[._]?(#|unnamed: \d+|id|idx|index|row|nr?\.|nr|no\.|obs|chain|draw|iter|iteration|walker)|.*[ _.]id",
    re.IGNORECASE,
)
_MISSING_CODES = (-99, -999, -9999, -99999, -999.9, -999.25, 999, 9999, 99999)


def read_column(
    name: str, cells: pa.ChunkedArray, found: Survey, mark: str, row_numbers: NDArray[np.intp]
) -> ColumnInfo:
    if pa.types.is_temporal(cells.type):
        return _dates(name, cells)
    if not found.is_numeric or pa.types.is_boolean(cells.type):
        dates = sum(bool(DATE.fullmatch(cell.strip())) for cell in found.cells)
        return _dates(name, cells) if 2 * dates > len(found.cells) else _labels(name, cells.cast(pa.string()))
    values, strays = to_numbers(cells, mark, found.symbol)
    count = np.count_nonzero(~np.isnan(values))
    remarks, reason = [], ""
    if len(strays):
        texts = cells.take(strays[:3]).cast(pa.string()).to_pylist()
        named = ", ".join(
            f"{shown(text)} in row {row_numbers[k]}" for text, k in zip(texts, strays, strict=False)
        )
        named += f" and {len(strays) - 3:,} more" if len(strays) > 3 else ""
        remarks.append(f"has {counted(len(strays), 'cell')} with no finite number, taken as a gap: {named}")
        if len(strays) > max(2, 0.2 * count):
            reason = f"numbers mixed with other cells, such as {named}"
    if not count:
        return ColumnInfo(name, reason=reason or "empty")
    if found.symbol:
        remarks.append(f"was read without its {found.symbol} sign")
    if negative := next(filter(LEDGER_NEGATIVE.match, found.cells), None):
        remarks.append(f"has cells such as {shown(negative)}, which were read as negative")
    if separated := found.unsure.get("," if mark == "." else "."):
        remarks.append(f"has thousands separators, as in {shown(separated[0])}")
    return ColumnInfo(name, values, reason, tuple(remarks))


def _dates(name: str, cells: pa.ChunkedArray) -> ColumnInfo:
    try:
        if is_text(cells):
            cells = pc.if_else(gaps(cells), None, pc.utf8_trim(cells, BLANKS))
        days = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
    except pa.ArrowException:  # 01/02/2024 has two readings, so only ISO dates become numbers
        return ColumnInfo(name, reason="dates or times")
    return ColumnInfo(name, days.to_numpy() / 86_400e6, "dates or times", ("was read as days since 1970",))


def _labels(name: str, cells: pa.ChunkedArray) -> ColumnInfo:
    if len(cells[:1000].unique()) > 5 * MAX_LABELS:
        return ColumnInfo(name, reason="text")
    cells = pc.if_else(gaps(cells), None, pc.utf8_trim(cells, BLANKS))
    labels = cells.unique().drop_null()
    if not 2 <= len(labels) <= MAX_LABELS:
        return ColumnInfo(name, reason="text")
    labels = labels.sort()
    key = ", ".join(f"{code} for {shown(label)}" for code, label in enumerate(labels.to_pylist()))
    return ColumnInfo(
        name, pc.index_in(cells, labels).cast(pa.float64()).to_numpy(), "text", (f"was coded as {key}",)
    )


def judge(column: ColumnInfo, unnamed_first: bool) -> ColumnInfo:
    """Add the reason to leave out a column of numbers, or what to know about it."""
    if column.values is None or column.reason:
        return column
    present = ~np.isnan(column.values)
    values = column.values if present.all() else column.values[present]
    if not len(values):
        return ColumnInfo(column.name, reason="empty")
    remarks = list(column.remarks)
    distinct = np.unique(values[:: len(values) // 1000 + 1])
    distinct = np.unique(values) if len(distinct) <= FEW_VALUES else distinct
    if len(distinct) <= FEW_VALUES and len(values) >= 3 * len(distinct):
        remarks.append(
            f"takes only {counted(len(distinct), 'distinct value')}, which a density describes poorly"
        )
    for code in {values.min(), values.max()}.intersection(_MISSING_CODES):
        rest = values[values != code]
        if len(rest) and abs(code) > 5 * np.abs(rest).max():
            remarks.append(
                f"holds {code:g} in {counted(len(values) - len(rest), 'row')}: if that marks a gap, write NA"
            )
    reason = ""
    if column.name.endswith("__"):
        reason = "the sampler's own"
    elif len(distinct) == 1 and len(values) > 1:
        reason = "constant"
    elif _is_compact_date(column.name, values):
        reason = "dates or times"
    elif _is_index(column.name, values, unnamed_first):
        reason = "a row index"
    return replace(column, reason=reason, remarks=tuple(remarks))


def _is_compact_date(name: str, values: Array) -> bool:
    """20240131, or a number under a name that says it is a date."""
    if (
        re.search(r"(^|[\W_])(date|datum|datetime|timestamp)($|[\W_])", name, re.IGNORECASE)
        and values.min() > 10_000
    ):
        return True
    if not 19000101 <= values.min() <= values.max() <= 21001231:
        return False
    month, day = np.divmod(values % 10_000, 100)
    return bool(np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day % 1 == 0)))


def _is_index(name: str, values: Array, unnamed_first: bool) -> bool:
    head = values[:10_000]
    whole = np.all(head == np.round(head))
    if whole and (unnamed_first or _INDEX_NAME.fullmatch(name)):
        return True
    if len(head) < 5:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(head)
        step = np.median(steps)
        even = step != 0 and np.mean(np.abs(steps - step) <= 1e-6 * abs(step)) >= 0.8
    return bool(even and (len(head) >= 20 or (whole and step == 1)))
