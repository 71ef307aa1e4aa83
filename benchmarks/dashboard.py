"""The served dashboard against its targets: in Chromium, and under a class of 30 on loopback."""

import statistics
import sys
import time
from itertools import cycle
from pathlib import Path

import holoviews as hv
import numpy as np
import panel as pn
from bokeh.document import Document
from bokeh.protocol import Protocol
from playwright.sync_api import sync_playwright

from benchmarks.classroom import VISITORS, attend
from benchmarks.measure import header, row
from knothe.experiment import Experiment, Run, frames
from knothe_app import plots
from knothe_app.figure import LiveFigure

sys.path.append(str(Path(__file__).parents[1] / "tests" / "app"))
from browser import Visitor, launch_chromium, served

# Milliseconds from moving a slider to the next painted frame, by the page's own clock.
MOVE = """(slider, [screen, value]) => new Promise((done) => {
    const start = performance.now()
    const observer = new MutationObserver(() => done(performance.now() - start))
    observer.observe(screen, {attributeFilter: ["data-painted"]})
    slider.value = value
    slider.dispatchEvent(new Event("input"))
})"""
# Frames painted a second. Two that the browser paints as one count once.
PLAY = """(button, screen) => new Promise((done) => {
    const times = []
    new MutationObserver(() => {
        if (!(performance.now() - times.at(-1) < 8)) times.push(performance.now())
        const rate = 1000 * (times.length - 1) / (times.at(-1) - times[0])
        if (screen.ariaBusy == "false" && times.length > 1) done(rate)
    }).observe(screen, {attributeFilter: ["data-painted"]})
    button.click()
})"""
FIRST_PLOTS = """() => {
    const painted = (root) => [...root.querySelectorAll("*")].some((node) =>
        node.matches(".screen[aria-busy=false][data-painted]") ||
        (node.shadowRoot && painted(node.shadowRoot)))
    return painted(document) && performance.now()
}"""


def report(what: str, value: float, target: float, unit: str, at_least: bool = False) -> None:
    met = value >= target if at_least else value <= target
    row(what, float(value), f"{target:g}{'' if met else ' (missed)'}", unit)


def slider_time(tab: Visitor, label: str, values: list[float]) -> float:
    times = []
    for value in values:
        times.append(tab.control(label).first.evaluate(MOVE, [tab.screen.element_handle(), value]))
        tab.idle()
    return statistics.median(times)


def in_the_browser(address: str) -> None:
    with sync_playwright() as playwright:
        browser, loads = launch_chromium(playwright), []
        for _ in range(6):  # each with an empty browser cache; the first also warms the server
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(address, wait_until="commit")
            loads.append(page.wait_for_function(FIRST_PLOTS, polling=50).json_value() / 1000)
            page.close()
        report("address entered to fitted plots", statistics.median(loads[1:]), 2.5, "s")

        # A seed of its own, and no value twice, so that nothing comes from the server's cache.
        tab = Visitor(browser, address).open("?seed=12345")
        report("order changed to picture", slider_time(tab, "Order", [1, 2, 3, 4, 6, 7, 8, 9, 10]), 250, "ms")
        report("scrubbing to repaint", slider_time(tab, "Step", [0, 1, 2, 3]), 100, "ms")
        report("morphing to repaint", slider_time(tab, "Morph", [k / 10 for k in range(1, 11)]), 100, "ms")
        tab.press("TT")
        report("rank changed to picture", slider_time(tab, "Rank", [1, 2, 3, 4, 5, 6, 7, 9, 10]), 250, "ms")

        tab.open("?target=ring&order=8&optimizer=BFGS&seed=12345")  # some thirty steps
        tab.control("Speed").select_option("10×")
        for what, button in (("playback", "Play training"), ("playing the morph", "Play morph")):
            rate = tab.button(button).evaluate(PLAY, tab.screen.element_handle())
            report(what, rate, 15, "frames/s", at_least=True)

        tab.open("?page=transforms")
        slider = tab.page.locator(".knobs input[type=range]").first
        low, high = (float(slider.get_attribute(end)) for end in ("min", "max"))
        values = np.linspace(low, high, 12)[1:-1].tolist()
        report(
            "a transform's slider to repaint",
            slider_time(tab, slider.get_attribute("aria-label"), values),
            100,
            "ms",
        )


def cpu_to_send(run: Run, live: bool) -> float:
    """Milliseconds of CPU to turn the five plots' frames into a message, our way or on DynamicMaps."""
    makers = {
        plots.DENSITY: frames.density_frame,
        plots.DISPLACEMENT: frames.displacement_frame,
        plots.REFERENCE: frames.reference_frame,
        plots.QQ: frames.qq_frame,
        plots.LOSS: lambda iterate: frames.loss_frame(run, iterate.number),
    }
    steps = [[make(iterate) for make in makers.values()] for iterate in run.iterates]
    document, events = Document(), []
    if live:
        figures = [LiveFigure(plot) for plot in makers]
        shown, writers = [each.figure for each in figures], [each.write for each in figures]
    else:
        pipes = [hv.streams.Pipe(data=frame) for frame in steps[0]]
        shown = [
            hv.DynamicMap(lambda data, plot=plot: plot(data), streams=[pipe])
            for plot, pipe in zip(makers, pipes, strict=True)
        ]
        writers = [pipe.send for pipe in pipes]
    document.add_root(pn.Row(*shown).get_root(document))
    document.to_json()
    document.on_change(lambda event: events.append(event))
    times = []
    for step, _ in zip(cycle(steps), range(20)):
        start = time.process_time()
        for write, frame in zip(writers, step, strict=True):
            write(frame)
        assert Protocol().create("PATCH-DOC", events).content_json
        times.append(1000 * (time.process_time() - start))
        events.clear()
    return statistics.median(times[1:])


def under_a_class() -> None:
    """On one link visitors share cached fits. With their own seeds every change is a new fit."""
    for own_seeds, processes in ((False, 1), (True, 1), (True, 2)):
        with served("--processes", str(processes)) as (address, process):
            waits, megabytes = attend(address, process, own_seeds)
        who = f"{VISITORS} visitors, {'own seeds' if own_seeds else 'one link'}, --processes {processes}"
        report(f"{who}: p95 to the refitted frame", np.quantile(waits, 0.95), 500, "ms")
        report(f"{who}: memory for each", megabytes, 20, "MB")


def main() -> None:
    header("Dashboard", "What", "Ours", "Target", "Unit")
    with served() as (address, _):
        in_the_browser(address)
    run = Experiment().wait()
    ours, theirs = cpu_to_send(run, live=True), cpu_to_send(run, live=False)
    report(f"server CPU to send a frame (DynamicMap: {theirs:.0f})", ours, round(theirs / 10, 1), "ms")
    under_a_class()


if __name__ == "__main__":
    main()
