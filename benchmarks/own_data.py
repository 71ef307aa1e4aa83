"""The served Fit page on an uploaded file, small and ten times larger, from the upload to the downloads."""

import time
from collections.abc import Callable
from functools import partial

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.dashboard import Visitor, launch_chromium, served, slider_time
from benchmarks.measure import header, row
from benchmarks.operations import mixture
from knothe.data import samples_to_csv

SIZES = (3_000, 30_000)


def until_idle(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def visit(tab: Visitor, server: psutil.Process, rows: int) -> dict[str, float]:
    content, before = samples_to_csv(mixture(rows), list("abcd")).encode(), server.memory_info().rss
    times = {"upload, to Auto's verdict": until_idle(partial(tab.upload, "mine.csv", content))}
    for model, slider in (("TT", "Rank"), ("Map", "Order")):
        times[f"choosing {model}, to its verdict"] = until_idle(partial(tab.press, model))
        times[f"{slider.lower()} changed to repaint"] = slider_time(tab, slider, [4, 1, 3])
    times["scrubbing to repaint"] = slider_time(tab, "Step", [0, 1, 2])
    times["morphing to repaint"] = slider_time(tab, "Morph", [0.2, 0.5, 0.8])
    times["another pair of columns"] = until_idle(partial(tab.choose, "Up", "d"))
    for view in ("Inside", "Pairs", "Conditional"):
        times[f"opening {view}"] = until_idle(partial(tab.press, view))
    times["the conditional's line to repaint"] = slider_time(tab, "Line", [0.3, 0.4, 0.5])
    tab.button("Export").click()
    for what in ("samples", "model", "script"):
        times[f"downloading the {what}"] = until_idle(partial(tab.press, f"Download {what}"))
    return times | {"the server's growth, MB": (server.memory_info().rss - before) / 1e6}


def main() -> None:
    results = []
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for rows in SIZES:
            with served() as (address, server):
                tab = Visitor(browser, address).open()
                results.append(visit(tab, server, rows))
                tab.close()
    header("The Fit page on a file of 4 columns, ms", "What", *(f"{rows:,} rows" for rows in SIZES))
    for what in results[0]:
        row(what, *(float(times[what]) for times in results))


if __name__ == "__main__":
    main()
