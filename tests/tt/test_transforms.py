import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from knothe.tt import (
    TRANSFORMS,
    AffineTransform,
    ComposedTransform,
    Rank1Shear,
    SinhArcsinhWarp,
    Transform,
    TriangularPolyShear,
)

BUILDERS = {
    **TRANSFORMS,
    **{f"{name}, for fitting": cls.for_fitting for name, cls in TRANSFORMS.items()},
    "clipped cubic shear": lambda dim: Rank1Shear(dim, 3, clip=0.4),
    "clipped poly": lambda dim: TriangularPolyShear(dim, 2, clip=0.5),
    "chain": lambda dim: ComposedTransform([cls(dim) for cls in TRANSFORMS.values()]),
}


@pytest.fixture(params=[(name, dim) for name in BUILDERS for dim in (1, 2, 4)], ids=str)
def case(request):
    name, dim = request.param
    transform, rng = BUILDERS[name](dim), np.random.default_rng(dim)
    params = transform.identity() + 0.2 * rng.normal(size=transform.input_requirement())
    return transform, 0.7 * rng.normal(size=(5, dim)), params


def test_log_det_and_declared_structure_match_autograd(case):
    transform, x, params = case
    x, params = torch.tensor(x), torch.tensor(params)
    jacobians = torch.autograd.functional.jacobian(lambda x: transform(x, params)[0].sum(0), x).swapaxes(0, 1)
    assert_allclose(transform(x, params)[1], torch.linalg.det(jacobians), rtol=1e-10)
    assert_allclose(transform.log_det(x, params), torch.logdet(jacobians), atol=1e-10)
    assert not (transform.triangular and jacobians.triu(1).any())
    assert not (transform.elementwise and jacobians.tril(-1).any())


def test_inverse_undoes_it_and_identity_does_nothing(case):
    transform, x, params = case
    for convert in (np.asarray, torch.tensor):
        z, _ = transform(convert(x), convert(params))
        assert_allclose(transform.inverse(z, convert(params)), x, atol=1e-9)
    assert_allclose(transform(x, transform.identity())[0], x, atol=1e-14)
    assert len(transform.parameters()) == transform.input_requirement()
    assert all(one.low <= one.identity <= one.high for one in transform.parameters())


def test_each_point_may_have_its_own_parameters(case):
    transform, x, params = case
    each = params * np.linspace(0.5, 1.5, len(x))[:, None]
    z, det = transform(torch.tensor(x), torch.tensor(each))
    for k in range(len(x)):
        assert_allclose(
            np.append(z[k].numpy(), det[k].item()), np.append(*transform(x[k], each[k])), atol=1e-12
        )
    assert_allclose(transform.inverse(z, torch.tensor(each)), x, atol=1e-9)


def test_analytic_and_default_gradients_match_autograd(case):
    transform, x, params = case
    pull = np.cos(np.arange(x.size)).reshape(x.shape)
    inputs = [torch.tensor(values, requires_grad=True) for values in (x, params)]
    total = (transform(*inputs)[0] * torch.tensor(pull)).sum() + transform.log_det(*inputs).sum()
    expected = torch.cat(
        [grad.ravel() for grad in torch.autograd.grad(total, inputs, materialize_grads=True)]
    )
    assert_allclose(np.append(*transform.gradients(x, params, pull)), expected, atol=1e-10)
    assert_allclose(np.append(*Transform.gradients(transform, x, params, pull)), expected, atol=1e-6)


def test_parameter_counts_of_the_published_examples():
    affine, shear = AffineTransform(2), Rank1Shear(2, degree=2)
    transforms = (
        affine,
        shear,
        SinhArcsinhWarp(2),
        TriangularPolyShear(2, 3),
        ComposedTransform([affine, shear]),
    )
    assert [transform.input_requirement() for transform in transforms] == [5, 7, 4, 3, 12]


def test_a_shear_with_no_direction_to_read_is_a_shift():
    z, _ = Rank1Shear(2)(np.ones(2), np.array([1.0, 1, 0, 0, 1, 1, 1]))
    assert_allclose(z, [3, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AffineTransform(2)(np.zeros((4, 3)), np.zeros(5)), r"\(\.\.\., 2\), got \(4, 3\)"),
        (lambda: AffineTransform(2).inverse(np.zeros((4, 2)), np.zeros(4)), r"\(\.\.\., 5\), got \(4,\)"),
        (lambda: AffineTransform(2)(np.zeros((4, 2)), np.zeros((3, 5))), "broadcast"),
        (lambda: ComposedTransform([AffineTransform(2), AffineTransform(3)]), "one dimension"),
        (lambda: ComposedTransform([]), "one or more"),
        (lambda: Rank1Shear(2, degree=0), "degree"),
        (lambda: Rank1Shear(2, clip=-1), "clip"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
