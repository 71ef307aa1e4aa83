"""Compositions, bounds and several fidelities."""

import numpy as np
import pytest

from knothe import (
    BoundedModel,
    HierarchicalMapParams,
    HierarchicalTriangularMap,
    MapParams,
    Model,
    OptimizationParams,
    TriangularMap,
    compose,
)
from knothe.maps.hierarchical import METHODS
from oracles import banana, jacobian, normals


@pytest.mark.parametrize(("method", "error"), list(zip(METHODS, [0.0650, 0.0578], strict=True)))
def test_hierarchical_reference_values(method, error):
    rng = np.random.default_rng(101)
    rng.standard_normal(45_000)
    shapes = [(4000, 1.05, 0.65), (5000, 0.95, 0.42), (6000, 0.85, 0.22)]
    sets = [banana(rng.standard_normal((count, 2)), *shape) for count, *shape in shapes]
    params = HierarchicalMapParams([MapParams(2, OptimizationParams(reg_cst=1e-10))] * 3)
    model, z = HierarchicalTriangularMap(sets, params).train(method=method), rng.standard_normal((6000, 2))
    assert np.sqrt(np.mean((model.evaluate(banana(z, 1.05, 0.65)) - z) ** 2)) == pytest.approx(
        error, abs=1e-4
    )


@pytest.mark.parametrize("method", METHODS)
def test_cheap_samples_help_a_few_dozen_dear_ones(method):
    def wave(count, seed, height):
        z = normals(count, seed=seed)
        return np.column_stack([z[:, 0], 0.4 * z[:, 1] + height * np.sin(2 * z[:, 0])])

    fresh, cheap, gains = wave(3000, 100, 1.0), wave(2000, 101, 0.9), []
    params = HierarchicalMapParams([MapParams.robust(1), MapParams.robust(5)])
    for seed in range(5):
        dear = wave(36, seed, 1.0)
        alone = [TriangularMap(dear, MapParams.robust(order)).train() for order in (1, 2, 3, 5)]
        helped = HierarchicalTriangularMap([dear, cheap], params).train(method)
        gains.append(
            helped.pullback_logpdf(fresh).mean() - max(m.pullback_logpdf(fresh).mean() for m in alone)
        )
    assert np.mean(gains) > 0.1


def test_hierarchical_input_is_checked():
    rows, params = banana(normals(50)), HierarchicalMapParams([MapParams(1)] * 2)
    with pytest.raises(ValueError, match="2 sample sets"):
        HierarchicalTriangularMap([rows], params)
    with pytest.raises(ValueError, match=r"Fidelity 1 must have shape \(rows, 2\)"):
        HierarchicalTriangularMap([rows, normals(50, 3)], params)
    with pytest.raises(ValueError, match="method"):
        HierarchicalTriangularMap([rows, rows], params).train("other")


@pytest.mark.parametrize("orders", [((0, 1, 2), (0, 1, 2)), ((1, 2, 0), (1, 2, 0)), ((1, 2, 0), (0, 2, 1))])
def test_a_composition_is_one_model_after_the_other(orders):
    rng, models = np.random.default_rng(0), []
    for order in orders:
        one = TriangularMap(normals(100, 3), MapParams.robust(2))
        one.set_coeffs(one.coeffs + 0.3 * rng.standard_normal(len(one.coeffs)))
        models.append(Model(one.stages, one.columns, order=order))
    both, x = compose(*models), normals(20, 3, seed=1)
    np.testing.assert_allclose(both.evaluate(x), models[1].evaluate(models[0].evaluate(x)))
    np.testing.assert_allclose(both.inverse(both.evaluate(x)), x, atol=1e-8)
    np.testing.assert_allclose(both.pullback_score(x), jacobian(both.pullback_logpdf, x), atol=1e-5)
    assert both.triangular == (orders[0] == orders[1])


@pytest.mark.parametrize("bounds", [(0, 1), (0, None), (None, 1)])
def test_bounds_hold_even_for_rows_on_them(bounds):
    rows = np.round(np.random.default_rng(0).beta(0.7, 0.7, (500, 2)), 2)
    model = BoundedModel(rows, {"x2": bounds}, lambda u: TriangularMap(u, MapParams.robust(3))).train()
    samples = model.inverse(3 * normals(2000))
    assert model.inside(samples).all()
    assert np.isfinite(model.pullback_logpdf(rows)).all()
    outside = [[0.5, -0.1 if bounds[0] == 0 else 1.1]]
    assert model.pullback_pdf(outside) == 0
    with pytest.raises(ValueError, match="'x2' must lie in"):
        model.evaluate(outside)
    x = model.inverse(normals(50) * [1, 2])
    x = x[np.abs(x[:, 1] - np.rint(x[:, 1])) > 1e-3]
    np.testing.assert_allclose(
        model.pullback_score(x), jacobian(model.pullback_logpdf, x, 1e-7), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        ({"x1": (0, None)}, "outside its bounds"),
        ({"y": (0, 1)}, "no column 'y'"),
        ({0: (3, 3)}, "low < high"),
        ({0: 1}, "a pair"),
    ],
)
def test_bad_bounds_name_their_cause(bounds, cause):
    with pytest.raises(ValueError, match=cause):
        BoundedModel(normals(50), bounds, TriangularMap)
