"""The workbench and the network that emits densities."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from knothe.tt import TRANSFORMS, ComposedTransform, GaussianBasis, TTDensityLayer, family
from knothe.tt.deep import trained_network
from knothe.tt.workbench import PRESETS, Link, Workbench


def grid_over(window, count=150):
    (left, right), (bottom, top) = window
    axes = np.linspace(left, right, count), np.linspace(bottom, top, count)
    cell = (right - left) * (top - bottom) / (count - 1) ** 2
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2), cell


@pytest.mark.parametrize("form", ["born", "mixture"])
@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_the_layer_and_its_window_holds_the_mass(name, form):
    bench = Workbench(PRESETS[name], form=form, signed=True)
    chain = ComposedTransform([TRANSFORMS[link.name](2) for link in bench.chain])
    bases = [GaussianBasis(np.linspace(0, 1, size)) for size in (10, 11)]
    layer = TTDensityLayer([10, 11], [1, 5, 1], bases, chain, torch.float64, form)
    params = np.concatenate([bench.core_params, *(link.values for link in bench.chain)])
    x, cell = grid_over(bench.window())
    assert_allclose(bench.pdf(x), layer(torch.tensor(params), torch.tensor(x)), atol=1e-10)
    assert_allclose(bench.inverse(bench.transform(x)), x, atol=1e-10)
    assert 0.985 < bench.pdf(x).sum() * cell < 1.001
    assert bench.integral() == pytest.approx(1, abs=3e-3)


def test_sliders_at_their_ends_give_finite_pictures():
    rng = np.random.default_rng(0)
    for length in (0, 1, 2, 4, 8, 16):
        links = [Link(name) for name in rng.choice(list(TRANSFORMS), length).tolist()]
        chain = [
            Link(link.name, [rng.choice([one.low, one.high]) for one in link.parameters]) for link in links
        ]
        bench = Workbench(tuple(chain))
        x, cell = grid_over(bench.window(), 20)
        assert cell > 0 and np.isfinite([*bench.pdf(x), *bench.transform(x).ravel(), bench.integral()]).all()


def test_a_link_checks_its_values():
    with pytest.raises(ValueError, match="takes 4 finite numbers"):
        Link("warp", (1.0,))


def test_a_network_recovers_a_family_on_contexts_it_never_saw():
    state = torch.random.get_rng_state()
    network = trained_network()
    assert torch.equal(state, torch.random.get_rng_state())
    contexts = [-0.9, -0.41, 0.0, 0.55, 0.9]
    grid, cell = grid_over(family.WINDOW)
    for context, x in zip(contexts, family.sample(np.array(contexts), 4000, 1), strict=True):
        assert np.exp(family.logpdf(context, grid)).sum() * cell == pytest.approx(1, abs=1e-3)
        assert -0.005 < np.mean(family.logpdf(context, x) - network.logpdf(context, x)) < 0.04
    assert np.mean(family.logpdf(0.9, x) - network.logpdf(-0.9, x)) > 1  # the context matters
