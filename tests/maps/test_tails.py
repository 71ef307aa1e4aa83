"""Maps stay right far from the data, at low and high order."""

import warnings

import numpy as np
import pytest

from knothe import ConvergenceWarning, MapParams, TriangularMap
from knothe.data import TARGETS
from oracles import plane_integral

EPSILON = np.finfo(float).eps
# Each target meets a low, a middling and a high order, and each order several targets.
CASES = [(name, order) for i, name in enumerate(TARGETS) for order in (1 + i % 3, 4 + i % 4, 8 + i % 3)]
CASES = [(name, min(order, 7) if name == "chain" else order) for name, order in CASES]


def split(name):
    rows = np.random.default_rng(0).permutation(TARGETS[name].sample(1200))
    return rows[len(rows) // 4 :], rows[: len(rows) // 4]


def far_points(X, count=150):
    rng = np.random.default_rng(1)
    reach = rng.choice([2, 6, 50], (count, 1))
    return X.mean(axis=0) + X.std(axis=0) * reach * rng.uniform(-1, 1, (count, X.shape[1]))


def check_slopes(model, x, rounding):
    """Differences lie between the slopes across their step, but for `rounding` of the two parts of S."""
    for k, step in enumerate(np.diag(1e-5 * model.standardization_params.std)):
        below, above = model.evaluate(x - step)[:, k], model.evaluate(x + step)[:, k]
        width = (x + step)[:, k] - (x - step)[:, k]
        slopes = np.exp([model.log_slopes(x + share * step)[:, k] for share in (-1, 0, 1)])
        offset = model.evaluate(np.where(step, model.standardization_params.mean, x))[:, k]
        slack = rounding * EPSILON * (np.abs(above - offset) + np.abs(offset) + 1)
        assert np.all(above - below >= slopes.min(axis=0) * width * (1 - 1e-6) - slack)
        assert np.all(above - below <= slopes.max(axis=0) * width * (1 + 1e-6) + slack)
        if not rounding:
            np.testing.assert_allclose(np.log((above - below) / width), np.log(slopes[1]), atol=1e-6, rtol=0)


@pytest.mark.parametrize(("name", "order"), CASES)
def test_robust_map(name, order):
    X, held_out = split(name)
    model = TriangularMap(X, MapParams.robust(order)).train()
    assert all(summary["success"] for summary in model.optimization_diagnostics()["components"])
    check_slopes(model, far_points(X), rounding=0)
    z = np.random.default_rng(2).uniform(-8, 8, (500, model.dim))
    np.testing.assert_allclose(model.evaluate(model.inverse(z)), z, atol=1e-8, rtol=0)
    # Widened draws reach the tails of a far larger sample.
    samples = model.inverse(1.3 * np.random.default_rng(3).standard_normal((2000, model.dim)))
    assert np.abs((samples - X.mean(axis=0)) / X.std(axis=0)).max() < 50
    gaussian = TriangularMap(X, MapParams(1)).train()
    assert -model.pullback_logpdf(held_out).mean() < 0.25 - gaussian.pullback_logpdf(held_out).mean()
    if model.dim == 2:
        assert plane_integral(model, levels=31) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "order"), [case for case in CASES if TARGETS[case[0]].dim == 2 or case[1] < 6]
)
def test_published_map(name, order):
    X, _ = split(name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = TriangularMap(X, MapParams(order)).train()
    check_slopes(model, far_points(X), rounding=16)
    z = np.random.default_rng(2).uniform(-8, 8, (200, model.dim))
    x = model.inverse(z)
    assert np.isfinite(model.pullback_logpdf(x)).all()
    # No float lies closer than the change in S that the last bits of x make.
    nudge = 8 * EPSILON * (np.abs(x) + np.abs(X.mean(axis=0)))
    unreachable = sum(
        np.abs(model.evaluate(x + nudge * axis) - model.evaluate(x)) for axis in np.eye(model.dim)
    )
    assert np.all(np.abs(model.evaluate(x) - z) <= 1e-8 + unreachable)


@pytest.mark.parametrize("params", [MapParams(6), MapParams.robust(6)])
@pytest.mark.parametrize("size", [1, 1e3, 1e9])
def test_any_coefficients_give_finite_increasing_invertible_maps(params, size):
    rng = np.random.default_rng(0)
    model = TriangularMap(rng.standard_normal((200, 2)), params)
    model.set_coeffs(size * rng.standard_normal(len(model.coeffs)))
    line = np.column_stack([np.full(201, 0.7), np.sinh(np.linspace(-12, 12, 201))])
    values = model.evaluate(line)[:, 1]
    assert np.all(np.diff(values) > -1e-12 * np.abs(values[1:]))
    assert np.isfinite(model.inverse(rng.uniform(-40, 40, (40, 2)))).all()
    assert np.isfinite(model.pullback_logpdf([[1e30, -1e30], [-1e15, 3.0]])).all()
