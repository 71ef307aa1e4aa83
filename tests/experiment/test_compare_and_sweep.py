"""Two models on the same rows, and sweeps."""

import time

import numpy as np
import pytest

from knothe import MapParams, TriangularMap
from knothe.experiment import Experiment, limits
from knothe.experiment.compare import Rival, gap_frame, model_name, outcome
from knothe.experiment.sources import as_table
from knothe.experiment.sweep import Sweep, sweep_frame
from oracles import banana, normals


def finish(source):
    while source.poll():
        time.sleep(0.005)
    return source


def test_the_gap_is_paired_row_by_row():
    one, other = Experiment(order=1).wait(), Experiment(order=2).wait()
    rows = one.dataset.held_out
    gaps = other.last.model.pullback_logpdf(rows) - one.last.model.pullback_logpdf(rows)
    result = outcome(one, other)
    assert result.gap == pytest.approx(gaps.mean())
    assert result.standard_error == pytest.approx(gaps.std(ddof=1) / np.sqrt(len(rows)), rel=0.05)
    assert (result.winner, outcome(other, one).winner, outcome(one, one).winner) == ("B", "A", None)
    assert (gap_frame(one.last, one.last).layers["density"]["image"] == 128).all()


def test_a_model_that_runs_wild_loses_however_uncertain_its_loss():
    wild, tame = (
        Experiment(n_samples=100, seed=3, order=8, robust=robust).wait() for robust in (False, True)
    )
    result = outcome(wild, tame)
    assert result.gap < 2 * result.standard_error and result.winner == "B"


def test_the_rival_sees_the_same_rows_and_keeps_its_own_model():
    first = Experiment(n_samples=200)
    rival = Rival(first)
    rival.experiment.param.update(rank=2, transforms=["warp"])
    first.use(as_table(banana(normals(300))), family="map", seed=4)
    first.wait()
    one, other = finish(rival).runs
    assert np.array_equal(one.dataset.held_out, other.dataset.held_out) and len(one.dataset.held_out) == 60
    assert (model_name(one), model_name(other)) == ("Map, order 5", "TT, rank 2, basis size 16, warp")

    first.target = "ring"
    first.wait()
    assert rival.runs is None  # until it has caught up


def test_a_sweep_holds_what_separate_fits_give():
    experiment = Experiment(n_samples=150)
    results = finish(Sweep(experiment)).results
    dataset = experiment.wait().dataset
    assert [point.settings for point in results.points] == [(("order", k),) for k in range(1, 11)]
    for order in (1, 4):
        model, point = (
            TriangularMap(dataset.train, MapParams.robust(order)).train(),
            results.points[order - 1],
        )
        assert point.n_parameters == model.n_parameters
        assert point.held_out_loss == pytest.approx(-model.pullback_logpdf(dataset.held_out).mean())
    frame = sweep_frame(results)
    assert frame.x.ticks[0] == "4"
    assert 4 * 2 ** (frame.layers["numbers"]["x"][:3] - 0.5) == pytest.approx([5, 9, 14])


def test_a_click_opens_the_very_fit_that_was_plotted_and_starts_no_new_sweep():
    experiment = Experiment(n_samples=200)
    sweep = Sweep(experiment)
    sweep.over = "rank"
    results = finish(sweep).results
    dots, point = sweep_frame(results).layers["numbers"], results.points[1]
    sweep.open_nearest(dots["x"][1] + 0.01, dots["y"][1])
    assert (experiment.family, experiment.rank, experiment.basis_size) == ("tt", 2, 7)
    assert experiment.wait().last.held_out_loss == point.held_out_loss
    sweep.open_nearest(100, 100)
    assert finish(sweep).results is results and sweep.opened == point.settings


def test_fits_past_the_limits_are_left_out_and_counted(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARAMETERS", 20)
    results = finish(Sweep(Experiment(n_samples=111))).results
    assert [point.n_parameters for point in results.points] == [5, 9, 14, 20]
    assert "too large: 6" in sweep_frame(results).caption

    monkeypatch.setattr(limits, "MAX_PARAMETERS", 1)
    assert "the dashboard fits up to 1" in finish(Sweep(Experiment(n_samples=112))).error


def test_a_loss_that_blows_up_stays_in_reach_of_a_click():
    results = finish(Sweep(Experiment(n_samples=50, robust=False))).results
    frame = sweep_frame(results)
    assert max(point.held_out_loss for point in results.points) > 100 > frame.y.high
    assert frame.layers["numbers"]["y"].max() < frame.y.high and "off the scale" in frame.caption
