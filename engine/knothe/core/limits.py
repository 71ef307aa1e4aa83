"""The sizes past which the library refuses, before it takes any memory."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 200_000_000
MAX_ORDER = 20
MAX_TERMS = 5_000
MAX_QUADRATURE_POINTS = 200
MAX_RANK = 128
MAX_BASIS_SIZE = 256
MAX_STAGES = 64


def check_count(what: str, value: object, low: int, high: int) -> int:
    """Return `value` if it is a whole number in [low, high]."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ValueError(f"{what} must be a whole number, got {value!r}.")
    count = value.__index__()
    if not low <= count <= high:
        raise ValueError(f"{what} must be from {low:,} to {high:,}, got {count:,}.")
    return count
