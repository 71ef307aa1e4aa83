"""Data and settings as they come, good and bad."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tqdm import tqdm

from knothe import (
    BasisSpec,
    ConvergenceWarning,
    MapParams,
    OptimizationParams,
    QuadratureRule,
    Reference,
    TriangularMap,
)
from knothe.data import TARGETS
from knothe.maps import training
from oracles import banana, normals

X = banana(normals(400))


def with_cell(value):
    rows = X.copy()
    rows[7, 1] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (with_cell(np.nan), "NaN in row 7, column 'x2'"),
        (with_cell(np.inf), "infinite value in row 7"),
        (np.ma.masked_greater(X, 2), "masked"),
        (X + 1j, "real numbers"),
        (np.column_stack([X, np.full(400, 0.1)]), "'x3' is constant"),
        (np.column_stack([X, X @ [2, -1] + 5]), r"'x3' is linearly dependent on \['x1', 'x2'\]"),
        (np.column_stack([X, X[:, 0] * 1e-8]), r"'x3' is linearly dependent on \['x1'\]"),
        (X * 1e170, "float64 cannot square"),
        (X * 1e-170, "float64 cannot square"),
        ("my.csv", r"read_samples"),
        (X[:6], "6 terms but there are only 6 rows"),
        (X.T, "more rows"),
        (X[None], r"shape \(rows, columns\)"),
        (X[:0], "more rows"),
    ],
)
def test_bad_data_names_its_cause(rows, cause):
    with pytest.raises(ValueError, match=cause):
        TriangularMap(rows, MapParams(2))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: MapParams(0), "total_order"),
        (lambda: MapParams(2.5), "whole number"),
        (lambda: MapParams(2, rectifier_epsilon=0), "rectifier_epsilon"),
        (lambda: OptimizationParams("Adam"), "optimizer"),
        (lambda: OptimizationParams(reg_cst=float("nan")), "reg_cst"),
        (lambda: QuadratureRule.legendre(0), "num_points"),
        (lambda: BasisSpec(2), "either"),
        (lambda: BasisSpec(2, multi_indices=[(0, 0), (1, 1)]), r"linear term \(0, 1\)"),
        (lambda: BasisSpec(2, multi_indices=[(0, 1), (0, 1)]), "twice"),
        (lambda: BasisSpec(2, multi_indices=[(1,)]), "length 2"),
        (lambda: TriangularMap.from_multi_index_sets(X, [[(1,)]]), "2 columns need"),
        (lambda: TriangularMap(normals(400, 100), MapParams.robust(10)), "the limit is 5,000"),
        (lambda: TriangularMap(X).set_coeffs(np.zeros(3)), r"shape \(9,\)"),
        (lambda: TriangularMap(X).conditional_sample(5, [1], [0.0]), "condition_on"),
        (lambda: TriangularMap(X).conditional_sample(5, [0], [0.0, 1.0]), "fixed_values"),
        (lambda: TriangularMap(X).sample(-1), "number of samples"),
    ],
)
def test_bad_settings_name_their_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


@pytest.mark.parametrize("params", [MapParams(3), MapParams.robust(3)])
def test_types_strides_and_units_do_not_matter(params):
    whole = np.rint(X * 1000)
    expected = TriangularMap(whole, params).train().evaluate(whole)
    strided = np.repeat(whole, 2, axis=1)[:, ::2]
    for rows in (whole.astype(int), whole.astype(np.float32), strided, whole * [1e-8, 1e8], whole + 1e9):
        np.testing.assert_allclose(TriangularMap(rows, params).train().evaluate(rows), expected, atol=1e-7)


def test_one_column():
    model = TriangularMap(X[:, 1], MapParams.robust(4)).train()
    grid = np.linspace(-30, 40, 20_001)
    assert np.trapezoid(model.pullback_pdf(grid), grid) == pytest.approx(1, abs=1e-5)


def test_order_one_is_the_gaussian_fit():
    rows = normals(300, 4) @ np.random.default_rng(1).standard_normal((4, 4))
    whitened = np.linalg.solve(np.linalg.cholesky(np.cov(rows.T, ddof=0)), (rows - rows.mean(axis=0)).T).T
    np.testing.assert_allclose(TriangularMap(rows, MapParams(1)).train().evaluate(rows), whitened, atol=1e-8)


def test_more_terms_than_rows_work_with_a_ridge():
    assert np.isfinite(TriangularMap(X[:10], MapParams.robust(6)).train().pullback_logpdf(X)).all()


def test_a_fit_that_did_not_converge_says_so():
    model = TriangularMap(TARGETS["ring"].sample(300), MapParams(5, OptimizationParams(maxiter=2)))
    with pytest.warns(ConvergenceWarning, match="Component 2 did not converge.*maxiter = 2"):
        model.train()
    assert not model.optimization_diagnostics()["components"][1]["success"]


def test_a_column_that_is_a_curve_of_another_is_refused():
    with pytest.raises(ValueError, match="exact function of the earlier"):
        TriangularMap(np.column_stack([X, X[:, 0] * X[:, 1]]), MapParams(2)).train()


def test_the_callers_rows_are_copied():
    rows = X.copy()
    model = TriangularMap(rows)
    rows[:] = 0
    np.testing.assert_array_equal(model.train_data, X)


@pytest.mark.parametrize("params", [MapParams(2), MapParams.robust(2)])
@pytest.mark.parametrize("cells", [0, 15_000, 40_000, 100_000])
def test_rows_too_many_to_cache_give_the_same_fit(monkeypatch, params, cells):
    rows = TARGETS["chain"].sample(3000, 0, 3)
    monkeypatch.setattr(training, "BLOCK_ROWS", 1000)
    expected = TriangularMap(rows, params).train().coeffs
    monkeypatch.setattr(training, "CACHED_CELLS", cells)
    np.testing.assert_array_equal(TriangularMap(rows, params).train().coeffs, expected)


def test_a_likelihood_with_no_maximum_stops_and_says_so():
    with pytest.warns(ConvergenceWarning, match="grow without end"):
        TriangularMap(X > 0, MapParams(3)).train()


@pytest.mark.parametrize("names", [["a", "b", "c"], ["x1", "x2", "x3"]])
@pytest.mark.parametrize("label", [dict, pd.Series, lambda row: pd.DataFrame([row])])
def test_labelled_values_are_read_by_name(names, label):
    model = TriangularMap(pd.DataFrame(normals(200, 3), columns=names)).train()
    a, b, c = names
    backwards = label({c: 3.0, b: 2.0, a: 1.0})
    np.testing.assert_array_equal(model.evaluate(backwards), model.evaluate([1, 2, 3]))
    np.testing.assert_array_equal(
        model.conditional_sample(4, [a, b], backwards, 0), model.conditional_sample(4, [a, b], [1, 2], 0)
    )
    with pytest.raises(ValueError, match=f"lacks the columns \\['{b}'\\]"):
        model.conditional_sample(4, [a, b], label({a: 1.0, c: 3.0}))


@pytest.mark.parametrize("distribution", [stats.t(5), stats.multivariate_t([0, 0], df=5)])
def test_a_model_can_go_to_another_process(distribution):
    model = TriangularMap(X, reference=Reference.from_scipy(distribution))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).pullback_score(X), model.pullback_score(X)
    )


@pytest.mark.parametrize("progress", [True, False])
def test_a_long_fit_shows_a_progress_bar_unless_told_not_to(monkeypatch, capsys, progress):
    def at_once(*arguments, **options):
        return tqdm(*arguments, **options | {"delay": 0, "mininterval": 0})

    monkeypatch.setattr("knothe.core.training.tqdm", at_once)
    TriangularMap(X).train(progress=progress)
    shown = capsys.readouterr().err
    assert ("Training" in shown, "loss" in shown) == (progress, progress)
