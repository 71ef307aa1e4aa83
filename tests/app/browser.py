"""A real server and a real browser, driven as a user would."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import psutil
from playwright.sync_api import expect

PROJECTOR = {"width": 1366, "height": 768}
PATIENCE_MS = 60_000


def launch_chromium(playwright):
    """The Chromium on PATH, or else the one that Playwright installed."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    # With no GPU it would emulate one, which is slow and paints one picture in two ways.
    return playwright.chromium.launch(
        executable_path=found, args=["--disable-gpu", "--disable-accelerated-2d-canvas"]
    )


@contextmanager
def running(*arguments, **options):
    """A Python process and its children, which end with the block."""
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, **options)
    try:
        yield process
    finally:
        family = [process, *process.children(recursive=True)] if process.poll() is None else []
        for member in family:
            member.kill()
        process.communicate()


@contextmanager
def served(*arguments, **options):
    """The `knothe` command on a free port. Yields its address and its process."""
    with running(
        "-m", "knothe_app.launcher", "--no-browser", "--port", "0", *arguments, **options
    ) as process:
        yield re.search(r"http://\S+", process.stdout.readline()).group(), process


class Visitor:
    """One tab. `problems` collects console errors, and requests to anywhere but `origin`."""

    def __init__(self, browser, origin, viewport=PROJECTOR):
        self.origin, self.problems = origin, []
        self.page = browser.new_context(viewport=viewport).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("console", lambda said: said.type == "error" and self.problems.append(said.text))
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.route(lambda url: not url.startswith((origin, "blob:", "data:")), self._refuse)
        self.screen = self.page.locator(".screen")

    def _refuse(self, route):
        self.problems.append(f"Request to {route.request.url}")
        route.abort()

    def open(self, query=""):
        self.page.goto(self.origin + query)
        self.idle()
        return self

    def close(self):
        self.page.context.close()

    def idle(self):
        """Wait until no work is left and the last frame is painted."""
        self.page.locator(".screen[aria-busy=false][data-settled=true]").wait_for()

    @contextmanager
    def repainting(self):
        """Around an action that must lead to a new frame. Waits for the work to end."""
        before = self.screen.get_attribute("data-painted")
        yield
        expect(self.screen).not_to_have_attribute("data-painted", before, timeout=PATIENCE_MS)
        self.idle()

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, label, option):
        """Pick from a menu."""
        with self.repainting():
            self.control(label).select_option(label=option)

    def slide(self, label, value):
        with self.repainting():
            self.control(label).fill(str(value))

    def press(self, name):
        with self.repainting():
            self.button(name).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def drag(self, element, start, end):
        """With the mouse, between two places given as shares of the element's width and height."""
        box, mouse = element.bounding_box(), self.page.mouse
        start, end = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=6)
        mouse.up()

    def go_to(self, page):
        """Open another page of the dashboard."""
        old = self.screen.element_handle()
        self.page.locator("nav").get_by_role("button", name=page).click()
        old.wait_for_element_state("hidden")
        self.idle()

    def upload(self, name, content):
        with self.repainting():
            self.page.locator("input[type=file]").set_input_files(
                {"name": name, "mimeType": "", "buffer": content}
            )

    def card(self, heading):
        return self.page.get_by_role("region", name=heading, exact=True)

    def pixels(self, heading):
        """What a card's plot has painted, to compare with what it paints later."""
        return self.card(heading).locator("canvas").first.evaluate("canvas => canvas.toDataURL()")

    def plotted(self, heading):
        """The numbers that the browser holds for a card's plot, and which points are selected."""
        return (
            self.card(heading)
            .locator(".plot > *")
            .evaluate(
                """(el) => [...Bokeh.index.all_views()].find((view) => view.el === el).model.renderers
                .map((renderer) => renderer.data_source)
                .map(({data, selected}) => [...Object.values(data), selected.indices].join(";"))"""
            )
        )

    def message(self):
        return self.page.locator(".message")
