import numpy as np
import pytest

from knothe import AdaptiveMap
from knothe.data import TARGETS
from oracles import normals


def test_it_finds_a_markov_chain_in_fifty_dimensions():
    rows = normals(5000, 50)
    for k in range(1, 50):
        rows[:, k] = 0.6 * rows[:, k] + np.cos(1.5 * rows[:, k - 1])  # even, so nothing is correlated
    parents = list(AdaptiveMap(rows).train(progress=False).parents().values())
    assert all(f"x{k}" in parents[k] for k in range(1, 50))
    assert sum(map(len, parents)) <= 49 + 5


def test_noise_gets_next_to_no_terms():
    assert AdaptiveMap(normals(2000, 8)).train().n_parameters <= 2 * 8 + 2


def test_a_pure_interaction_is_found():
    rows = normals(2000, 4)
    rows[:, 3] = 0.3 * rows[:, 3] + rows[:, 0] * rows[:, 2]
    assert AdaptiveMap(rows).train().parents()["x4"] == ["x1", "x3"]


@pytest.mark.parametrize("name", ["banana", "funnel"])
def test_it_comes_close_to_the_true_density(name):
    target = TARGETS[name]
    model, fresh = AdaptiveMap(target.sample(2000)).train(), target.sample(20_000, seed=1)
    assert np.mean(target.logpdf(fresh) - model.pullback_logpdf(fresh)) < 0.02


def test_held_out_rows_that_disagree_stop_it():
    model = AdaptiveMap(TARGETS["ring"].sample(1000), validation=2 * normals(500)).train()
    assert model.n_parameters == 4


def test_max_terms_holds():
    model = AdaptiveMap(TARGETS["ring"].sample(1000), max_terms=5).train()
    assert max(model.coefficients.shapes()) == (5,)
