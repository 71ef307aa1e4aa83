"""The published model against its published numbers, and against its definition worked out slowly."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import special
from scipy.integrate import quad
from threadpoolctl import threadpool_limits

from knothe import BasisSpec, MapParams, OptimizationParams, QuadratureRule, TriangularMap
from knothe.data import TARGETS
from knothe.maps import OPTIMIZERS
from knothe.maps.softplus import softplus, tabulated_softplus
from oracles import banana, normals, panel_rule

SPARSE = [[(0,), (1,)], [(0, 0), (0, 1), (2, 0)]]


@pytest.fixture(scope="module")
def tutorial():
    rng = np.random.default_rng(101)
    rng.standard_normal((128, 2))
    return banana(rng.standard_normal((10_000, 2))), rng.standard_normal((6000, 2))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    ("sets", "objectives", "error"),
    [
        (None, [0.49966777202495444, 0.2999724851332188], 0.0512),
        (SPARSE, [0.5000000010543012, 0.3001958890661231], 0.0530),
    ],
)
def test_reference_values(tutorial, optimizer, sets, objectives, error):
    rows, z = tutorial
    params = MapParams(2, OptimizationParams(optimizer, reg_cst=1e-10, gtol=1e-8))
    model = TriangularMap.from_multi_index_sets(rows, sets, params) if sets else TriangularMap(rows, params)
    summaries = model.train().optimization_diagnostics()["components"]
    assert [summary["fun"] for summary in summaries] == pytest.approx(objectives, abs=1e-7)
    assert all(summary["success"] and summary["grad_norm"] <= 1e-8 for summary in summaries)
    assert np.sqrt(np.mean((model.evaluate(banana(z)) - z) ** 2)) == pytest.approx(error, abs=5e-5)


def test_the_usual_script_runs():
    X = banana(np.random.default_rng(2026).standard_normal((2, 600)).T)
    options = OptimizationParams(optimizer="BFGS", reg_cst=1e-6, gtol=1e-6, maxiter=200)
    model = TriangularMap(X, MapParams(total_order=2, optimization=options))
    model.train()
    np.testing.assert_allclose(model.inverse(model.evaluate(X[:32])), X[:32], atol=1e-9)
    np.testing.assert_array_equal(model.sample(1000, random_state=7), model.inverse(normals(1000, seed=7)))
    assert model.coefficients.shapes() == [(3,), (6,)]
    report = model.optimization_diagnostics()
    assert report["aao"] is None
    assert set(report["components"][1]) == {"success", "message", "nit", "fun", "grad_norm"}


def test_conventions():
    X = banana(normals(200)) * 3 + 1
    model = TriangularMap(X, MapParams(2))
    second = model.components[1]
    assert second.expansion.multi_indices == [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)]
    np.testing.assert_allclose(second.coeffs, [0, 6 * math.log(math.exp(1 - 1e-4) - 1), 0, 0, 0, 0])
    np.testing.assert_array_equal(model.coeffs, model.coefficients.flatten())
    np.testing.assert_allclose(model.evaluate(X), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-12)
    np.testing.assert_allclose(model.standardized_train_data, model.evaluate(X), atol=1e-12)
    np.testing.assert_allclose(model.standardization_params.std, X.std(axis=0))
    np.testing.assert_allclose(model.log_det(X), -np.log(X.std(axis=0)).sum())
    psi_2 = 3 * math.exp(-4 / 30) / 10.674488676308144
    np.testing.assert_allclose(second.expansion.basis_matrix([[2.0, 3.0]])[0, [1, 4, 5]], [0.5, 1 / 6, psi_2])
    assert second.rectifier(0.0) == pytest.approx(math.log(2) + 1e-4)


def test_explicit_sets_keep_their_order():
    sets = [[(1,), (0,)], [(2, 0), (0, 1), (0, 0)]]
    X = banana(normals(500))
    shuffled = TriangularMap(
        X, MapParams(basis_specs=[BasisSpec(k + 1, multi_indices=sets[k]) for k in (0, 1)])
    )
    plain = TriangularMap.from_multi_index_sets(X, SPARSE).train()
    np.testing.assert_allclose(shuffled.train().coefficients.components[1], plain.components[1].coeffs[::-1])


def factor(n, x, slope=False, sigma=30):
    if n < 2:
        return (n / 6 if slope else (x / 6) ** n) * np.ones_like(x)
    grid = np.linspace(-6, 6, 257)
    size = max(1, np.abs(special.eval_hermitenorm(n, grid) * np.exp(-(grid**2) / sigma)).max())
    value = special.eval_hermitenorm(n, x)
    if slope:
        value = n * special.eval_hermitenorm(n - 1, x) - 2 * x / sigma * value
    return value * np.exp(-(x**2) / sigma) / size


@pytest.mark.parametrize(("order", "spread", "points"), [(2, 1, 10), (5, 3, 1), (10, 20, 16), (3, 0.01, 40)])
def test_a_component_is_the_integral_that_defines_it(order, spread, points):
    rng = np.random.default_rng(order)
    params = MapParams(order, rectifier_epsilon=1e-3, quadrature=QuadratureRule.legendre(points))
    model = TriangularMap(normals(200), params)
    model.set_coeffs(spread * rng.standard_normal(len(model.coeffs)))
    component = model.components[1]
    terms = list(zip(component.coeffs, component.expansion.multi_indices, strict=True))
    for x, y in rng.standard_normal((8, 2)) * np.tile([[2, 1], [2, 2], [1, 4], [1, 30]], (2, 1)):
        weights = [sum(c * factor(i, x) for c, (i, j) in terms if j == n) for n in range(order + 1)]

        def slope(t, weights=weights):
            return np.logaddexp(0, sum(a * factor(n, t, True) for n, a in enumerate(weights))) + 1e-3

        nodes, rule = panel_rule(np.linspace(0, y, 4001))
        assert component.evaluate([x, y])[0] == pytest.approx(weights[0] + slope(nodes) @ rule, abs=2e-9)
        assert component.derivative([x, y])[0] == pytest.approx(slope(np.array(y)), rel=1e-9)


@pytest.mark.parametrize("sigma", [2.0, 30.0, 9000.0])
@pytest.mark.parametrize("spread", [0.3, 3, 30])
def test_many_components_of_mixed_orders_are_each_their_own_integral(sigma, spread):
    rng, orders = np.random.default_rng(0), [2, 2, 3, 2, 1, 3, *[2] * 10, 1]
    sets = [[(0,), (1,), (2,)]]
    for k, order in enumerate(orders[1:], 1):
        earlier = [np.zeros(k, int), *(n * np.eye(k, dtype=int)[rng.integers(k)] for n in (1, 2))]
        sets.append([(*index, n) for index in earlier for n in range(order + 1)])
    model = TriangularMap.from_multi_index_sets(rng.standard_normal((99, len(sets))), sets, sigma=sigma)
    model.set_coeffs(spread * rng.standard_normal(len(model.coeffs)))
    u, scaling = 1.5 * rng.standard_normal((30, len(sets))), model.standardization_params
    z, log_slopes = model.evaluate(scaling.inverse(u)), model.log_slopes(scaling.inverse(u))
    nodes, rule = panel_rule(np.linspace(0, 1, 801))
    for k, (indices, coefficients) in enumerate(zip(sets, model.coefficients.components, strict=True)):
        weights = np.zeros((orders[k] + 1, len(u)))
        for c, index in zip(coefficients, indices, strict=True):
            factors = [factor(n, u[:, j], sigma=sigma) for j, n in enumerate(index[:-1]) if n]
            weights[index[-1]] += c * np.prod(factors, axis=0)
        t = np.append(nodes, 1)[:, None] * u[:, k]
        slopes = np.logaddexp(0, sum(a * factor(n, t, True, sigma) for n, a in enumerate(weights))) + 1e-4
        np.testing.assert_allclose(z[:, k], weights[0] + rule @ slopes[:-1] * u[:, k], rtol=0, atol=2e-9)
        np.testing.assert_allclose(np.exp(log_slopes[:, k]) * scaling.std[k], slopes[-1], rtol=3e-9)


@pytest.mark.parametrize("params", [MapParams, MapParams.robust])
@pytest.mark.parametrize("target", ["ring", "funnel"])
def test_every_optimiser_reaches_the_same_optimum(target, params):
    X, found = TARGETS[target].sample(600), []
    for optimizer in OPTIMIZERS:
        model = TriangularMap(X, params(4, optimization=OptimizationParams(optimizer))).train()
        found.append(-model.pullback_logpdf(X).mean())
    assert np.ptp(found) < 1e-5


@pytest.mark.parametrize("order", [3, 8])
def test_the_reported_objective_is_that_of_the_fitted_map(order):
    X = TARGETS["eight_gaussians"].sample(500)
    model = TriangularMap(X, MapParams(order, OptimizationParams(reg_cst=1e-7))).train()
    rows = model.standardized_train_data
    for k, component in enumerate(model.components, 1):
        loss = np.mean(component.evaluate(rows[:, :k]) ** 2 / 2 - np.log(component.derivative(rows[:, :k])))
        expected = loss + 1e-7 * component.coeffs @ component.coeffs
        assert component.optimization_result["fun"] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("function", [softplus, tabulated_softplus])
def test_softplus_is_right_on_any_processor(function):
    u = np.append(np.random.default_rng(0).uniform(-50, 50, 100_000), [-1e300, -36, 0, 36, 1e150])
    for part in (u, u[:-5], 15 * u[:-5]):
        np.testing.assert_allclose(function(part.copy()), np.logaddexp(0, part), rtol=1e-14, atol=1e-12)


def test_many_rows_on_threads_give_what_few_do():
    rows = banana(normals(70_000))
    model = TriangularMap(rows[:500], MapParams(4)).train()
    with threadpool_limits(2):
        together = model.evaluate(rows)
    np.testing.assert_allclose(together[::100], model.evaluate(rows[::100]), rtol=0, atol=1e-12)


@pytest.mark.parametrize("params", [MapParams(2), MapParams(5), MapParams(10), MapParams.robust(5)])
def test_the_first_component_is_the_integral_of_its_slope_on_and_off_its_table(params):
    model = TriangularMap(banana(normals(500))[:, 1], params).train()
    edges = np.linspace(-9, 9, 25)

    def slope(x):
        return np.exp(model.log_det([x])[0])

    pieces = [quad(slope, a, b, epsabs=1e-11, epsrel=1e-11, limit=200)[0] for a, b in pairwise(edges)]
    np.testing.assert_allclose(np.diff(model.evaluate(edges)[:, 0]), pieces, rtol=1e-8, atol=1e-8)
