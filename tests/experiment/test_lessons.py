"""Each lesson's task is carried out on its own preset, and what it says one will see is measured."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import find_peaks

from knothe.experiment import frames
from knothe.experiment.frames import lessons
from knothe.experiment.lesson_course import Course
from knothe.experiment.lessons import LESSONS


def tried(lesson, **changes):
    """The run that a student gets, using only the lesson's own controls."""
    course = Course(lesson=lesson)
    assert set(changes) <= set(course.current.controls)
    course.experiment.param.update(changes)
    return course.experiment.wait()


def points(layer):
    return np.column_stack([layer["x"], layer["y"]]).astype(float)


def grid_lines(iterate, morph):
    """The lines that start level, and those that start upright."""
    flat = points(lessons.grid_frame(iterate, morph).layers["grid"])
    gaps = np.isnan(flat[:, 0])
    return np.split(flat[~gaps].reshape(gaps.sum(), -1, 2), 2)


def test_each_lesson_has_a_test():
    assert all(f"test_{key}" in globals() for key in LESSONS)


def test_variables():
    iterate = tried("variables").last
    start, end = (points(lessons.grid_frame(iterate, morph).layers["held out"]) for morph in (0, 1))
    left, right = start[:, 0] < -0.5, start[:, 0] > 0.5
    assert start[right, 1].std() > 4 * start[left, 1].std()
    assert [end[left, 1].std(), end[right, 1].std(), end[:, 0].std()] == pytest.approx([1, 1, 1], abs=0.15)

    before, after = (np.diff(grid_lines(iterate, morph)[0][4:7, :, 1], axis=0) for morph in (0, 1))
    assert (after / before)[:, :12].min() > 2
    assert (after / before)[:, -8:].max() < 0.6

    x = np.array([[-2.0, 0.0], [2.0, 0.0]])  # the neck and the mouth
    columns = [
        iterate.model.evaluate(x + step) - iterate.model.evaluate(x - step) for step in 1e-5 * np.eye(2)
    ]
    stretch = np.linalg.det(np.stack(columns, axis=-1) / 2e-5)
    assert stretch[0] > 1 > stretch[1]
    gaussian = stats.norm.pdf(iterate.model.evaluate(x)).prod(axis=1)
    assert iterate.model.pullback_pdf(x) == pytest.approx(gaussian * stretch, rel=1e-5)
    shades = lessons.stretch_frame(iterate).layers["density"]["image"]
    assert shades[:, :30].min() > 128 > shades[:, -30:].max()


@pytest.mark.parametrize("order", range(1, 11))
def test_triangular(order):
    iterate = tried("triangular", order=order).last
    level, upright = grid_lines(iterate, 1)
    assert np.ptp(upright[..., 0], axis=1).max() < 1e-5
    assert np.ptp(level[..., 1], axis=1).max() > 0.5
    assert all(
        (np.diff(curve["y"]) > 0).all() for curve in frames.component_frame(iterate, 1).layers.values()
    )
    assert all(curve["y"].min() > 0 for curve in frames.slope_frame(iterate, 1).layers.values())


def test_overfitting():
    low, high, tamed = (
        tried("overfitting", **each).last for each in ({}, {"order": 8}, {"order": 8, "robust": True})
    )
    assert len(low.dataset.train) == 100
    assert high.loss < low.loss - 0.2
    assert high.held_out_loss > 10 * low.held_out_loss
    assert low.held_out_loss < tamed.held_out_loss == pytest.approx(3, abs=0.15)

    # The damage is done at the edge of the data: the inner half of the held-out rows is fine.
    rows = high.dataset.held_out
    inner = np.argsort(-high.dataset.true_logpdf(rows))[: len(rows) // 2]
    assert -high.model.pullback_logpdf(rows[inner]).mean() < 3


def test_diagnostics():
    plain, better = tried("diagnostics"), tried("diagnostics", order=4)
    assert frames.judge(plain).grade == "poor"
    assert frames.judge(better).grade in ("good", "slight")
    before, after = frames.qq_frame(plain.last).layers, frames.qq_frame(better.last).layers
    band = before["band"]
    middle, bulk = np.abs(band["x"]) < 1, np.abs(band["x"]) < 2.3
    for name in ("first", "second"):
        curve = before[name]["y"]
        assert np.polyfit(band["x"][middle], curve[middle], 1)[0] < 0.8
        assert (curve < band["y"])[band["x"] < -2].any() and (curve > band["top"])[band["x"] > 2].any()
        assert np.abs(after[name]["y"] - band["x"])[bulk].max() < 0.35


def test_conditioning():
    iterate = tried("conditioning").last

    def peaks_and_mean(x1):
        x2, density = points(lessons.known_density_frame(iterate, x1).layers["fitted"]).T
        assert np.trapezoid(density, x2) == pytest.approx(1, abs=1e-3)
        assert density == pytest.approx(
            np.exp(iterate.model.conditional_pullback_logpdf(np.c_[np.full_like(x2, x1), x2], [0])), abs=1e-4
        )
        return x2[find_peaks(density, prominence=0.02)[0]], np.trapezoid(x2 * density, x2)

    peaks, mean = peaks_and_mean(0)
    assert peaks == pytest.approx([-2, 2], abs=0.15)
    assert np.hypot(*(iterate.dataset.train - [0, mean]).T).min() > 0.8
    assert len(peaks_and_mean(2)[0]) == 1


def test_rank():
    one, two, three, eight = (tried("rank", rank=rank) for rank in (1, 2, 3, 8))
    centre, mode = one.last.model.pullback_pdf([[0, 0], [2, 0]])
    assert centre > mode and np.hypot(*one.dataset.train.T).min() > 0.8
    centre, mode = three.last.model.pullback_pdf([[0, 0], [2, 0]])
    assert centre < 0.01 * mode
    assert one.last.held_out_loss > two.last.held_out_loss > three.last.held_out_loss
    assert three.last.held_out_loss == pytest.approx(three.dataset.entropy, abs=0.04)
    assert eight.last.held_out_loss > three.last.held_out_loss - 0.01
    weights = lessons.weights_frame(eight.last).layers["bars"]["y"]
    assert len(weights) == 8 and weights[3:].max() < 0.1 < 0.3 < weights[:3].min()


def test_transforms():
    plain, high = tried("transforms").last, tried("transforms", rank=8).last
    sheared = tried("transforms", transforms=["shear"]).last

    def bend(iterate):
        u, v = points(lessons.handed_frame(iterate).layers["held out"]).T
        return abs(np.corrcoef(u**2, v)[0, 1])

    assert bend(sheared) < 0.12 < 0.4 < bend(plain)
    assert sheared.held_out_loss < high.held_out_loss + 0.005 < plain.held_out_loss - 0.1
    assert 5 * sheared.model.n_parameters < high.model.n_parameters


def test_a_lesson_starts_the_same_whatever_came_before():
    course = Course(lesson="transforms")
    for key in LESSONS:
        course.experiment.param.update(order=9, rank=7, robust=False, transforms=["warp"])
        course.lesson = key
        assert course.experiment.plan == Course(lesson=key).experiment.plan
