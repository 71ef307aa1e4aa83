import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knothe.core.training import ConvergenceWarning
from knothe.data import TARGETS
from knothe.loading import load
from knothe.tt import TRANSFORMS, TTDensity, TTParams, bumps
from knothe.tt.fitting import Fit
from knothe.tt.objective import Objective, roughness
from knothe.tt.rosenblatt import Rosenblatt
from knothe.tt.stage import TransformStage

BANANA = TARGETS["banana"].sample(2000, 0)


def divergence(model, name, dim=None):
    rows = TARGETS[name].sample(5000, 1, dim)
    return np.mean(TARGETS[name].logpdf(rows) - model.pullback_logpdf(rows))


@pytest.mark.parametrize(
    ("name", "dim", "params", "bound"),
    [
        ("banana", 2, TTParams(), 0.04),
        ("eight_gaussians", 2, TTParams(8, 24), 0.05),
        ("spirals", 2, TTParams(16, 32), 0.08),
        ("heavy_tails", 2, TTParams(), 0.05),
        ("funnel", 2, TTParams(), 0.05),
        ("chain", 10, TTParams(), 0.7),
    ],
)
def test_it_comes_close_to_the_truth(name, dim, params, bound):
    model = TTDensity(TARGETS[name].sample(2000, 0, dim), params).train(progress=False)
    assert -0.01 < divergence(model, name, dim) < bound


@pytest.mark.parametrize("shear", ["shear", "poly"])
def test_a_shear_lets_rank_one_fit_a_banana(shear):
    assert divergence(TTDensity(BANANA, TTParams(rank=1)).train(), "banana") > 0.15
    assert divergence(TTDensity(BANANA, TTParams(rank=1, transforms=(shear,))).train(), "banana") < 0.03


def test_it_links_columns_that_are_far_apart():
    rows = np.random.default_rng(0).normal(size=(6000, 6))
    rows[:, -1] = 0.9 * rows[:, 0] + np.sqrt(0.19) * rows[:, -1]
    model = TTDensity(rows[:2000], TTParams(4, 10)).train()
    entropy = 3 * np.log(2 * np.pi * np.e) + 0.5 * np.log(0.19)  # independent columns would lose 0.83
    assert -model.pullback_logpdf(rows[2000:]).mean() < entropy + 0.15


def test_steps_are_real_snapshots_and_the_last_is_the_best():
    rows, held_out = np.split(50 * TARGETS["moons"].sample(2000, 0), [1500])
    model = TTDensity(rows, TTParams(4, 12, ("warp", "poly")), validation=held_out)
    steps = list(model.steps())
    for step in steps:
        assert step.loss == pytest.approx(-step.model.pullback_logpdf(rows).mean(), abs=1e-5)
        assert step.validation_loss == pytest.approx(-step.model.pullback_logpdf(held_out).mean(), abs=1e-9)
    assert steps[-1].validation_loss == min(step.validation_loss for step in steps) < steps[0].validation_loss
    assert model.stages == steps[-1].model.stages and not steps[-1].problem
    for first, last in zip(steps[0].model.stages[1:3], model.stages[1:3], strict=True):
        assert (first.params != last.params).all()  # the chain trains with the cores


@pytest.mark.parametrize("chain", [(), tuple(TRANSFORMS)], ids=str)
def test_the_objective_has_the_right_gradient(chain, monkeypatch):
    monkeypatch.setattr(bumps, "BLOCK_CELLS", 500)
    rows = TARGETS["chain"].sample(400, 0, 3)
    fit = Fit.best_start(rows[:200], rows[200:], TTParams(3, 6, chain))
    objective = Objective(fit.start, fit.validation, 0.1 * roughness(fit.start.cores))
    x, *directions = 0.01 * np.random.default_rng(0).normal(size=(4, len(objective.scales)))
    for direction in directions:
        slope = (objective(x + 1e-5 * direction)[0] - objective(x - 1e-5 * direction)[0]) / 2e-5
        assert objective(x)[1] @ direction == pytest.approx(slope, rel=1e-5)


def outlier(rng, count):
    rows = rng.normal(size=(count, 2))
    rows[count // 2] = 1e9, -1e7
    return rows


AWKWARD = {  # a sampler, and a loss that a sound fit to 300 rows stays below
    "Cauchy": (lambda rng, count: rng.standard_cauchy((count, 2)), 5.4),
    "log-normal": (lambda rng, count: rng.lognormal(0, 2, (count, 2)), 4.9),
    "a far outlier": (outlier, 3.05),
    "extreme scales": (lambda rng, count: rng.normal(size=(count, 2)) * [1e-8, 1e8], 3.0),
    "one column": (lambda rng, count: rng.gamma(2, size=(count, 1)), 1.7),
    "mostly zeros": (
        lambda rng, count: rng.normal(size=(count, 2)) * (rng.random((count, 2)) < [0.3, 1]),
        2.0,
    ),
    "forty columns": (lambda rng, count: rng.normal(size=(count, 40)), 58.5),
}


@pytest.mark.parametrize("chain", [(), ("warp", "poly")], ids=str)
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data(name, chain):
    (draw, bound), rng = AWKWARD[name], np.random.default_rng(0)
    rows = draw(rng, 300)
    if chain and rows.shape[1] > 10:
        chain = chain[:1]
    model, fresh = TTDensity(rows, TTParams(4, 16, chain)).train(progress=False), draw(rng, 3000)
    assert -model.pullback_logpdf(fresh).mean() < bound
    assert (np.abs(model.sample(2000, 0)).max(axis=0) < 30 * np.abs(fresh).max(axis=0)).all()
    z = rng.uniform(-8, 8, (200, model.dim))
    assert_allclose(model.evaluate(model.inverse(z)), z, rtol=0, atol=1e-8)
    far = rng.choice([-1, 1], z.shape) * 10 ** rng.uniform(0, 290, z.shape)
    for call in (model.pullback_logpdf, model.evaluate, model.log_det, model.inverse):
        assert np.isfinite(call(far)).all()


@pytest.mark.parametrize("name", TARGETS)
def test_round_trip_on_every_target(name):
    rows = TARGETS[name].sample(1000, 0)
    for params in (TTParams(12, 40, max_steps=15), TTParams(2, 8, tuple(TRANSFORMS), max_steps=5)):
        *_, last = TTDensity(rows, params).steps()
        z = np.random.default_rng(0).uniform(-8, 8, (300, rows.shape[1]))
        z[:50] = 8 * np.sign(z[:50])
        assert_allclose(last.model.evaluate(last.model.inverse(z)), z, rtol=0, atol=1e-8)


def test_rounded_values_make_no_spikes():
    rows = np.random.default_rng(0).normal(size=(3000, 2)).round()
    on, between = TTDensity(rows, TTParams(4, 48)).train().pullback_logpdf([[0, 0], [0.5, 0.5]])
    assert abs(on - between) < 0.8


@pytest.mark.parametrize(
    ("count", "dim", "params"), [(2, 1, TTParams()), (4, 3, TTParams(64, 2)), (60, 6, TTParams(30, 4))]
)
def test_the_smallest_data_and_oversized_ranks(count, dim, params):
    model = TTDensity(np.random.default_rng(0).normal(size=(count, dim)), params).train()
    assert np.isfinite(model.pullback_logpdf(model.sample(20, 0))).all()
    assert [len(values) for values in model.singular_values] == params.ranks(dim)[1:-1]
    assert model.sample(0).shape == model.evaluate(np.empty((0, dim))).shape == (0, dim)


def test_the_seed_decides_the_model_even_among_threads():
    def densities(seed):
        model = TTDensity(BANANA[:500], TTParams(transforms=("shear",)), random_state=seed)
        return model.train().train().pullback_logpdf(BANANA)

    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(densities, [0, 0, 1])
    assert_array_equal(first, again)
    assert (first != other).any()


def test_running_out_of_steps_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_steps = 2"):
        TTDensity(BANANA, TTParams(max_steps=2)).train()


def test_fitting_and_the_workbench_load_no_torch():
    script = (
        "import sys, numpy, knothe.tt as tt, knothe.tt.workbench as w;"
        "rows = numpy.random.default_rng(0).normal(size=(99, 2));"
        "tt.TTDensity(rows, tt.TTParams(transforms=tuple(tt.TRANSFORMS))).train().sample(3);"
        "w.Workbench().integral(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_saved_model_answers_alike(tmp_path):
    model = TTDensity(BANANA, TTParams(transforms=("warp",))).train()
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.params == model.params
    assert_array_equal(
        loaded.conditional_sample(9, [1], [2.0], 0), model.conditional_sample(9, [1], [2.0], 0)
    )
    assert_array_equal(loaded.singular_values, model.singular_values)
    with pytest.raises(ValueError, match="no training data"):
        loaded.train()


def test_damaged_stages_are_refused():
    stage = TTDensity(BANANA).stages[-1]
    first, second = stage.cores
    for damage, message in [
        ({"cores": (first, second[1:])}, "Core 2"),
        ({"cores": (first,)}, "2 cores"),
        ({"cores": (first * np.inf, second)}, "finite"),
        ({"cores": (first * 0, second)}, "not zero"),
        ({"share": 0.0}, "share"),
    ]:
        with pytest.raises(ValueError, match=message):
            Rosenblatt.from_state(stage.state() | damage)
    with pytest.raises(ValueError, match="positive"):
        dataclasses.replace(stage.axes, gain=-stage.axes.gain)
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        TransformStage("warp", 2, np.zeros(5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TTParams(rank=0), "rank must be from 1"),
        (lambda: TTParams(basis_size=10**6), "basis_size"),
        (lambda: TTParams(transforms="warp"), "tuple of names"),
        (lambda: TTParams(transforms=("twist",)), "one of .*'twist'"),
        (lambda: TTDensity(BANANA, {"rank": 2}), "TTParams"),
        (lambda: TTDensity(BANANA, validation=np.zeros((4, 3))), "validation"),
        (lambda: TTDensity(BANANA, validation=np.zeros((0, 2))), "each need rows"),
        (lambda: TTDensity(BANANA.reshape(-1, 10), TTParams(128, 256)), "size of the cores"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
