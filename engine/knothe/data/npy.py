"""NumPy's own array format, checked against its length before any memory is taken."""

import io
import math
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format


def read_npy(content: bytes) -> np.ndarray:
    """A read-only view of `content`. Arrays of Python objects, which need pickle, are refused."""
    stream = io.BytesIO(content)
    try:
        first = npy_format.read_magic(stream) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise ValueError(f"The .npy header is damaged: {error}") from error
    if dtype.hasobject or not dtype.itemsize:
        raise ValueError(f"Expected an array of numbers, got {dtype}. Save it with dtype=float.")
    needed, held = math.prod(shape) * dtype.itemsize, len(content) - stream.tell()
    if needed != held or min(shape, default=0) < 0:
        raise ValueError(f"An array of shape {shape} takes {needed:,} bytes, but the file holds {held:,}.")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(
        shape, order="F" if fortran_order else "C"
    )
