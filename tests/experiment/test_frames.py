"""What the plots are given, against closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

import knothe
from knothe.data import TARGETS
from knothe.experiment import Experiment, frames
from knothe.experiment.frames.density import SHOWS
from knothe.experiment.frames.transport import stage_choices
from oracles import banana, normals


def fitted(rows=None, **settings):
    experiment = Experiment(**settings)
    if rows is not None:
        experiment.load(rows)
        experiment.wait()
        experiment.param.update(settings)
    return experiment.wait()


def points(layer):
    return np.column_stack([layer["x"], layer["y"]])


def picture(frame):
    """The density that a frame's image stands for, up to a factor, and where its pixels lie."""
    shades = frame.layers["density"]["image"]
    x, y = np.meshgrid(frame.x.centres(shades.shape[1]), frame.y.centres(shades.shape[0]))
    return ((shades - 128.0) / 127) ** 2, x, y


@pytest.fixture(scope="module")
def good():
    return fitted(order=2, n_samples=10_000).last


@pytest.mark.parametrize("show", ["fitted", "true"])
def test_the_image_is_the_density_the_right_way_up(good, show):
    shown, x, y = picture(frames.density_frame(good, (0, 1), show))
    true = norm.pdf(x) * norm.pdf(y - 0.5 * (x**2 - 1))
    assert np.abs(shown - true / true.max()).max() < 0.08


def test_the_difference_has_the_sign_of_the_error():
    gaussian = fitted(order=1).last
    frame = frames.density_frame(gaussian, (0, 1), "difference")
    _, x, y = picture(frame)
    grid = np.column_stack([x.ravel(), y.ravel()])
    gap = gaussian.model.pullback_pdf(grid) - np.exp(TARGETS["banana"].logpdf(grid))
    assert np.corrcoef(gap, frame.layers["density"]["image"].ravel())[0, 1] > 0.99


@pytest.mark.parametrize(("pair", "how"), [((0, 1), "exact marginal"), ((1, 2), "smoothed from its samples")])
def test_a_marginal_is_named_and_has_the_models_correlation(pair, how):
    rows = normals(3000, 3) @ np.array([[1, 0.8, 0], [0, 0.6, -0.9], [0, 0, 0.5]])
    frame = frames.density_frame(fitted(rows, family="map", order=1).last, pair)
    shown, x, y = picture(frame)
    moments = np.cov(x.ravel(), y.ravel(), aweights=shown.ravel())
    assert how in frame.caption
    correlation = moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1])
    assert correlation == pytest.approx(np.corrcoef(rows[:, pair].T)[0, 1], abs=0.05)


def test_the_morph_runs_from_standardised_data_to_the_reference(good):
    start, middle, end = (frames.displacement_frame(good, (0, 1), "all", t) for t in (0, 0.5, 1))
    data, reference = frames.density_frame(good), frames.reference_frame(good)
    x, train = points(data.layers["held out"]), good.dataset.train
    u, z = (x - train.mean(axis=0)) / train.std(axis=0), good.model.evaluate(x)
    for frame, expected in ((start, u), (middle, (u + z) / 2), (end, z), (reference, z)):
        assert points(frame.layers["held out"]) == pytest.approx(expected, abs=1e-4)
        assert np.array_equal(frame.layers["held out"]["shade"], data.layers["held out"]["shade"])


def test_arrows_point_along_the_displacement(good):
    tails, tips = (
        points(frames.displacement_frame(good).layers["arrows"]).reshape(-1, 6, 2).swapaxes(0, 1)[:2]
    )
    moves = good.model.stages[1].forward(tails.astype(float))[0] - tails
    turn = np.angle(((tips - tails) @ [1, 1j]) / (moves @ [1, 1j]))
    assert np.abs(turn).max() < 1e-3


def test_axes_hold_still_through_a_run():
    run = fitted(target="ring", order=4)
    for make in (frames.density_frame, frames.displacement_frame, frames.reference_frame, frames.qq_frame):
        assert len({(frame.x, frame.y) for frame in map(make, run.iterates)}) == 1
    assert len({frames.loss_frame(run, k).y for k in range(len(run.iterates))}) == 1


def test_the_conditional_is_the_bananas(good):
    frame = frames.conditional_frame(good, (0, 1), 0.7)
    at = frames.line_frame(good, (0, 1), 0.7).layers["line"]["x"][0]
    expected = norm.pdf(frame.layers["fitted"]["x"], 0.5 * (at**2 - 1))
    assert frame.caption.startswith("Exact conditional")
    assert frame.layers["true"]["y"] == pytest.approx(expected, abs=1e-4)
    assert frame.layers["fitted"]["y"] == pytest.approx(expected, abs=0.03)


def test_against_the_order_of_a_map_the_conditional_is_a_normalised_slice(good):
    frame = frames.conditional_frame(good, (1, 0), 0.7)
    curve = frame.layers["fitted"]
    assert frame.caption.startswith("Normalised slice")
    assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(1, abs=1e-4)
    assert curve["y"] == pytest.approx(frame.layers["true"]["y"], abs=0.06)


def test_the_slope_is_that_of_the_component_and_the_bars_are_its_coefficients(good):
    curve, slope = (make(good, 1).layers["high"] for make in (frames.component_frame, frames.slope_frame))
    assert np.gradient(curve["y"], curve["x"]) == pytest.approx(slope["y"], abs=2e-3)
    bars = frames.array_frames(good, -1, 1)["Coefficients 2"].layers["bars"]
    assert bars["y"] == pytest.approx(good.model.components[1].coeffs, abs=1e-6)


def test_points_far_from_the_origin_keep_their_digits():
    iterate = fitted(1e9 + banana(normals(100)), family="map", order=1).last
    assert np.array_equal(points(frames.density_frame(iterate).layers["held out"]), iterate.dataset.held_out)


def test_a_model_is_judged_only_on_rows_known_to_be_unseen():
    experiment = Experiment()
    model = knothe.TriangularMap(banana(normals(500)), knothe.MapParams(total_order=2)).train()
    experiment.show(model)
    assert frames.judge(experiment.wait()) is None
    experiment.show(model, held_out=3 * normals(300, seed=1))
    assert frames.judge(experiment.wait()).grade == "poor"


POSITIVE = np.exp(normals(200, 3))
CASES = {
    "one column": lambda: fitted(POSITIVE[:, :1]),
    "one column, TT": lambda: fitted(POSITIVE[:, :1], family="tt"),
    "bounded": lambda: fitted(POSITIVE, family="map", bounds={"x1": (0, None), "x2": (0, 100)}),
    "auto": lambda: fitted(POSITIVE),
    "mixing chain": lambda: fitted(target="penguins", family="tt", rank=2, transforms=["affine", "shear"]),
    "wild tails": lambda: fitted(target="funnel", robust=False, order=6, n_samples=200),
    "checkerboard": lambda: fitted(target="checkerboard", order=1),
    "drawn": lambda: fitted(target="draw", n_samples=100),
}


@pytest.mark.parametrize("case", CASES)
def test_every_frame_of_every_kind_of_run_is_fit_to_draw(case):
    run = CASES[case]()
    iterate, dim = run.last, run.dataset.dim
    shows = [show for show in SHOWS.values() if run.dataset.true_logpdf or show not in ("true", "difference")]
    made = [frames.loss_frame(run), frames.pairs_frame(iterate)]
    for pair in {(0, 1), (max(dim - 1, 0), int(dim == 1))}:
        made += [frames.density_frame(iterate, pair, show) for show in shows]
        made += [
            frames.displacement_frame(iterate, pair, key, 0.5)
            for key in stage_choices(iterate.model).values()
        ]
        made += [make(iterate, pair) for make in (frames.reference_frame, frames.qq_frame, frames.line_frame)]
        made += [frames.conditional_frame(iterate, pair, place) for place in (0, 0.5)]
        made += [make(iterate, pair[0]) for make in (frames.component_frame, frames.slope_frame)]
        for stage in range(len(iterate.model.stages)):
            made += frames.array_frames(iterate, stage, pair[0]).values()
    for frame in made:
        assert all(-np.inf < axis.low < axis.high < np.inf for axis in (frame.x, frame.y))
        columns = [column for layer in frame.layers.values() for column in layer.values()]
        assert not any(np.isinf(column).any() for column in columns)
        assert any(np.isfinite(column).any() for column in columns)
    assert len(frames.coordinates(iterate)) == dim
    assert frames.judge(run).headline
