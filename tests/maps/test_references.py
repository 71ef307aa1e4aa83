"""Maps to references other than N(0, I)."""

import numpy as np
import pytest
from scipy import stats

from knothe import MapParams, OptimizationParams, Reference, TriangularMap, load
from knothe.maps import OPTIMIZERS
from oracles import banana, jacobian, normals

X = banana(normals(1500))
COVARIANCE = np.array([[2.0, 1.1], [1.1, 1.0]])
CORRELATED = stats.multivariate_normal([1.0, -2.0], COVARIANCE)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("params", [MapParams, MapParams.robust])
def test_all_at_once_finds_the_componentwise_optimum(optimizer, params):
    chosen = params(3, optimization=OptimizationParams(optimizer, gtol=1e-8))
    joint, separate = TriangularMap(X, chosen).train_aao(), TriangularMap(X, chosen).train()
    assert joint.optimization_diagnostics()["aao"]["success"]
    np.testing.assert_allclose(joint.evaluate(X), separate.evaluate(X), atol=1e-4)


def test_a_reference_that_does_not_factorise():
    """Between Gaussians the answer is known: one Cholesky factor times the inverse of the other."""
    rows = normals(500) @ [[1.0, 0.4], [0.0, 0.5]]
    model = TriangularMap(rows, MapParams(1), reference=Reference.from_scipy(CORRELATED)).train()
    white = np.linalg.solve(np.linalg.cholesky(np.cov(rows.T, ddof=0)), (rows - rows.mean(axis=0)).T)
    np.testing.assert_allclose(
        model.evaluate(rows), (np.linalg.cholesky(COVARIANCE) @ white).T + CORRELATED.mean, atol=1e-4
    )
    np.testing.assert_allclose(np.cov(model.sample(20_000, 0).T), np.cov(rows.T), atol=0.03)
    with pytest.raises(ValueError, match="conditionals of this reference are unknown"):
        model.conditional_sample(3, [0], [0.0])


def test_the_all_at_once_optimum_is_stationary_by_finite_differences():
    reference = Reference.from_scipy(stats.multivariate_t([0, 0], COVARIANCE, df=6))
    model = TriangularMap(X[:300], MapParams(3), reference=reference).train_aao()

    def loss(coefficients):
        model.set_coeffs(coefficients[0])
        return -model.pullback_logpdf(X[:300]).mean()

    assert np.abs(jacobian(loss, model.coeffs[None], 1e-4)).max() < 1e-5


def test_independent_scipy_marginals_train_sample_and_condition():
    rows = stats.logistic.rvs(size=(3000, 2), random_state=0) @ [[1.0, 1.0], [0.0, 1.0]]
    model = TriangularMap(rows, MapParams(1), reference=Reference.from_scipy(stats.logistic())).train()
    draws = model.conditional_sample(1500, [0], [2.0], random_state=0)[:, 1]
    assert stats.kstest(draws, stats.logistic(loc=2).cdf).pvalue > 0.01
    expected = stats.logistic.logpdf(rows[:, 1] - rows[:, 0])
    assert np.abs(model.conditional_pullback_logpdf(rows, [0]) - expected).mean() < 0.03


def test_a_reference_with_a_kink_converges():
    model = TriangularMap(X, MapParams.robust(2), reference=Reference.from_scipy(stats.laplace())).train()
    assert model.optimization_diagnostics()["aao"]["success"]


def test_a_reference_says_what_it_lacks(tmp_path):
    bare = TriangularMap(X, reference=Reference(CORRELATED.logpdf))
    for call, cause in [
        (bare.train, "score_fn"),
        (lambda: bare.sample(3), "sample_fn"),
        (lambda: bare.save(tmp_path / "model"), "cannot be saved"),
        (
            TriangularMap(X, reference=Reference(CORRELATED.logpdf, lambda z: z[:, 0])).train,
            "must return shape",
        ),
        (TriangularMap(X, reference=Reference.from_scipy(stats.uniform())).train, "positive density"),
        (lambda: TriangularMap(X, reference=Reference.standard_normal(3)), "3 dimensions"),
        (lambda: Reference.from_scipy(stats.poisson(3)), "continuous"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize(
    "distribution",
    [CORRELATED, stats.multivariate_t([0, 1], COVARIANCE, df=4), [stats.t(5), stats.norm(scale=2)]],
)
def test_scipy_references_are_saved(distribution, tmp_path):
    model = TriangularMap(X, reference=Reference.from_scipy(distribution))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").sample(5, 0), model.sample(5, 0))


@pytest.mark.parametrize("params", [MapParams(3), MapParams.robust(3)])
def test_the_score_in_four_dimensions_inside_and_outside_the_data(params):
    rng = np.random.default_rng(0)
    model = TriangularMap(normals(300, 4), params)
    model.set_coeffs(model.coeffs + 0.2 * rng.standard_normal(len(model.coeffs)))
    x = 3 * normals(60, 4, seed=1)
    np.testing.assert_allclose(
        model.pullback_score(x), jacobian(model.pullback_logpdf, x), rtol=1e-5, atol=1e-5
    )
