"""What every format's reader returns."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass
class Grid:
    """Cells that have been found, but not yet read as numbers."""

    names: list[str] | None  # None where the file has no header
    columns: list[pa.ChunkedArray]
    row_numbers: NDArray[np.intp]
    notes: list[str] = field(default_factory=list)
    delimiter: str = ""
    typed_in: bool = True  # a person may have added totals and remarks, as none would to a binary file
    left_out: dict[int, str] = field(default_factory=dict)  # what the format itself says about columns


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))
