"""Run every benchmark, each in a process of its own. The output is Markdown."""

import subprocess
import sys

BENCHMARKS = ("maps", "tt_layer", "fit", "operations", "data", "dashboard", "own_data", "pages", "notebook")

for name in BENCHMARKS:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
