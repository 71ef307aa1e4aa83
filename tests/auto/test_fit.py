import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from knothe import fit, read_samples
from knothe.auto.preparation import prepare
from knothe.auto.tails import Fence, TailGuard
from knothe.auto.warp import ColumnWarp
from knothe.data import TARGETS
from knothe.maps.bounded import Unbound
from oracles import banana, jacobian, normals, shared_file


def loss(model, rows):
    return -model.pullback_logpdf(rows).mean()


@pytest.mark.parametrize(("name", "gap"), [("banana", 0.03), ("spirals", 0.12), ("heavy_tails", 0.05)])
def test_it_comes_close_to_the_true_density(name, gap):
    target = TARGETS[name]
    model, fresh = fit(target.sample(2000)), target.sample(10_000, seed=1)
    assert model.triangular
    assert loss(model, fresh) + target.logpdf(fresh).mean() < gap
    assert ("tensor train" in model.report.chosen.label) or name != "spirals"
    assert model.report.chosen.label in str(model.report)
    assert model.report.others[0].label in str(model.report)


def test_the_seed_decides_the_model_wherever_the_jobs_run():
    rows = TARGETS["moons"].sample(400)
    here = fit(rows, random_state=5)
    with joblib.parallel_config("loky", n_jobs=2):
        elsewhere = fit(rows, random_state=5)
    np.testing.assert_array_equal(here.sample(20, 0), elsewhere.sample(20, 0))
    assert str(fit(rows, random_state=6).report) != str(here.report)


def test_it_conditions_on_any_named_columns():
    covariance = np.array([[1, 0.5, 0.7], [0.5, 1, 0.2], [0.7, 0.2, 1]])
    frame = pd.DataFrame(normals(4000, 3) @ np.linalg.cholesky(covariance).T, columns=["a", "b", "c"])
    draws = fit(frame, condition_on=["c", "b"]).conditional_sample(
        20_000, ["b", "c"], [-1, 1], random_state=0
    )
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    assert np.all(draws[:, 1:] == [-1, 1])
    assert draws[:, 0].mean() == pytest.approx(slopes @ [-1, 1], abs=0.06)
    assert draws[:, 0].var() == pytest.approx(1 - slopes @ covariance[0, 1:], abs=0.04)


def test_bounds_hold_and_a_positive_column_stays_positive():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.uniform(2, 3, 600), rng.exponential(size=600), rng.standard_normal(600)])
    model = fit(rows, bounds={0: (2, 3)})
    samples = model.sample(20_000, 0)
    assert 2 <= samples[:, 0].min() < samples[:, 0].max() <= 3
    assert samples[:, 1].min() > 0 > samples[:, 2].min()
    assert "through a log: 'x2'" in str(model.report)
    assert model.pullback_logpdf([3.01, 1, 0]) == -np.inf
    assert "through a log" not in str(fit(rows, bounds={1: (None, None)}).report)


def with_a_follower(column):
    return np.column_stack([column, 0.3 * column + normals(len(column), 1, seed=9)[:, 0]])


def test_a_guessed_bound_leaves_a_density_beyond_it():
    model = fit(with_a_follower(np.random.default_rng(0).lognormal(size=500)))
    assert model.sample(200_000, 0)[:, 0].min() > 0
    assert -250 < model.pullback_logpdf([-0.01, 0])[0] < -20


def test_a_few_rows_that_happen_to_be_positive_get_no_log():
    column = 2 + ndtri((np.arange(20) + 0.5) / 20)
    assert column.min() > 0
    assert fit(with_a_follower(np.random.default_rng(0).permutation(column))).report.notes == ()


def test_bounds_too_far_off_to_matter():
    rows = normals(300)
    np.testing.assert_array_equal(fit(rows, {0: (-1e18, 1e18)}).sample(5, 0), fit(rows).sample(5, 0))


@pytest.mark.parametrize(
    ("make", "pile"),
    [
        (lambda z: np.exp(z[:, 0]) * (z[:, 1] > 0.3), 0),
        (lambda z: z[:, 0].clip(max=1), 1),
        (lambda z: z[:, 0] * (z[:, 1] > -0.5), 0),
    ],
)
def test_a_pile_on_one_value_keeps_its_place_and_its_mass(make, pile):
    column = make(normals(2000))
    model = fit(with_a_follower(column))
    draws = model.sample(20_000, 0)[:, 0]
    assert np.mean(abs(draws - pile) < 0.1) == pytest.approx(np.mean(abs(column - pile) < 0.1), abs=0.04)
    assert np.abs(draws).max() < 10 * np.abs(column).max()
    assert "Piled on one value, which was spread a little: 'x1'" in str(model.report)


@pytest.mark.parametrize("rate", [0.1, 1, 4])
def test_counts_keep_their_mean(rate):
    counts = np.random.default_rng(0).poisson(rate, 2000)
    draws = fit(with_a_follower(counts)).sample(20_000, 0)[:, 0]
    assert draws.mean() == pytest.approx(counts.mean(), abs=0.08 * np.sqrt(rate))
    assert np.rint(draws).min() == 0


@pytest.mark.parametrize("dim", [1, 2])
def test_a_sticky_chain_is_neither_rounded_nor_piled(dim):
    rows = np.repeat(normals(300, dim), np.random.default_rng(0).geometric(0.15, 300), axis=0)
    assert fit(rows).report.notes == ()


def test_samples_do_not_run_away_behind_a_tensor_train():
    model = fit(TARGETS["spirals"].sample(1000))
    z = np.array([(a, b) for a in (-8, -5, 0, 5, 8) for b in (-8, -5, 0, 5, 8)], dtype=float)
    assert "tensor train" in model.report.chosen.label
    assert np.abs(model.inverse(z)).max() < 50
    np.testing.assert_allclose(model.evaluate(model.inverse(z)), z, atol=1e-8)
    assert model.pullback_logpdf([1e6, 0]) > -150


def test_a_whole_row_far_out_is_no_dependence():
    rows = normals(500, 3)
    rows[4] = 1e14
    assert "rows [4]" in str(fit(rows).report)


def test_eight_schools_draws_no_negative_tau():
    samples = read_samples(shared_file("data/stan_eight_schools_output.csv"))
    tau = fit(samples).sample(50_000, 0)[:, samples.columns.index("tau")]
    observed = samples.values[:, samples.columns.index("tau")]
    assert tau.min() > 0
    assert np.median(tau) == pytest.approx(np.median(observed), rel=0.15)


def test_repeated_rows_stay_on_one_side_of_the_split():
    rows = np.random.default_rng(0).permutation(np.repeat(normals(700), 3, axis=0))
    prepared = prepare(rows, ("a", "b"), None, [0, 1], np.random.default_rng(0))
    assert not set(prepared.train[:, 0]) & set(prepared.validation[:, 0])


def test_rounded_values_get_no_spikes():
    model = fit(np.rint(banana(normals(3000)) * 1.5))
    on, between = (
        model.pullback_pdf([[x, -1.0] for x in places]).mean() for places in ([-1, 0, 1], [-0.5, 0.5])
    )
    assert on < 1.5 * between


@pytest.mark.parametrize("distance", [30, 1e3, 1e9])
def test_a_far_outlier_does_no_harm_seen_or_unseen(distance):
    rows, fresh = banana(normals(1000)), banana(normals(2000, seed=1))
    clean = fit(rows)
    assert -clean.pullback_logpdf([distance, 0.0])[0] < 250
    rows[5, 0] = distance
    model = fit(rows)
    assert loss(model, fresh) < loss(clean, fresh) + 0.05
    assert np.abs(model.sample(20_000, 0)).max() < 50


def test_cauchy_tails():
    rows, fresh = (np.random.default_rng(seed).standard_cauchy((2000, 2)) for seed in (0, 1))
    model = fit(rows)
    assert loss(model, fresh) < 2 * np.log(4 * np.pi) + 0.1
    assert np.abs(model.sample(2000, 0)).max() < 30 * np.abs(rows).max()


def test_columns_that_nearly_repeat_each_other():
    def sample(seed):
        z = normals(1000, seed=seed)
        return np.column_stack([z[:, 0], z[:, 0] + 1e-5 * z[:, 1]])

    assert loss(fit(sample(0)), sample(1)) < np.log(2 * np.pi * np.e * 1e-5) + 0.1


def test_one_column_and_few_rows():
    assert loss(fit(normals(30, 1)[:, 0]), normals(1000, 1, seed=1)) < 1.8
    with pytest.raises(ValueError, match="needs 14 different rows, got 8"):
        fit(np.repeat(normals(8), 5, axis=0))


@pytest.mark.parametrize(
    "stage",
    [
        TailGuard(2, 4.0),
        Fence(np.array([-9.0, 3]), np.array([20.0, 40])),
        ColumnWarp.of(np.exp(normals(200))),
        Unbound(*np.array([[0.0, -5], [np.inf, np.inf], [1, 1], [30, 20], [2, 3]])),
    ],
)
def test_its_own_stages_far_out(stage):
    x, score = 20 * normals(100), normals(100, seed=1)
    z, log_slopes = stage.forward(x)
    slopes = jacobian(lambda rows: stage.forward(rows)[0], x)
    np.testing.assert_allclose(stage.inverse(z), x, rtol=1e-10)
    np.testing.assert_allclose(log_slopes.sum(axis=1), np.log(np.linalg.det(slopes)), atol=1e-6)
    expected = np.einsum("ni,nij->nj", score, slopes) + jacobian(
        lambda rows: stage.forward(rows)[1].sum(axis=1), x
    )
    np.testing.assert_allclose(stage.pull_score(x, score), expected, atol=1e-6)


def test_conditioning_where_there_are_no_rows_is_not_silent():
    rows = with_a_follower(np.random.default_rng(0).lognormal(size=500))[:, ::-1]
    model = fit(rows, condition_on=1)
    with warnings.catch_warnings(action="error"):
        model.conditional_sample(len(rows), [1], rows[:, 1:])
    with pytest.warns(UserWarning, match="x2 = 0.001 lies outside the data"):
        model.conditional_sample(5, [1], [0.001])
    with pytest.raises(ValueError, match=r"'x2' must lie in \[0, inf\], got -2"):
        model.conditional_sample(5, [1], [-2])
