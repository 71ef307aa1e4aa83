"""A real JupyterLab on loopback, with none of the user's settings and no call to the outside."""

import json
import os
import re
import secrets
import subprocess
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect

from app.browser import PATIENCE_MS, Visitor, running

OPTIONS = (
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}


class Notebook(Visitor):
    def run(self, place):
        """Run a code cell, and return the area of its output."""
        cell = self.page.locator(".jp-CodeCell").nth(place)
        prompt = cell.locator(".jp-InputPrompt")
        before = prompt.inner_text()
        prompt.click()
        self.page.keyboard.press("Control+Enter")
        expect(prompt).not_to_have_text(before, timeout=PATIENCE_MS)
        expect(prompt).to_have_text(re.compile(r"\[\d+\]"), timeout=PATIENCE_MS)
        return cell.locator(".jp-OutputArea")


@contextmanager
def jupyterlab(browser, folder, cells, viewport=None):
    """A notebook of these code cells, open in a tab, with its kernel ready."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=KERNEL)
    nbformat.write(notebook, folder / "test.ipynb")
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    token = secrets.token_hex()
    environment = os.environ | dict.fromkeys(homes, str(folder / "home")) | {"JUPYTER_TOKEN": token}
    news = folder / "home/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    news.parent.mkdir(parents=True)
    news.write_text('{"fetchNews": "false"}')  # or its question would cover the widget
    with running("-m", "jupyterlab", *OPTIONS, cwd=folder, env=environment, stderr=subprocess.DEVNULL):
        tab = Notebook(browser, _address(folder / "home"), viewport or {"width": 1366, "height": 1100})
        try:
            tab.page.goto(f"{tab.origin}lab/tree/test.ipynb?token={token}")
            tab.page.get_by_text(re.compile(r"Python 3.* \| Idle")).wait_for()
            yield tab
        finally:
            tab.close()


def _address(runtime):
    """The server writes it to a file once it listens."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not list(runtime.glob("jpserver-*-open.html")):  # written after the file that is read below
        if time.monotonic() > deadline:
            raise TimeoutError("JupyterLab did not start.")
        time.sleep(0.1)
    return json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
