"""Independent ways to the answers, for tests to compare with."""

from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the checkout")
    return path


def banana(z, scale=1.0, bend=0.5):
    return np.column_stack([scale * z[:, 0], z[:, 1] + bend * (z[:, 0] ** 2 - 1)])


def normals(count, dim=2, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dim))


def jacobian(function, x, step=1e-6):
    """Central differences of a function of rows; the last axis is the input's."""
    steps = np.eye(x.shape[1]) * step
    return np.stack([(function(x + h) - function(x - h)) / (2 * h.sum()) for h in steps], axis=-1)


def panel_rule(edges, points=8):
    """Gauss-Legendre nodes and weights between successive edges, along the last axis."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    half = np.diff(edges)[..., None] / 2
    shape = (*edges.shape[:-1], -1)
    return (edges[..., :-1, None] + half * (nodes + 1)).reshape(shape), (half * weights).reshape(shape)


def plane_integral(model, levels=41):
    """The integral of a triangular 2-D density, on panels between its own quantiles out to z = 6."""
    z = np.linspace(-6, 6, levels)
    first, second = model.order

    def rows(one, two):
        return np.column_stack([one, two])[:, np.argsort(model.order)]

    outer, outer_weights = panel_rule(model.inverse(rows(z, 0 * z))[:, first], 6)
    anchor = np.full_like(outer, model.inverse([0.0, 0.0])[0, second])
    images = model.evaluate(rows(outer, anchor))[:, first]
    edges = model.inverse(rows(np.repeat(images, levels), np.tile(z, len(outer))))[:, second]
    inner, weights = panel_rule(edges.reshape(len(outer), levels), 10)
    density = model.pullback_pdf(rows(np.repeat(outer, inner.shape[1]), inner.ravel()))
    return outer_weights @ (density.reshape(inner.shape) * weights).sum(axis=1)
