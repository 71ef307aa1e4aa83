import numpy as np
import pytest
from scipy import stats

from knothe import fit
from knothe.auto.mixture import Mixture
from oracles import jacobian, normals


def clusters(dim, count, gap, seed=0):
    rng = np.random.default_rng(seed)
    roots = np.tril(rng.normal(size=(count, dim, dim)), -1) / np.sqrt(dim) + 0.6 * np.eye(dim)
    roots[0] = 5 * gap * np.eye(dim)
    weights = np.append(0.01, 0.99 * rng.dirichlet(np.full(count - 1, 5)))
    return weights, gap * rng.normal(size=(count, dim)), roots


def stage_of(weights, means, roots):
    return Mixture(weights, means, np.tril(np.linalg.inv(roots)))


def draw(weights, means, roots, count, seed):
    which = np.random.default_rng(seed).choice(len(weights), count, p=weights)
    return means[which] + np.einsum("nij,nj->ni", roots[which], normals(count, means.shape[1], seed=seed))


def true_logpdf(weights, means, roots, x):
    parts = zip(weights, means, roots, strict=True)
    return np.log(sum(w * stats.multivariate_normal(mean, root @ root.T).pdf(x) for w, mean, root in parts))


def test_it_maps_its_own_mixture_to_a_normal():
    law = clusters(4, 3, 2)
    x = draw(*law, 5000, 1)
    z, _ = stage_of(*law).forward(x)
    assert min(stats.kstest(column, "norm").pvalue for column in z.T) > 1e-3
    gaps = stage_of(*law).normal_pullback(x) - true_logpdf(*law, x)
    assert np.quantile(np.abs(gaps), 0.99) < 1e-2  # the first cluster's least share is all that differs


@pytest.mark.parametrize("gap", [1, 10])
def test_slopes_and_inverse_hold_far_out_and_between_clusters(gap):
    stage = stage_of(*clusters(3, 4, gap))
    z = np.random.default_rng(0).uniform(-30, 30, (400, 3)) * np.repeat([[0.1], [1]], 200, axis=0)
    x = stage.inverse(z)
    image, log_slopes = stage.forward(x)
    np.testing.assert_allclose(image, z, rtol=0, atol=1e-8)
    slopes = jacobian(lambda rows: stage.forward(rows)[0], x)
    np.testing.assert_allclose(np.exp(log_slopes), slopes.diagonal(0, 1, 2), rtol=1e-5, atol=1e-8)
    assert not np.triu(slopes, 1).any()
    for size in (1e8, 1e40, 1e130):
        assert np.isfinite([*stage.forward(size * z), stage.inverse(size * z)]).all()


def test_fit_finds_clusters_in_eight_dimensions():
    law = clusters(8, 4, 2)
    law[0][:] = 0, 0.2, 0.3, 0.5
    model, fresh = fit(draw(*law, 3000, 1)), draw(*law, 5000, 2)
    assert "Gaussian clusters" in model.report.chosen.label
    assert np.mean(true_logpdf(*law, fresh) - model.pullback_logpdf(fresh)) < 0.08
    assert np.abs(model.sample(10_000, 0)).max() < 3 * np.abs(fresh).max()


def test_an_outlier_in_one_column_costs_the_later_ones_little():
    law = clusters(4, 4, 2)
    law[0][:] = 0, 0.2, 0.3, 0.5
    model, points = fit(draw(*law, 600, 1)), draw(*law, 50, 2)
    assert "Gaussian clusters" in model.report.chosen.label
    for distance in (30, -1e3, 1e9):
        assert model.pullback_logpdf(points + np.array([distance, 0, 0, 0])).min() > -300
