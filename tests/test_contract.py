"""What every model promises, whatever its family."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from families import COLUMNS, TRAINED, UNTRAINED
from knothe import load
from oracles import jacobian, normals, panel_rule, plane_integral


@pytest.fixture(scope="module", params=TRAINED)
def model(request):
    return TRAINED[request.param]()


@pytest.fixture(scope="module")
def points(model):
    return model.sample(40, random_state=3)


def test_shapes_and_names(model, points):
    assert model.columns == tuple(COLUMNS)
    for rows in (points, points[:0]):
        for method in (model.evaluate, model.inverse, model.log_slopes, model.pullback_score):
            assert method(rows).shape == rows.shape
        for method in (model.log_det, model.pullback_logpdf, model.pullback_pdf):
            assert method(rows).shape == (len(rows),)
    assert model.sample(0).shape == (0, 2)
    assert len(model.path(points)) == len(model.stages) + 1
    assert all(stage.name and stage.formula for stage in model.stages)


def test_round_trip(model):
    z = np.random.default_rng(0).uniform(-4.5, 4.5, (500, 2))
    np.testing.assert_allclose(model.evaluate(model.inverse(z)), z, atol=1e-8, rtol=0)


def test_log_det_matches_finite_differences(model, points):
    expected = np.log(np.linalg.det(jacobian(model.evaluate, points)))
    np.testing.assert_allclose(model.log_det(points), expected, atol=1e-6)


def test_density_is_the_reference_pulled_back(model, points):
    expected = model.reference.logpdf(model.evaluate(points)) + model.log_det(points)
    np.testing.assert_allclose(model.pullback_logpdf(points), expected, atol=1e-9)


def test_score_matches_finite_differences(model, points):
    expected = jacobian(model.pullback_logpdf, points)
    np.testing.assert_allclose(model.pullback_score(points), expected, atol=1e-5, rtol=1e-5)


def test_samples_are_seeded_inverted_reference_draws(model):
    z = model.reference.sample(50, np.random.default_rng(7))
    np.testing.assert_array_equal(model.sample(50, random_state=7), model.inverse(z))


def test_triangular_models_integrate_to_one_and_the_others_refuse_to_condition(model, points):
    if model.triangular:
        assert plane_integral(model) == pytest.approx(1, abs=1e-3)
    else:
        with pytest.raises(ValueError, match="mix the columns"):
            model.conditional_sample(5, [0], points[0, :1])


def test_conditionals_match_a_normalised_slice(model, points):
    if not model.triangular:
        pytest.skip("exact only for triangular models")
    given, free = model.order
    name, value = model.columns[given], points[0, given]
    draws = model.conditional_sample(2000, [name], [value], random_state=0)
    assert np.all(draws[:, given] == value)
    spread = model.conditional_sample(20_000, [name], [value], random_state=1)[:, free]
    nodes, weights = panel_rule(np.quantile(spread, stats.norm.cdf(np.linspace(-4.5, 4.5, 100))))
    rows = np.full((len(nodes), 2), value)
    rows[:, free] = nodes
    joint = model.pullback_pdf(rows)
    mass = joint @ weights
    assert np.exp(model.marginal_logpdf([[value]], [name])[0]) == pytest.approx(mass, rel=2e-3)
    np.testing.assert_allclose(
        np.exp(model.conditional_pullback_logpdf(rows, [name])), joint / mass, rtol=2e-3
    )
    cdf = np.cumsum(joint * weights) / mass
    assert stats.kstest(draws[:, free], lambda x: np.interp(x, nodes, cdf)).pvalue > 1e-3


def test_any_array_or_frame_gives_the_same_answer_and_is_left_alone(model, points):
    expected, before = model.pullback_logpdf(points), points.copy()
    frame = pd.DataFrame(points, columns=COLUMNS).assign(label="text").iloc[:, ::-1]
    for form in (points.tolist(), np.repeat(points, 2, axis=1)[:, ::2], np.asfortranarray(points), frame):
        np.testing.assert_allclose(model.pullback_logpdf(form), expected, rtol=1e-12)
    np.testing.assert_allclose(model.pullback_logpdf(points[0]), expected[:1], rtol=1e-12)
    np.testing.assert_array_equal(points, before)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.zeros((4, 3)), r"shape \(rows, 2\)"),
        ([[1.0, np.nan]], "NaN"),
        ([["a", "b"]], "real numbers"),
        (pd.DataFrame({"a": [1.0], "b": [2.0]}), "lacks the columns"),
    ],
)
def test_bad_points_are_refused(model, bad, cause):
    with pytest.raises(ValueError, match=cause):
        model.pullback_logpdf(bad)


def test_a_saved_model_comes_back_whole(model, points, tmp_path):
    model.save(tmp_path / "model.knothe")
    loaded = load(tmp_path / "model.knothe")
    assert (type(loaded), loaded.columns, loaded.order) == (type(model), model.columns, model.order)
    np.testing.assert_array_equal(loaded.pullback_logpdf(points), model.pullback_logpdf(points))
    np.testing.assert_array_equal(loaded.sample(20, 1), model.sample(20, 1))


@pytest.mark.parametrize("name", UNTRAINED)
def test_steps_are_snapshots_that_end_at_the_fitted_model(name):
    model, seen = UNTRAINED[name](), []
    z = normals(5)
    for step in model.steps():
        seen.append((step, step.model.inverse(z)))
    assert len(seen) > 1
    for step, then in seen:
        np.testing.assert_array_equal(step.model.inverse(z), then)
    np.testing.assert_array_equal(model.inverse(z), seen[-1][1])
    # Some trainers hold rows out, so their loss is not quite that of all rows.
    assert seen[-1][0].loss == pytest.approx(-model.pullback_logpdf(model.train_data).mean(), abs=0.06)
    assert seen[-1][0].loss <= seen[0][0].loss
