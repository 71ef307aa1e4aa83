"""Clocks, memory gauges and tables that all benchmarks share."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

Job = Callable[[], Any]


def milliseconds(*jobs: Job, budget: float = 0.6, rounds: int = 3) -> list[float]:
    """The least time of each job. They take turns, so that drift in the machine hits all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for k, job in enumerate(jobs):
            end = time.perf_counter() + budget / rounds
            while (start := time.perf_counter()) < end:
                job()
                best[k] = min(best[k], 1e3 * (time.perf_counter() - start))
    return best


def time_and_memory(job: Job) -> tuple[float, float]:
    """Milliseconds, and how many megabytes the process grew by during the first call."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    job()
    first = 1e3 * (time.perf_counter() - start)
    sizes.append(process.memory_info().rss)
    done.set()
    watcher.join()
    again = milliseconds(job, budget=0.3, rounds=1) if first < 3000 else []
    return min([first, *again]), (max(sizes) - sizes[0]) / 1e6


def in_fresh_process(job: Job) -> tuple[float, float]:
    """`time_and_memory` where no earlier job has left memory behind to reuse."""
    context = multiprocessing.get_context("forkserver" if psutil.POSIX else "spawn")
    context.set_forkserver_preload(["knothe", "knothe.data.reading"])
    with context.Pool(1) as pool:
        return pool.apply(time_and_memory, (job,))


def header(title: str, *names: str) -> None:
    print(f"\n### {title}\n")
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def ratio(value: float, target: float) -> str:
    return f"{value:.1f}x" + ("" if value >= target else f" (short of {target:g})")


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return str(cell)
