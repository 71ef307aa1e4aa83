"""A component's gradient and Newton step, against differences of the loss of the evaluated map."""

import numpy as np
import pytest

from knothe import MapParams, OptimizationParams, TriangularMap
from knothe.data import TARGETS
from knothe.maps.optimize import Point, descend
from knothe.maps.stage import MonotoneMap
from knothe.maps.training import Design

PARAMS = [MapParams(2), MapParams(4), MapParams.robust(2), MapParams.robust(4)]


def last_objective(params):
    """Heavy tails, so that some rows are cut into pieces and some lie on a robust map's linear ends."""
    model = TriangularMap(TARGETS["chain"].sample(1500, 0, 3), params)
    rows, stage = model.standardized_train_data, model.stages[1]
    objective = Design(stage.basis, rows).objectives(params)[-1]

    def value(coefficients):
        z, log_slopes = MonotoneMap(stage.basis, [*stage.coefficients[:-1], coefficients]).forward(rows)
        return np.mean(z[:, -1] ** 2 / 2 - log_slopes[:, -1]) + objective.penalty(coefficients)[0]

    return model, objective, value


@pytest.mark.parametrize("params", PARAMS)
@pytest.mark.parametrize("bend", [0, 1])
def test_the_gradient_at_a_constant_slope_and_away_from_one(params, bend):
    _, objective, value = last_objective(params)
    at = objective.regression()
    at += bend * np.random.default_rng(0).standard_normal(len(at))
    point = objective(at, False)
    differences = [(value(at + step) - value(at - step)) / 2e-4 for step in 1e-4 * np.eye(len(at))]
    assert point.value == pytest.approx(value(at), rel=1e-7)
    np.testing.assert_allclose(point.gradient, differences, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("params", PARAMS)
def test_a_newton_step_undoes_a_small_move(params):
    model, objective, _ = last_objective(params)
    point = objective(model.train().components[-1].coeffs, True)
    move = 1e-5 * np.random.default_rng(0).standard_normal(len(point.coefficients))
    ahead, behind = (objective(point.coefficients + sign * move, False).gradient for sign in (1, -1))
    np.testing.assert_allclose(point.solve((ahead - behind) / 2), move, rtol=0, atol=1e-8)


def test_a_fit_does_not_stop_on_a_plateau_where_the_gradient_is_within_gtol():
    rows = TARGETS["banana"].sample(200, 3)
    usual, strict = (
        TriangularMap(rows, MapParams(10, OptimizationParams(gtol=gtol))).train() for gtol in (1e-6, 1e-9)
    )
    assert usual.pullback_logpdf(rows).mean() == pytest.approx(strict.pullback_logpdf(rows).mean(), abs=2e-6)


def test_an_expected_gain_that_rounding_made_negative_ends_as_a_fit_that_did_not_converge():
    def objective(at, curvature):
        return Point(at, float(at @ at), float(at @ at), 2 * at, lambda gradient: -1e-20 * gradient)

    *_, last = descend(objective, np.ones(2), OptimizationParams(maxiter=5), "Newton")
    assert last.finished
    assert not last.summary["success"]
