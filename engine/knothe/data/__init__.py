"""Where samples come from: built-in targets, and users' files."""

from knothe.data.limits import MAX_FILE_BYTES
from knothe.data.table import ColumnInfo, Samples, Table, read_samples, read_table
from knothe.data.target import Target
from knothe.data.targets import TARGETS
from knothe.data.writing import samples_to_csv

__all__ = [
    "MAX_FILE_BYTES",
    "TARGETS",
    "ColumnInfo",
    "Samples",
    "Table",
    "Target",
    "read_samples",
    "read_table",
    "samples_to_csv",
]
