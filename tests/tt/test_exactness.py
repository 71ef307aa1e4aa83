"""The fitted model's closed forms against numerical integration."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from knothe.data import TARGETS
from knothe.tt import GaussianBasis, TTDensity, TTParams
from knothe.tt.bumps import bumps

# The trapezoid rule in s, with x = sinh(s), reaches far into the tails and converges fast.
S, STEP = np.linspace(-9, 9, 451, retstep=True)
NODES, WEIGHTS = np.sinh(S), np.cosh(S) * STEP
POINT = np.array([0.7, -0.4, 0.9])


def fitted(transforms=(), dim=3):
    return TTDensity(TARGETS["chain"].sample(800, 0, dim), TTParams(3, 8, transforms)).train()


@pytest.fixture(scope="module", params=[(), ("warp",)], ids=str)
def model(request):
    return fitted(request.param)


def along(point, axes):
    """The point, with `axes` running over the nodes."""
    grids = np.meshgrid(*[NODES] * len(axes), indexing="ij")
    rows = np.tile(point, (grids[0].size, 1))
    rows[:, list(axes)] = np.stack([grid.ravel() for grid in grids], axis=1)
    return rows


def test_fast_bumps_are_the_gaussian_basis():
    t = np.linspace(-30, 80, 500)
    assert_allclose(bumps(t, 41), GaussianBasis(np.arange(41))(t), rtol=1e-12, atol=1e-45)


@pytest.mark.parametrize("chain", [(), ("affine",), ("shear",), ("warp",), ("poly",)], ids=str)
def test_density_integrates_to_one(chain):
    axis, step = np.linspace(-5, 5, 501, retstep=True)
    rows = np.stack(np.meshgrid(np.sinh(axis), np.sinh(axis)), axis=-1).reshape(-1, 2)
    weights = np.cosh(axis) * step
    density = fitted(chain, 2).pullback_pdf(rows).reshape(501, 501)
    assert weights @ density @ weights == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("kept", [*combinations(range(3), 1), *combinations(range(3), 2), (2, 0)], ids=str)
def test_any_marginal(model, kept):
    others = [k for k in range(3) if k not in kept]
    total = model.pullback_pdf(along(POINT, others)).reshape([len(NODES)] * len(others))
    for _ in others:
        total = total @ WEIGHTS
    assert model.marginal_logpdf([POINT[list(kept)]], kept)[0] == pytest.approx(np.log(total), abs=1e-6)


@pytest.mark.parametrize("last", [-9.0, -0.4, 2.0, 40.0])
def test_rosenblatt_map_is_the_conditional_cdf_even_in_the_tails(model, last):
    for k in range(3):
        point = np.where(np.arange(3) == k, last, POINT)
        z = model.evaluate(point)[0, k]
        s = np.linspace(np.asinh(last), np.sign(z) * 16, 8001)
        rows = np.column_stack([np.tile(point[:k], (len(s), 1)), np.sinh(s)])
        given = model.marginal_logpdf([point[:k]], range(k)) if k else 0.0
        tail = integrate.simpson(np.exp(model.marginal_logpdf(rows, range(k + 1)) - given) * np.cosh(s), x=s)
        assert special.ndtr(-abs(z)) == pytest.approx(abs(tail), rel=1e-6)


def test_log_det_is_that_of_the_map(model):
    x = model.sample(20, 0)
    steps = 1e-5 * np.eye(3)
    slopes = [
        (model.evaluate(x + step) - model.evaluate(x - step))[:, k] / 2e-5 for k, step in enumerate(steps)
    ]
    assert_allclose(model.log_slopes(x), np.log(slopes).T, atol=1e-6)
    assert_allclose(model.pullback_logpdf(x), stats.norm.logpdf(model.evaluate(x)).sum(1) + model.log_det(x))


@pytest.mark.parametrize("fixed", [[0], [1], [2], [2, 0], [1, 2]], ids=str)
@pytest.mark.parametrize("value", [1.3, 9.0])  # at 9 the broad density has taken over
@pytest.mark.parametrize("rows", [1, 1500])
def test_conditional_samples_follow_the_integrated_conditional(model, fixed, value, rows):
    point = np.where(np.arange(3) == fixed[0], value, POINT)
    samples = model.conditional_sample(1500, fixed, np.tile(point[fixed], (rows, 1)), random_state=1)
    assert (samples[:, fixed] == point[fixed]).all()
    for k in set(range(3)) - set(fixed):
        density = np.exp(model.marginal_logpdf(along(point, [k])[:, [k, *fixed]], [k, *fixed]))
        cdf = integrate.cumulative_simpson(density * WEIGHTS, initial=0)
        assert stats.kstest(np.interp(samples[:, k], NODES, cdf / cdf[-1]), "uniform").pvalue > 1e-3


def test_each_row_is_conditioned_on_its_own_values(model):
    values = np.linspace(-2, 12, 7)[:, None]
    together = model.conditional_sample(7, [2], values, random_state=0)
    for k, value in enumerate(values):
        assert_allclose(model.conditional_sample(7, [2], value, random_state=0)[k], together[k], atol=1e-9)


def test_singular_values_are_those_of_the_root_density():
    rows = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 20_000)
    (values,) = TTDensity(rows, TTParams(6, 16)).train().singular_values
    ratio = 0.5  # Mehler's formula: (1 - sqrt(1 - 0.8^2)) / 0.8
    assert_allclose(values[:4], np.sqrt(1 - ratio**2) * ratio ** np.arange(4), atol=0.015)
    assert values @ values == pytest.approx(1)


def test_a_triangular_chain_conditions_on_leading_columns_only():
    model = fitted(("poly",))
    total = model.pullback_pdf(along(POINT, [2])) @ WEIGHTS
    assert model.marginal_logpdf([POINT[:2]], [0, 1])[0] == pytest.approx(np.log(total), abs=1e-6)
    assert model.conditional_sample(5, [0], [1.0]).shape == (5, 3)
    with pytest.raises(ValueError, match="leading columns"):
        model.conditional_sample(5, [1], [1.0])
    with pytest.raises(ValueError, match="leading columns"):
        model.marginal_logpdf([[1.0]], [2])


@pytest.mark.parametrize("name", ["affine", "shear"])
def test_a_mixing_chain_refuses_to_condition(name):
    model = fitted((name,), 2)
    assert not model.triangular
    with pytest.raises(ValueError, match="mix the columns"):
        model.conditional_sample(5, [0], [1.0])
    with pytest.raises(ValueError, match="mix the columns"):
        model.marginal_logpdf([[1.0]], [0])
    assert_allclose(model.marginal_logpdf([[1.0, 2.0]], [1, 0]), model.pullback_logpdf([2.0, 1.0]))
