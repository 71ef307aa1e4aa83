"""Every notebook runs from top to bottom, with no warning, in an empty folder."""

from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def test_there_is_a_notebook_on_each_subject():
    subjects = {"start", "triangular-maps", "tt-and-transforms", "deep-tt", "several-fidelities"}
    assert {path.stem for path in NOTEBOOKS} >= subjects


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "Clear the outputs: they run to megabytes."

    nbclient.NotebookClient(notebook, timeout=300, shutdown_kernel="immediate").execute(cwd=tmp_path)
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if "Warning" in output.get("text", "")] == []
    assert any("application/vnd.holoviews_exec.v0+json" in output.get("data", {}) for output in outputs)
