import numpy as np
import pytest
from scipy import stats

from knothe import diagnostics
from knothe.core.model import Model
from knothe.core.stage import Standardize


def test_moment_errors_and_forstner_distance():
    z = np.array([[3.0, 1], [-1, 1], [1, 2], [1, 0]])  # mean (1, 1), covariance diag(8, 2) / 3
    assert diagnostics.first_moment_error(z) == pytest.approx(np.sqrt(2))
    assert diagnostics.second_moment_error(z) == pytest.approx(np.sqrt(4 + 0.25 + 2))
    assert diagnostics.forstner_distance(z) == pytest.approx(np.hypot(np.log(8 / 3), np.log(2 / 3)))
    assert diagnostics.forstner_distance(z[:, [0, 0]]) == np.inf


@pytest.mark.parametrize("count, tolerance", [(1500, 0.02), (40_000, 0.004)])
@pytest.mark.parametrize("shift", [0, 1])
def test_mmd_between_shifted_gaussians(shift, count, tolerance):
    z = np.random.default_rng(0).standard_normal((count, 2)) + np.array([shift, 0])
    exact = 2 * (4 / 6) * (1 - np.exp(-(shift**2) / 12))
    found = diagnostics.squared_mmd_gaussian_kernel(z[np.argsort(z[:, 0])], bandwidth=2)
    assert found == pytest.approx(exact, abs=tolerance)


def test_a_map_is_measured_in_its_reference_space():
    z = np.random.default_rng(0).standard_normal((100, 2))
    model = Model([Standardize(np.array([5.0, 0]), np.array([2.0, 3]))], ["a", "b"])
    found = diagnostics.map_gaussian_diagnostics(model, model.inverse(z))
    assert found == pytest.approx(diagnostics.gaussian_diagnostics(z)) and len(found) == 4


def test_coordinate_figures_single_out_the_skewed_column():
    rng = np.random.default_rng(0)
    z = np.column_stack([rng.normal(size=500), rng.exponential(size=500) - 1])
    fine, skewed = diagnostics.coordinate_figures(z, ["a", "b"])
    assert fine.p_value > 0.05 > 1e-6 > skewed.p_value
    moments = z[:, 1].mean(), z[:, 1].std(), stats.skew(z[:, 1]), stats.kurtosis(z[:, 1])
    assert (skewed.mean, skewed.std, skewed.skewness, skewed.excess_kurtosis) == pytest.approx(moments)


def test_qq_data_keeps_both_extremes():
    z = np.random.default_rng(0).standard_normal((5000, 2))
    qq = diagnostics.qq_data(z, max_points=50)
    assert len(qq.expected) <= 50
    assert np.array_equal(qq.observed[[0, -1]], [z.min(axis=0), z.max(axis=0)])
    assert np.abs(qq.observed - qq.expected[:, None])[10:-10].max() < 0.15
