"""Views and plots, with no browser."""

import base64
import gc
import random
import threading
from urllib.parse import parse_qsl

import holoviews as hv
import numpy as np
import pandas as pd
import psutil
import pytest

import knothe
from knothe.data import TARGETS
from knothe.experiment import Experiment, Run, frames
from knothe.experiment.cache import FRAMES, RUNS
from knothe_app import explore, plots
from knothe_app.components.files import FilePicker
from knothe_app.dashboard import Dashboard
from knothe_app.figure import LiveFigure
from knothe_app.views import VIEWS
from oracles import banana, normals

TABLE = pd.DataFrame(banana(normals(200)), columns=["$$x$$", "{y}"])


def test_settings_and_models_pass_between_code_and_widget():
    widget = explore(TABLE, family="map", order=2)
    widget.live.settle()
    assert widget.shown.density.frame.x.label == "$$x$$"
    assert widget.experiment.model.params.total_order == 2

    model = knothe.TriangularMap(TABLE, knothe.MapParams(total_order=1)).train()
    widget.experiment.model = model
    widget.live.settle()
    drawn = widget.shown.reference.frame.layers["held out"]
    assert drawn["y"] == pytest.approx(model.evaluate(TABLE)[:, 1], abs=1e-5)
    assert widget.shown.verdict.card.blocks[0][1] == "Not judged"


def test_a_model_from_a_file_can_be_explored(tmp_path):
    knothe.TriangularMap(TABLE).train().save(tmp_path / "model.knothe")
    widget = explore(knothe.load(tmp_path / "model.knothe"), held_out=banana(normals(200, seed=1)))
    for widget.view in VIEWS:
        widget.live.settle()
        assert widget.live.screen.message == ""
    assert widget.experiment.run.dataset.unseen


@pytest.mark.parametrize("name", VIEWS)
def test_each_view_is_a_widget_on_its_own(name):
    view = VIEWS[name](Experiment(target="penguins"))
    view.live.settle()
    assert view.live.screen.get_root().data.message == ""
    assert view.cursor.run.finished
    assert all(picture.frame.layers for picture in view.pictures if hasattr(picture, "frame"))


@pytest.mark.parametrize(
    "name", ["density", "displacement", "reference", "qq", "conditional", "pairs", "loss"]
)
def test_plot_functions_give_holoviews_objects(name):
    experiment = explore(TABLE, family="map").experiment
    plot = getattr(plots, name)(experiment if name == "loss" else experiment.model)
    assert isinstance(plot, hv.Overlay)
    figure = hv.render(plot)
    assert len(figure.renderers) == len(plot) > 1
    assert all(axis.axis_label.__view_model__ == "PlainText" for axis in figure.axis)


def test_a_live_figure_holds_what_holoviews_would_draw():
    iterate = Experiment().wait().last
    for plot, make in ((plots.DENSITY, frames.line_frame), (plots.CONDITIONAL, frames.conditional_frame)):
        frame, live, other = make(iterate), LiveFigure(plot), LiveFigure(plot)
        live.write(frame)
        names = [name for name in plot.marks if name in frame.layers]
        for name, renderer in zip(names, hv.render(plot(frame)).renderers, strict=True):
            for column, values in live.renderers[name].data_source.data.items():
                assert np.allclose(values, renderer.data_source.data[column], atol=1e-6)
        assert not live.figure.references() & other.figure.references()


def test_a_file_past_the_limit_is_refused_at_its_first_piece():
    received = []
    picker = FilePicker(lambda *file: received.append(file))
    picker._handle_msg(
        {"upload": 1, "start": 0, "name": "big", "size": 10**9, "data": base64.b64encode(b"1,2")}
    )
    assert (picker.status, received) == ("That file has 1,000 MB; the limit is 200 MB.", [])


def test_a_browser_that_does_not_answer_is_sent_no_more_frames():
    page = explore()
    page.live.settle()
    for morph in range(1, 30):
        page.cursor.morph = morph / 30
        page.live._tick()
        page.live._workers[False].wait()
    assert page.live.screen.sent <= 3
    page.live.settle()
    assert "97%" in page.shown.displacement.frame.caption


CHANGES = {
    "target": [*TARGETS, "draw", "data"],
    "family": ["map", "map", "tt", "auto"],
    "order": [1, 2, 3, 4, 10],
    "rank": [1, 2, 4],
    "basis_size": [4, 8],
    "transforms": [[], ["warp"], ["shear", "poly"]],
    "optimizer": ["Newton", "BFGS"],
    "n_samples": [20, 100, 300],
    "dim": [2, 3, 50],
    "seed": range(1000),
    "columns": [[], ["{y}"], ["{y}", "$$x$$"]],
}


def test_500_quick_changes_leave_no_stale_picture_no_thread_and_no_memory(caplog):
    dashboard, chance = Dashboard(), random.Random(0)
    page, experiment = dashboard.shown, dashboard.experiment
    experiment.load(TABLE)
    experiment.wait()

    def burst(count):
        """The memory in use afterwards, and how many runs are alive outside the bounded caches."""
        for _ in range(count):
            name = chance.choice([*CHANGES, "view", "morph"])
            if name == "view":
                page.view = chance.choice(list(VIEWS))
            elif name == "morph":
                page.cursor.param.update(morph=chance.random(), step=0, playing=chance.random() < 0.2)
            else:
                setattr(experiment, name, chance.choice(CHANGES[name]))
            page.live.settle(timeout=chance.choice([0, 0, 0, 0.02]))
        experiment.param.update(target="ring", family="map", order=3, n_samples=300, seed=count)
        page.param.update(view="overview")
        page.live.settle()
        for thread in threading.enumerate():
            if thread.name == "knothe-worker":
                thread.join(30)
                assert not thread.is_alive()
        RUNS.clear()
        FRAMES.clear()
        gc.collect()
        return psutil.Process().memory_info().rss, sum(isinstance(each, Run) for each in gc.get_objects())

    for page.view in VIEWS:
        page.live.settle()
    (memory, _), (later_memory, runs) = burst(150), burst(350)
    assert later_memory - memory < 60e6
    assert runs < 20
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []
    assert page.live.screen.message == ""

    fresh = Dashboard(dict(parse_qsl(dashboard.shell.query))).shown
    fresh.live.settle()
    assert fresh.cursor.run is not page.cursor.run
    assert fresh.shown.verdict.card.blocks == page.shown.verdict.card.blocks
    for ours, theirs in zip(page.shown.pictures[:-1], fresh.shown.pictures, strict=False):
        for name, renderer in ours.live.renderers.items():
            np.testing.assert_equal(
                dict(renderer.data_source.data), dict(theirs.live.renderers[name].data_source.data)
            )
