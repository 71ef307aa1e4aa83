"""Files that format version 1 wrote, and what their models gave then. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

from knothe import load

FOLDER = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_version_1_file_opens_whole(name):
    model, expected = load(FOLDER / f"{name}.knothe"), EXPECTED[name]
    assert (type(model).__name__, model.columns) == (expected["type"], ("<b>é</b>", "a\"b'c"))
    np.testing.assert_allclose(model.sample(3, 1), expected["samples"], rtol=0, atol=1e-7)
    np.testing.assert_allclose(
        model.pullback_logpdf(expected["samples"]), expected["logpdf"], rtol=0, atol=1e-7
    )
