"""Downloads: the script repeats the fit, and users' text stays text."""

import csv
import io
import runpy

import numpy as np
import pytest

import knothe
from knothe.experiment import Experiment, exports
from oracles import banana, normals

NAMES = ["<b>x</b>", "$$x$$", "=1+1", "a\"b'c\\"]
FILE = 'it\'s"); raise SystemExit(".csv'


def awkward_file():
    text = io.StringIO()
    csv.writer(text).writerows(
        [NAMES, *np.hstack([banana(normals(150)), np.exp(normals(150, seed=1))]).tolist()]
    )
    return text.getvalue().encode()


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "ring", "order": 3, "robust": False, "optimizer": "BFGS", "seed": 3},
        {"target": "penguins", "family": "tt", "rank": 2, "basis_size": 6, "transforms": ["warp"]},
        {"target": "chain", "dim": 3, "family": "auto", "seed": 5},
        {"target": "draw", "family": "tt", "seed": 2},
        {
            "target": "data",
            "family": "map",
            "columns": NAMES[::-1],
            "bounds": {NAMES[3]: (np.float64(0), np.inf)},
        },
        {"target": "data", "family": "auto", "bounds": {NAMES[2]: (0, None)}},
    ],
)
def test_the_script_gives_the_model_on_the_page(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment = Experiment(n_samples=200)
    if settings["target"] == "data":
        (tmp_path / FILE).write_bytes(awkward_file())
        experiment.load(awkward_file(), FILE)
        experiment.wait()
    experiment.param.update(settings)
    run = experiment.wait()
    name, content = exports.script_file(run.plan)
    (tmp_path / name).write_bytes(content)
    rows = runpy.run_path(name)["held_out"]

    assert np.array_equal(rows, run.dataset.held_out)
    downloaded = knothe.load(exports.model_file(run.last.model).content)
    repeated = knothe.load("model.knothe")
    assert repeated.columns == downloaded.columns == run.dataset.columns
    assert repeated.pullback_logpdf(rows) == pytest.approx(downloaded.pullback_logpdf(rows), abs=1e-6)


def test_conditional_samples_hold_their_column_and_names_stay_text():
    experiment = Experiment()
    experiment.load(awkward_file(), FILE)
    experiment.wait()
    experiment.family = "map"
    content = exports.samples_file(experiment.model, 2000, ((NAMES[0], 2.0),)).content
    header, *rows = csv.reader(io.StringIO(content.decode()))
    values = np.array(rows, dtype=float)
    assert header == [NAMES[0], NAMES[1], "'=1+1", NAMES[3]]
    assert set(values[:, 0]) == {2.0}
    assert np.array_equal(values, experiment.model.conditional_sample(2000, [0], [2.0], random_state=0))


def test_too_many_samples_are_refused():
    with pytest.raises(ValueError, match="number of samples"):
        exports.samples_file(Experiment(order=1).model, 10**9)


def test_holding_a_column_where_it_cannot_be_held():
    run = Experiment().wait()
    assert exports.caution(run.dataset, {"x1": 0.5}) == exports.caution(run.dataset, {}) == ""
    assert "x1 = 9 lies outside the data" in exports.caution(run.dataset, {"x1": 9})
    with pytest.raises(ValueError, match="Under Data, move x2 to the top"):
        exports.samples_file(run.last.model, 5, (("x2", 0.0),))
