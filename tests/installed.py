"""Check a copy of Knothe that is installed elsewhere: python tests/installed.py ENVIRONMENT."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent / "app"))
from browser import Visitor, launch_chromium

IN_A_NOTEBOOK = """
import importlib.metadata, sys
import knothe
assert sys.prefix in knothe.__file__ and "torch" not in sys.modules
tops = {file.parts[0] for file in importlib.metadata.files("knothe")}
assert not tops & {"app", "engine"}, tops
from knothe_app import explore
widget = explore(target="penguins")
assert widget.experiment.wait().last.model.dim == 4
assert widget.__panel__().get_root().references()
from knothe.tt import TTDensityLayer
versions = {name: importlib.metadata.version(name) for name in ("panel", "bokeh", "numpy")}
print(sys.version.split()[0], versions)
"""


def main(environment):
    programs = Path(environment).resolve() / ("Scripts" if sys.platform == "win32" else "bin")
    with tempfile.TemporaryDirectory() as elsewhere, sync_playwright() as playwright:
        subprocess.run([programs / "python", "-c", IN_A_NOTEBOOK], cwd=elsewhere, check=True)
        command = [programs / "knothe", "--no-browser", "--port", "0"]
        with subprocess.Popen(command, cwd=elsewhere, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline()).group()
                visitor = Visitor(launch_chromium(playwright), address).open()
                before = visitor.pixels("Data and density")
                visitor.choose("Data", "Ring")
                assert visitor.pixels("Data and density") != before
                visitor.press("Inside")
                for page in ("Transforms", "Compare", "Lessons"):
                    visitor.go_to(page)
                assert visitor.problems == []
            finally:
                server.kill()
    print("The installed copy serves a working page, and explore() works.")


if __name__ == "__main__":
    main(sys.argv[1])
