"""The sizes past which a file is refused, before its content is unpacked or parsed."""

from knothe.core.limits import MAX_ROWS

MAX_FILE_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_FILE_COLUMNS = 10_000  # a sampler's output may hold many more columns than a model takes
MAX_FILE_CELLS = 60_000_000
MAX_WORKBOOK_CELLS = 20_000_000


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"The file is too large: it has {size:,} {what}, and the limit is {limit:,}.")


def check_shape(rows: int, columns: int, cells: int = MAX_FILE_CELLS) -> None:
    check_size("rows", rows, MAX_ROWS)
    check_size("columns", columns, MAX_FILE_COLUMNS)
    check_size("cells", rows * columns, cells)
