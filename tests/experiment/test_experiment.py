"""The Experiment, with no browser."""

import gc
import threading
import time
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import knothe
from knothe.data import TARGETS
from knothe.experiment import FAMILIES, Cursor, Experiment, limits, run
from knothe.experiment.cache import RUNS
from oracles import banana, normals

CSV = b"name,a,b\n" + b"".join(
    b"n%d,%r,%r\n" % (k, *map(float, row)) for k, row in enumerate(banana(normals(200)))
)


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "knothe-worker"]


@pytest.fixture
def endless(monkeypatch):
    """Makes a map of order 7 train for ever, and counts its steps."""
    family, steps = FAMILIES["map"], []

    def build(data, values):
        model = family.build(data, values)
        if values["order"] == 7:
            first = next(model.steps())
            model.steps = lambda: iter(lambda: steps.append(time.sleep(0.001)) or first, None)
        return model

    monkeypatch.setitem(FAMILIES, "map", replace(family, build=build))
    monkeypatch.setattr(RUNS, "get", lambda key: None)
    monkeypatch.setattr(RUNS, "put", lambda key, result: None)
    return steps


def streaming(experiment):
    while experiment.poll() and experiment.run is None:
        time.sleep(0.01)
    return experiment.run


def test_a_run_holds_the_real_iterates_of_the_library():
    fitted = Experiment(target="moons", order=3, n_samples=300, seed=4).wait()
    rows = TARGETS["moons"].sample(300, 4)
    steps = list(knothe.TriangularMap(rows, knothe.MapParams.robust(total_order=3)).steps())
    assert [each.loss for each in fitted.iterates] == pytest.approx([step.loss for step in steps], abs=1e-12)
    for iterate in fitted.iterates:
        assert iterate.loss == pytest.approx(-iterate.model.pullback_logpdf(rows).mean(), abs=1e-5)
        assert iterate.held_out_loss == -iterate.model.pullback_logpdf(fitted.dataset.held_out).mean()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("target", ["banana", "penguins"])
def test_no_model_sees_the_held_out_rows(family, target, monkeypatch):
    given, original = [], FAMILIES[family]
    spy = replace(original, build=lambda data, values: given.append(data) or original.build(data, values))
    monkeypatch.setitem(FAMILIES, family, spy)
    fitted = Experiment(target=target, family=family, n_samples=200, seed=991).wait()
    assert fitted.finished
    assert not set(map(tuple, np.asarray(given[0]))) & set(map(tuple, fitted.dataset.held_out))


def test_optimisers_take_different_ways_to_one_optimum():
    newton, bfgs = (Experiment(target="ring", order=4, optimizer=name).wait() for name in ("Newton", "BFGS"))
    assert len(bfgs.iterates) > len(newton.iterates)
    assert bfgs.last.loss == pytest.approx(newton.last.loss, abs=1e-5)


def test_a_long_fit_streams_and_a_new_setting_cancels_it(endless):
    experiment = Experiment(order=7)
    assert not streaming(experiment).finished
    experiment.order = 2
    assert experiment.model.params.total_order == 2
    for thread in workers():
        thread.join(10)
    assert not workers()


def test_a_long_fit_keeps_nobody_waiting(endless):
    busy = [Experiment(order=7) for _ in range(4)]
    assert all(map(streaming, busy))
    assert Experiment(order=2).wait(timeout=20).finished
    for experiment in busy:
        experiment.stop()


def test_a_fit_that_runs_out_of_time_says_so_and_keeps_few_iterates(endless, monkeypatch):
    monkeypatch.setattr(run, "MAX_ITERATES", 10)
    monkeypatch.setattr(limits, "MAX_FIT_SECONDS", 0.3)
    stopped = Experiment(order=7).wait()
    numbers = [iterate.number for iterate in stopped.iterates]
    assert "Stopped after" in stopped.problem
    assert len(numbers) <= 10
    assert (numbers[0], numbers[-1]) == (0, len(endless) - 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "chain", "dim": 50, "order": 10}, "parameters"),
        ({"target": "chain", "dim": 50, "n_samples": 10**6}, "number of rows"),
        ({"target": "chain", "dim": 10, "order": 5, "n_samples": 20_000}, "at most"),
        ({"family": "tt", "transforms": ["warp"] * 9}, "number of transforms"),
        ({"target": "data"}, "Upload a file"),
        ({"target": "draw", "drawing": ""}, "Draw a shape"),
    ],
)
def test_a_refusal_names_its_cause_and_the_last_good_run_stays(settings, cause):
    experiment = Experiment(order=2)
    good = experiment.wait()
    experiment.param.update(settings)
    with pytest.raises(ValueError, match=cause):
        experiment.wait()
    assert experiment.run is good
    experiment.param.update(target="banana", n_samples=100, family="map", order=1)
    assert experiment.wait() is not good


def test_the_order_follows_the_dimension_unless_it_is_chosen():
    experiment = Experiment()
    experiment.target = "chain"
    assert experiment.order == 2
    experiment.param.update(target="ring", order=2)
    experiment.target = "moons"
    assert experiment.order == 2
    assert Experiment(target="penguins", order=5).order == 5


def test_visitors_share_built_in_runs_and_nothing_else():
    one, other = Experiment(order=2), Experiment(order=2)
    assert one.wait() is other.wait()
    one.transforms.append("warp")
    one.bounds["a"] = (0, 1)
    assert (other.transforms, other.bounds) == ([], {})
    one.load(CSV, "mine.csv")
    assert RUNS.get(one.wait().plan) is None
    assert other.table is None


def test_changing_the_model_in_hand_changes_nobody_elses():
    rows = normals(5)
    expected = Experiment(order=2).model.pullback_logpdf(rows)
    mine = Experiment(order=2).model
    mine.set_coeffs(2 * mine.coeffs)
    assert np.array_equal(Experiment(order=2).model.pullback_logpdf(rows), expected)


def test_a_file_is_read_and_its_columns_chosen_ordered_and_bounded():
    experiment = Experiment()
    experiment.load(CSV, "mine.csv")
    assert experiment.model.columns == ("a", "b")
    assert "'name'" in " ".join(experiment.run.dataset.notes)
    experiment.param.update(family="map", order=1, columns=["b", "a"], bounds={"b": (-4, None)})
    assert experiment.model.columns == ("b", "a")
    assert experiment.model.sample(50_000, 0)[:, 0].min() >= -4
    experiment.bounds = {"c": (0, 1)}
    with pytest.raises(ValueError, match="no column 'c'"):
        experiment.wait()


def test_an_unreadable_file_leaves_the_settings_alone():
    experiment = Experiment(order=2)
    good = experiment.wait()
    experiment.load(b"", "empty.csv")
    with pytest.raises(ValueError, match="empty"):
        experiment.wait()
    assert (experiment.run, experiment.target) == (good, "banana")


@pytest.mark.parametrize(("mark", "scale"), [(",", 1), (".", 1000)])
def test_the_user_settles_an_ambiguous_decimal_mark(mark, scale):
    numbers = np.random.default_rng(0).integers(1000, 9999, (60, 2))
    experiment = Experiment()
    experiment.load("".join(["a\tb\n", *(f"{a:,}\t{b:,}\n" for a, b in numbers)]).encode(), "mine.csv")
    with pytest.raises(ValueError, match="decimal"):
        experiment.wait()
    assert experiment.ambiguous
    experiment.decimal = mark
    dataset = experiment.wait().dataset
    assert dataset.train.sum() + dataset.held_out.sum() == pytest.approx(numbers.sum() * scale / 1000)
    assert f"decimal={mark!r}" in experiment.plan.script()


def test_a_data_frame_loses_what_a_file_would():
    frame = pd.DataFrame(banana(normals(100)), columns=["a", 7]).assign(mixed=["x", 1] * 50, same=1.0)
    frame.loc[3, "a"] = np.nan
    experiment = Experiment()
    experiment.load(frame)
    dataset = experiment.wait().dataset
    assert dataset.columns == ("a", "7")
    assert len(dataset.train) + len(dataset.held_out) == 99


def test_a_given_model_is_shown_until_a_setting_changes():
    rows = banana(normals(300))
    model = knothe.TriangularMap(rows, knothe.MapParams(total_order=2)).train()
    experiment = Experiment()
    experiment.model = model
    assert np.array_equal(experiment.model.coeffs, model.coeffs)
    assert not experiment.run.dataset.unseen
    experiment.param.update(family="map", order=3)
    assert experiment.model.params.total_order == 3
    assert set(experiment.run.dataset.train[:, 0]) < set(rows[:, 0])


def test_a_replaced_upload_is_freed():

    experiment = Experiment()
    experiment.load(CSV, "first.csv")
    first = weakref.ref(experiment.wait().plan.source.table)
    experiment.load(CSV, "second.csv")
    experiment.wait()
    for thread in workers():
        thread.join(10)
    gc.collect()
    assert first() is None


def test_playback_visits_every_iterate_in_order(monkeypatch):
    experiment = Experiment(target="ring", order=3)
    cursor, last = Cursor(experiment), len(experiment.wait().iterates) - 1
    assert cursor.step == last
    clock = iter(range(10**6))
    monkeypatch.setattr("knothe.experiment.cursor.monotonic", lambda: next(clock))
    cursor.playing, seen = True, [0]
    while cursor.playing:
        cursor.advance()
        seen.append(cursor.step)
    assert seen == list(range(last + 1))
    cursor.back = True
    assert cursor.iterate is experiment.run.iterates[-2]


def test_the_cursor_offers_what_the_run_has():
    experiment = Experiment(target="penguins")
    cursor = Cursor(experiment, show="true")
    experiment.wait()
    assert cursor.show == "fitted"
    cursor.x = 3
    cursor.y = 3
    assert cursor.pair == (0, 3)
    experiment.param.update(target="banana", family="tt", transforms=["poly"], rank=1, n_samples=200)
    experiment.wait()
    assert (cursor.pair, cursor.stage) == ((0, 1), "chain")


def test_no_two_families_share_the_name_of_a_setting():
    names = [name for family in FAMILIES.values() for name in family.settings]
    assert len(set(names)) == len(names)
