"""The widget in a real JupyterLab, in Chromium, on a small input and on ten times as much."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.dashboard import PLAY, launch_chromium, report, slider_time
from benchmarks.measure import header, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from app.jupyterlab_driver import jupyterlab

SHOW = """\
from knothe.data import TARGETS
from knothe_app import explore
widget = explore(TARGETS["banana"].sample({rows}), family="map")
widget"""
# Some thirty steps, which at ten times the speed is more than any screen can show.
LONG_FIT = """\
from knothe.experiment.sources import as_table
table = as_table(TARGETS["ring"].sample({rows}))
widget.experiment.use(table, family="map", order=8, optimizer="BFGS")"""


def main() -> None:
    header("JupyterLab", "What", "Ours", "Target", "Unit")
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for rows in (2000, 20_000):
            cells = [cell.format(rows=rows) for cell in (SHOW, LONG_FIT)]
            with tempfile.TemporaryDirectory() as folder, jupyterlab(browser, Path(folder), cells) as tab:
                tab.run(0)
                tab.idle()
                refit = slider_time(tab, "Order", [1, 2, 3, 4, 6, 7, 8, 9, 10])
                row(f"{rows:,} rows: order changed to repaint", refit, "", "ms")
                morph = slider_time(tab, "Morph", [k / 10 for k in range(9, -1, -1)])
                row(f"{rows:,} rows: morphing to repaint", morph, "", "ms")
                with tab.repainting():
                    tab.run(1)
                tab.control("Speed").select_option("10×")
                rate = tab.button("Play training").evaluate(PLAY, tab.screen.element_handle())
                report(f"{rows:,} rows: playback", rate, 10, "frames/s", at_least=True)


if __name__ == "__main__":
    main()
