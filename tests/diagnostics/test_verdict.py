from dataclasses import dataclass

import numpy as np
import pytest
from scipy import signal, stats

from knothe import diagnostics
from knothe.core.model import Model
from knothe.core.reference import Reference
from knothe.core.stage import Stage, Standardize
from knothe.data import TARGETS


def gaussian(dim, mean=0.0, std=1.0, reference=None):
    stage = Standardize(np.zeros(dim) + mean, np.zeros(dim) + std)
    return Model([stage], [f"x{k + 1}" for k in range(dim)], reference)


def ar1(rng, rho, shape):
    noise = rng.standard_normal(shape)
    noise[1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise, axis=0)


def pass_rate(draw, repeats):
    rng = np.random.default_rng(0)
    tables = (draw(rng) for _ in range(repeats))
    return np.mean([diagnostics.verdict(gaussian(rows.shape[1]), rows).passed for rows in tables])


@pytest.mark.parametrize("rho", [0, 0.8])
def test_a_true_model_passes_about_19_times_in_20(rho):
    rates = [
        pass_rate(lambda rng, shape=(count, dim): ar1(rng, rho, shape), 80)
        for dim in (1, 2, 10)
        for count in (50, 400, 2500)
    ]
    assert min(rates) >= 0.87  # three standard errors below 0.95
    assert 0.93 <= np.mean(rates) <= 0.98


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: np.repeat(rng.standard_normal((300, 2)), rng.geometric(0.25, 300), axis=0),
        lambda rng: rng.choice(rng.standard_normal((200, 2)), 600),
        lambda rng: ar1(rng, 0.8, (100, 16, 2)).reshape(-1, 2),
        lambda rng: np.sort(rng.standard_normal((300, 1)), axis=0),
    ],
    ids=["rejections", "resampled", "ensemble", "sorted"],
)
def test_calibration_holds_for_other_samplers(draw):
    assert pass_rate(draw, 100) >= 0.89


def cross(rng, count, dim):
    z = rng.standard_normal((count, dim))
    z[:, -1] = rng.choice([-0.9, 0.9], count) * z[:, 0] + np.sqrt(0.19) * z[:, -1]
    return z


def checkerboard(rng, count, dim):
    z = rng.standard_normal((count, dim))
    z[:, [0, -1]] = stats.norm.ppf(TARGETS["checkerboard"].sample(count, rng) / 4 + 0.5)
    return z


def correlated(rng, count, dim):
    z = rng.standard_normal((count, dim))
    z[:, -1] = 0.6 * z[:, 0] + 0.8 * z[:, -1]
    return z


@pytest.mark.parametrize("dim", [2, 10])
@pytest.mark.parametrize("draw", [cross, checkerboard, correlated])
def test_gaussian_marginals_with_a_dependent_joint_fail(draw, dim):
    result = diagnostics.verdict(gaussian(dim), draw(np.random.default_rng(1), 500, dim))
    assert result.grade == "poor"
    assert f"how x1 and x{dim} vary together" in result.sentence


def test_dependence_that_no_pair_shows_fails():
    z = np.random.default_rng(0).standard_normal((500, 4))
    z[:, 3] = np.abs(z[:, 3]) * np.sign(z[:, 0] * z[:, 1])
    assert "how x1, x2 and x4 vary together" in diagnostics.verdict(gaussian(4), z).sentence


@pytest.mark.parametrize("shift, grade", [(0.1, "slight"), (0.2, "slight"), (0.6, "poor")])
def test_the_size_of_a_misfit_is_its_kl_divergence(shift, grade):
    rows = np.random.default_rng(0).standard_normal((20_000, 2))
    result = diagnostics.verdict(gaussian(2, mean=[0, shift]), rows)
    assert result.grade == grade and "the shape of x2" in result.sentence
    assert result.misfit == pytest.approx(shift**2 / 2, rel=0.3)


@pytest.mark.parametrize("order", ["sorted", "chain"])
def test_a_misfit_does_not_hide_in_the_order_of_the_rows(order):
    rows = ar1(np.random.default_rng(0), 0.9 if order == "chain" else 0, (3000, 2))
    rows = np.sort(rows, axis=0) if order == "sorted" else rows
    assert diagnostics.verdict(gaussian(2, std=1.6), rows).grade == "poor"


def test_one_far_row_in_many_counts_in_full():
    rows = np.random.default_rng(0).standard_normal((100_001, 2))
    rows[50_001, 1] = 1000
    result = diagnostics.verdict(gaussian(2), rows)
    assert result.grade == "poor" and "values of x2" in result.sentence
    assert result.likelihood.loss == pytest.approx(-stats.norm.logpdf(rows).sum(axis=1).mean())


@dataclass(frozen=True)
class FlatTails(Stage):
    dim, name, formula = 1, "flat tails", ""

    def forward(self, x):
        beyond = np.abs(x) > 2.5
        z = np.where(beyond, np.sign(x) * (2.5 + (np.abs(x) - 2.5) / 1e4), x)
        return z, np.where(beyond, -np.log(1e4), 0.0)

    def inverse(self, z):
        return np.where(np.abs(z) > 2.5, np.sign(z) * (2.5 + (np.abs(z) - 2.5) * 1e4), z)


def test_samples_that_run_away_fail_a_fit_that_looks_gaussian():
    result = diagnostics.verdict(Model([FlatTails()], ["a"]), np.random.default_rng(0).normal(size=300))
    assert result.p_value > 0.05
    assert result.runs_away and not result.passed and "samples of a land" in result.sentence


def test_a_few_rows_are_not_called_a_good_fit():
    assert diagnostics.verdict(gaussian(2), np.random.default_rng(0).normal(size=(6, 2))).grade == "untested"
    with pytest.raises(ValueError, match="at least 2 rows"):
        diagnostics.verdict(gaussian(2), np.empty((0, 2)))


def test_another_reference_is_honoured_or_refused():
    def laplace(mixing):
        return Reference(
            lambda z: stats.laplace.logpdf(z @ np.linalg.inv(mixing)).sum(axis=1),
            sample_fn=lambda count, rng: rng.laplace(size=(count, 2)) @ mixing,
        )

    rng = np.random.default_rng(1)
    model = gaussian(2, reference=laplace(np.eye(2)))
    assert diagnostics.verdict(model, rng.laplace(size=(2000, 2))).passed
    assert not diagnostics.verdict(model, rng.normal(size=(2000, 2))).passed
    with pytest.raises(ValueError, match="independent coordinates"):
        diagnostics.verdict(
            gaussian(2, reference=laplace(np.triu(np.ones((2, 2))))), rng.normal(size=(50, 2))
        )


@pytest.mark.parametrize("rho", [0, 0.9])
def test_the_loss_and_its_standard_error_match_closed_forms(rho):
    count = 50_000
    rows = ar1(np.random.default_rng(0), rho, (count, 1))
    found = diagnostics.held_out_likelihood(gaussian(1, mean=0.5), rows, lambda x: stats.norm.logpdf(x[:, 0]))
    linear, square = (1 + rho) / (1 - rho) / count, (1 + rho**2) / (1 - rho**2) / count
    assert found.standard_error == pytest.approx(np.sqrt(0.25 * linear + 0.5 * square), rel=0.1)
    assert found.kl_standard_error == pytest.approx(np.sqrt(0.25 * linear), rel=0.1)
    assert found.kl == pytest.approx(0.125, abs=3 * found.kl_standard_error)
    assert found.loss == pytest.approx(stats.norm.entropy() + 0.125, abs=3 * found.standard_error)


@pytest.mark.parametrize("rho, count, dim", [(0, 50, 1), (0, 1000, 3), (0.8, 1000, 2)])
def test_the_qq_band_holds_a_true_model_and_not_a_wrong_one(rho, count, dim):
    def inside(z):
        qq = diagnostics.qq_data(z, max_points=60)
        return np.all((qq.lower[:, None] <= qq.observed) & (qq.observed <= qq.upper[:, None]))

    rng = np.random.default_rng(0)
    assert 0.9 <= np.mean([inside(ar1(rng, rho, (count, dim))) for _ in range(300)]) <= 0.99
    assert not inside(2.5 * ar1(rng, rho, (count, dim)))


def test_rounding_is_no_misfit_and_hides_none():
    samples = [np.round(2 * np.random.default_rng(seed).standard_normal((1000, 2))) / 2 for seed in range(40)]
    assert np.mean([diagnostics.verdict(gaussian(2), rows).passed for rows in samples]) > 0.8
    assert not diagnostics.verdict(gaussian(2, std=1.3), samples[0]).passed
    assert diagnostics.verdict(gaussian(2), samples[0]).likelihood.effective_rows > 800


def test_copies_of_rounded_rows_still_count_as_one():
    def rows(rng):
        return np.repeat(rng.standard_normal((300, 8)).round(1), rng.integers(1, 4, 300), axis=0)

    verdicts = [diagnostics.verdict(gaussian(8), rows(np.random.default_rng(seed))) for seed in range(40)]
    assert np.mean([each.passed for each in verdicts]) > 0.8
