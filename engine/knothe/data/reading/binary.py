"""Parquet and .npy, whose columns come with their types."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knothe.data.limits import MAX_UNPACKED_BYTES, check_shape, check_size
from knothe.data.npy import read_npy
from knothe.data.reading.grid import Grid

_NOT_PLAIN = "neither numbers nor text"


def read_array(content: bytes) -> Grid:
    array = read_npy(content)
    names = list(array.dtype.names or ())
    if array.ndim not in ((1,) if names else (1, 2)):
        raise ValueError(f"Expected an array of shape (rows, columns), got {array.shape}. Reshape it first.")
    check_shape(len(array), len(names) or (array.shape[1] if array.ndim == 2 else 1))
    columns = []
    for values in [array[name] for name in names] or np.atleast_2d(array.T):
        if values.ndim != 1 or values.dtype.kind not in "biufUSM":
            raise ValueError(f"Expected an array of real numbers, got {array.dtype}.")
        cells = values.astype(np.float64) if values.dtype.kind in "biuf" else values.astype(str)
        columns.append(pa.chunked_array([cells]))
    return Grid(names or None, columns, np.arange(len(array)) + 1, typed_in=False)


def read_parquet(content: bytes) -> Grid:
    try:
        return _read_parquet(pa.BufferReader(content))
    except (pa.ArrowException, OSError, LookupError, TypeError) as error:
        raise ValueError(f"The Parquet file is cut off or damaged: {error!s:.200}") from error


def _read_parquet(source: pa.BufferReader) -> Grid:
    metadata = pq.read_metadata(source)
    groups = [metadata.row_group(k) for k in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    check_shape(rows, metadata.num_columns)
    check_size("bytes, unpacked", sum(group.total_byte_size for group in groups), MAX_UNPACKED_BYTES)
    schema = metadata.schema.to_arrow_schema()
    plain = [k for k, field in enumerate(schema) if _is_plain(field.type)]
    names = [schema.names[k] for k in plain]
    if len(set(names)) < len(names):
        raise ValueError(f"The columns need different names, got {names}.")
    # Text stays in its dictionary until its full size is known: one long cell may repeat in every row.
    table = pq.ParquetFile(source, metadata=metadata, read_dictionary=names).read(names, use_threads=False)
    check_size("bytes, unpacked", sum(map(_full_size, table.columns)), MAX_UNPACKED_BYTES)

    empty = pa.chunked_array([pa.nulls(rows)])
    grid = Grid(schema.names, [empty] * len(schema), np.arange(rows) + 1, typed_in=False)
    grid.left_out = dict.fromkeys(set(range(len(schema))) - set(plain), _NOT_PLAIN)
    indices = (schema.pandas_metadata or {}).get("index_columns", ())
    for k, name in zip(plain, names, strict=True):
        column = table[name]
        column.validate(full=True)
        if len(column) != rows:
            raise ValueError(f"The Parquet file is damaged: {name!r} has {len(column):,} of {rows:,} rows.")
        grid.columns[k] = (
            column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        )
        if name in indices:
            grid.left_out[k] = "a row index"
    return grid


def _is_plain(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_plain(kind.value_type)
    tests = (pa.types.is_primitive, pa.types.is_decimal, pa.types.is_string, pa.types.is_large_string)
    return any(test(kind) for test in tests)


def _full_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return column.nbytes
    return sum(
        pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0 for part in column.chunks
    )
