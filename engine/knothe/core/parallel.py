"""Row blocks that fit the cache, spread over a few threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

MAX_THREADS = 4  # past this, NumPy's short calls spend their time waiting for the interpreter
THREAD_ROWS = 15_000  # a thread with fewer rows costs more than it saves
BLOCK_ROWS = 25_000

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_callers = 0
_allowed_threads: list[int] = []


def row_blocks(count: int, most: int, multiple: int = 1) -> list[slice]:
    """A `multiple` of slices of near-equal length, at most `most`, that cover `count` rows."""
    pieces = -(-count // (most * multiple)) * multiple
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


@cache
def _keep_blocks_on_the_heap() -> None:
    """glibc returns a freed block's pages and faults them in again, until it has freed a large one."""
    np.empty(30_000_000, np.uint8)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads the caller may use in its place.

    Its own threads only slow our thin products down. Callers overlap, so the first one in gets the
    threads that BLAS was allowed (OMP_NUM_THREADS, threadpoolctl) and the last one out restores them.
    """
    global _callers
    _keep_blocks_on_the_heap()
    with _lock:
        _callers += 1
        first = _callers == 1
        if first:
            _allowed_threads[:] = [library.get_num_threads() for library in _blas_libraries()]
            for library in _blas_libraries():
                library.set_num_threads(1)
        threads = min([MAX_THREADS, *_allowed_threads]) if first else 1
    try:
        yield threads
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                for library, allowed in zip(_blas_libraries(), _allowed_threads, strict=True):
                    library.set_num_threads(allowed)


def map_threads(
    work: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool = True
) -> list[Result]:
    with serial_blas() as threads:
        return _mapped(work, items, threads if worthwhile else 1)


def each_block(work: Callable[[slice], None], count: int, most: int, least: int = THREAD_ROWS) -> None:
    """Call `work` on blocks of at most `most` rows. A thread gets `least` rows or more, in longer blocks."""
    with serial_blas() as allowed:
        threads = max(min(allowed, count // least), 1)
        rows = min(most, BLOCK_ROWS * min(threads, 2))
        _mapped(work, row_blocks(count, rows, threads), threads)


def _mapped(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
