import json
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from knothe import tt
from knothe.tt import TRANSFORMS, AffineTransform, ComposedTransform, GaussianBasis, TTDensityLayer, formula

REFERENCE = Path(__file__).parents[3] / "shared/spec/tt-values.json"
both_forms = pytest.mark.parametrize("form", ["born", "mixture"])


def make(N, R, transform=None, form="born", dtype=torch.float64):
    basis = [GaussianBasis(torch.linspace(0, 1, n, dtype=dtype), delta_overlap=1) for n in N]
    return TTDensityLayer(N, R, basis, transform=transform, dtype=dtype, form=form)


def noise(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape))


@pytest.mark.skipif(not REFERENCE.exists(), reason="needs torchTT's outputs")
def test_mixture_form_matches_torchtt():
    for case in json.loads(REFERENCE.read_text())["cases"]:
        chain = [getattr(tt, name)(len(case["N"]), **options) for name, options in case["chain"]]
        layer = make(case["N"], case["R"], ComposedTransform(chain) if chain else None, "mixture")
        params, x = (torch.tensor(case[key], dtype=torch.float64) for key in ("params", "x"))
        assert_allclose(layer(params, x), case["mixture_pdf"], rtol=1e-10)
        assert_allclose(layer(params.repeat(len(x), 1), x), case["mixture_pdf"], rtol=1e-10)
        if chain:
            z, _ = layer.transform(x, params[-layer.transform.input_requirement() :])
            assert_allclose(z, case["z"], atol=1e-10)


def test_the_published_monte_carlo_check():
    generator, count = torch.Generator().manual_seed(0), 2**18
    layer = make([10, 11], [1, 5, 1], AffineTransform(2), "mixture", torch.float32)
    params = torch.cat([torch.rand(105, generator=generator), torch.rand(5, generator=generator)])
    x = torch.rand(count, 2, generator=generator) * 3 - 1.5 + params[-2:]
    density = layer(params.unsqueeze(0).expand(count, -1), x)
    assert density.shape == (count,)
    assert f"{density.sum() / count * 9:.4f}" == "1.0053"


@both_forms
@pytest.mark.parametrize(
    ("N", "R"), [([5], [1, 1]), ([4, 5], [1, 3, 1]), ([12, 11], [1, 1, 1]), ([3, 4, 5, 3], [1, 2, 3, 2, 1])]
)
def test_it_is_the_formula_on_the_full_tensor(N, R, form):
    bases = [GaussianBasis(np.linspace(0, 1, n) ** 1.5, delta_overlap=min(2, n - 2)) for n in N]
    layer = TTDensityLayer(N, R, bases, dtype=torch.float64, form=form)
    params, x = noise(layer.input_requirement()), 0.5 + 0.4 * noise(6, len(N), seed=1)
    full, rest = np.ones(1), params.numpy()
    for shape in zip(R, N, R[1:], strict=False):
        core, rest = np.split(rest, [np.prod(shape)])
        full = np.tensordot(full, core.reshape(shape), 1)
    grid, step = np.linspace(-7, 8, 3001, retstep=True)
    features, gram, weights = np.ones((1, 6)), np.ones((1, 1)), np.ones(1)
    for basis, column in zip(bases, x.numpy().T, strict=True):
        features = (features[:, None] * basis(column)).reshape(-1, 6)
        gram = np.kron(gram, basis(grid) @ basis(grid).T * step)
        weights = np.kron(weights, basis(grid).sum(axis=1) * step)
    g = full.ravel()
    expected = (g @ features) ** 2 / (g @ gram @ g) if form == "born" else g**2 @ features / (g**2 @ weights)
    assert_allclose(layer(params, x), expected, rtol=1e-9)
    assert_allclose(layer(params.repeat(6, 1), x), expected, rtol=1e-9)


@both_forms
@pytest.mark.parametrize("names", [*([name] for name in TRANSFORMS), list(TRANSFORMS)], ids=str)
def test_it_integrates_to_one_behind_every_transform(names, form):
    chain = ComposedTransform([TRANSFORMS[name](2) for name in names])
    layer = make([6, 7], [1, 3, 1], chain, form)
    tail = torch.tensor(chain.identity()) + 0.08 * noise(chain.input_requirement())
    axis = torch.linspace(-4, 5, 181, dtype=torch.float64)
    density = layer(torch.cat([noise(39), tail]), torch.cartesian_prod(axis, axis))
    assert density.sum().item() * 0.05**2 == pytest.approx(1, abs=1e-6)


@both_forms
@pytest.mark.parametrize(("N", "R"), [([3, 4], [1, 2, 1]), ([3, 2, 3], [1, 2, 2, 1])])
class TestInThePlaneAndBeyond:
    @pytest.mark.parametrize(
        ("vectors", "points"),
        [
            ((), ()),
            ((), (2, 9)),
            ((7,), ()),
            ((3, 1), (4,)),
            ((3,), (4, 1)),
            ((2, 1, 3), (4, 3)),
            ((1,), (0,)),
        ],
    )
    def test_broadcasting_in_small_blocks(self, N, R, form, vectors, points, monkeypatch):
        monkeypatch.setattr(formula, "BLOCK_CELLS", 32)
        monkeypatch.setattr(formula, "BLOCK_PARAMETERS", 128)
        layer = make(N, R, AffineTransform(len(N)), form)
        params, x = 0.4 * noise(*vectors, layer.input_requirement()), noise(*points, len(N), seed=1)
        shape = np.broadcast_shapes(vectors, points)
        wide_params, wide_x = params.expand(*shape, -1), x.expand(*shape, -1)
        expected = [layer.log_prob(wide_params[index], wide_x[index]).item() for index in np.ndindex(shape)]
        for result in (layer.log_prob(params, x), layer.log_prob(wide_params, x)):
            assert result.shape == shape
            assert_allclose(result.ravel(), expected, rtol=1e-9)

    @pytest.mark.parametrize("vectors", [(), (3,), (2, 1)])
    def test_gradcheck(self, N, R, form, vectors):
        chain = ComposedTransform([cls(len(N)) for cls in TRANSFORMS.values()])
        layer = make(N, R, chain, form)
        cores = 1 + 0.3 * noise(*vectors, layer.input_requirement() - chain.input_requirement())
        tail = torch.tensor(chain.identity()) + 0.1 * noise(*vectors, chain.input_requirement())
        inputs = (
            torch.cat([cores, tail], -1).requires_grad_(),
            (0.5 + 0.3 * noise(3, len(N))).requires_grad_(),
        )
        assert torch.autograd.gradcheck(layer, inputs, fast_mode=True)
        assert torch.autograd.gradgradcheck(layer.log_prob, inputs, fast_mode=True)

    def test_gradients_through_expand(self, N, R, form):
        layer, x = make(N, R, form=form), noise(4, len(N))
        vector = noise(layer.input_requirement()).requires_grad_()
        rows, views = vector.detach().repeat(4, 1), vector.detach().expand(4, -1)
        for params in (vector.expand(4, -1), rows.requires_grad_(), views.requires_grad_()):
            layer.log_prob(params, x).sum().backward()
        assert_allclose(vector.grad, rows.grad.sum(0), atol=1e-10)
        assert_allclose(views.grad, rows.grad, atol=1e-10)


@both_forms
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("dim", [2, 64])
def test_log_density_stays_finite_in_many_dimensions_and_far_away(dim, dtype, form):
    layer = make([8] * dim, [1, *[4] * (dim - 1), 1], form=form, dtype=dtype)
    params = (30 * noise(layer.input_requirement())).to(dtype).requires_grad_()
    x = torch.tensor([0.5, 30.0, -1e4, 1e30], dtype=dtype)[:, None].expand(-1, dim)
    log_density = layer.log_prob(params, x)
    assert log_density.isfinite().all() and (log_density.diff() < 0).all()
    assert torch.autograd.grad(log_density.sum(), params)[0].isfinite().all()
    # Far out, the last bump of each axis is all that counts.
    assert log_density[1].item() == pytest.approx(
        -dim * (29 * 7) ** 2 / (1 if form == "born" else 2), rel=1e-3
    )


@both_forms
def test_it_is_an_ordinary_module(form):
    chain = ComposedTransform([cls(3) for cls in TRANSFORMS.values()])
    layer = make([4, 5, 3], [1, 2, 2, 1], chain, form, torch.float32)
    params, x = 0.2 * noise(layer.input_requirement()).float(), 0.3 * noise(5, 3).float()
    single = layer(params, x)
    assert single.dtype == torch.float32
    bases = [GaussianBasis(torch.arange(n)) for n in (4, 5, 3)]
    other = TTDensityLayer([4, 5, 3], [1, 2, 2, 1], bases, chain, form=form)
    other.load_state_dict(layer.state_dict())
    assert torch.equal(other(params, x), single)
    double = layer.to(torch.float64)(params.double(), x.double())
    assert double.dtype == torch.float64
    assert_allclose(single, double, rtol=1e-3)
    moved = layer.to("meta")(params.to("meta"), x.to("meta"))
    assert moved.device.type == "meta" and moved.shape == (5,)


def test_basis_values_widths_and_integrals():
    basis = GaussianBasis(torch.tensor([0.0, 1, 3, 7, 15]), delta_overlap=2)
    assert_allclose(basis.widths, [3, 6, 12, 6, 12])
    assert basis(torch.zeros(2, 3)).shape == (5, 2, 3)
    assert basis(torch.tensor([3]))[0].item() == pytest.approx(np.exp(-0.5))
    grid, step = np.linspace(-100, 120, 2001, retstep=True)
    assert_allclose(basis.integration_weights(), basis(grid).sum(axis=1) * step)
    assert_allclose(basis.gram(), basis(grid) @ basis(grid).T * step)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make([3, 3], [1, 2, 2]), "the first and the last 1"),
        (lambda: make([3, 3], [1, 2, 1], form="square"), "form must be"),
        (lambda: make([3, 3], [1, 2, 1], AffineTransform(3)), "2 dimensions, got 3"),
        (lambda: TTDensityLayer([4], [1, 1], [GaussianBasis([0, 1])]), r"\[4\], got \[2\]"),
        (lambda: make([3], [1, 1])(noise(4), noise(2, 1)), r"\(\.\.\., 3\), got \(4,\)"),
        (lambda: make([3], [1, 1])(noise(3).expand(5, -1), noise(2, 1)), "broadcast"),
        (lambda: GaussianBasis([0, 2, 1]), "rising"),
        (lambda: GaussianBasis([0, 1], delta_overlap=2), "delta_overlap"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
