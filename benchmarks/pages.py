"""The Transforms, Compare and Lessons pages, served, in Chromium."""

import statistics

from playwright.sync_api import sync_playwright

from benchmarks.dashboard import Visitor, launch_chromium, report, served, slider_time
from benchmarks.measure import header, row
from knothe.experiment.lessons import LESSONS

# Milliseconds from a click or a choice until all work is done and painted, by the page's own clock.
SETTLE = """(control, [screen, option]) => new Promise((done) => {
    const [start, before] = [performance.now(), screen.dataset.painted]
    const check = () => screen.dataset.painted != before && screen.dataset.settled == "true"
        && screen.ariaBusy == "false" && done(performance.now() - start)
    new MutationObserver(check).observe(screen, {attributes: true})
    if (option == null) return control.click()
    control.value = option
    control.dispatchEvent(new Event("change"))
})"""
UNSEEN = "seed=54321"  # so that no fit comes from the server's cache
POSITIONS = [k / 10 for k in range(-5, 5)]
LONGEST = ",".join(["affine", "shear", "warp", "poly"] * 2)


def pressed(tab: Visitor, name: str) -> float:
    return float(tab.button(name).evaluate(SETTLE, [tab.screen.element_handle(), None]))


def chosen(tab: Visitor, label: str, options: list[str]) -> float:
    screen = tab.screen.element_handle()
    return statistics.median(tab.control(label).evaluate(SETTLE, [screen, option]) for option in options)


def transforms(tab: Visitor) -> None:
    tab.open("?page=transforms")
    report("a transform's slider to repaint", slider_time(tab, "angle 1-2", POSITIONS), 100, "ms")
    tab.open(f"?page=transforms&core_rank=24&basis_1=48&basis_2=48&chain={LONGEST}")
    report(
        "the same with 8 transforms, rank 24, 48 bumps", slider_time(tab, "angle 1-2", POSITIONS), 100, "ms"
    )
    row("opening the network, which loads torch and trains", pressed(tab, "Network"), "", "ms")
    report("the context slider to repaint", slider_time(tab, "Context", POSITIONS), 100, "ms")


def compare(tab: Visitor, rows: int) -> None:
    tab.open(f"?page=compare&samples={rows}&{UNSEEN}")
    targets = ["Funnel", "Two moons", "Banana"]
    row(
        f"{rows:,} rows: new data to both fits and their verdicts", chosen(tab, "Data", targets[:2]), "", "ms"
    )
    row(f"{rows:,} rows: model B's rank to picture", slider_time(tab, "Rank", [2, 3, 4, 5, 6]), "", "ms")
    tab.choose("Data", targets[-1])
    row(f"{rows:,} rows: the whole sweep over order", pressed(tab, "Sweep"), "", "ms")
    row(f"{rows:,} rows: opening a result", chosen(tab, "Open", ["Order 2", "Order 4", "Order 8"]), "", "ms")
    row(f"{rows:,} rows: the whole sweep over rank", pressed(tab, "Rank and basis size of a TT"), "", "ms")


def lessons(tab: Visitor) -> None:
    for who in ("the first student", "later students"):
        tab.open("?page=lessons")
        row(
            f"opening a lesson, for {who}",
            statistics.median(pressed(tab, "Next lesson") for _ in list(LESSONS)[1:]),
            "",
            "ms",
        )


def main() -> None:
    header("Transforms, Compare and Lessons", "What", "Ours", "Target", "Unit")
    with served() as (address, _), sync_playwright() as playwright:
        tab = Visitor(launch_chromium(playwright), address)
        transforms(tab)
        for rows in (2000, 20_000):
            compare(tab, rows)
        lessons(tab)


if __name__ == "__main__":
    main()
