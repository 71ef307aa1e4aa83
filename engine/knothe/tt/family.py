"""A known family of densities in the plane, one for each context c in [-1, 1], for a network to learn.

At c = -1 it is one blob. As c rises the blob splits into two, which move apart and turn.
"""

import numpy as np

from knothe.core.arrays import Array, Data, Seed, default_columns, query_rows

CONTEXT_RANGE = (-1.0, 1.0)
WINDOW = ((-3.5, 3.5), (-3.5, 3.5))
_SPREAD = np.array([0.45, 0.8])  # along the line through the two centres, and across it


def sample(contexts: Array, count: int, random_state: Seed = None) -> Array:
    """`count` points for each context, shape (len(contexts), count, 2)."""
    rng, (gap, axes) = np.random.default_rng(random_state), _shape(np.asarray(contexts, dtype=float))
    points = _SPREAD * rng.standard_normal((len(gap), count, 2))
    points[..., 0] += gap[:, None] * rng.choice([-1.0, 1.0], points.shape[:2])
    return points @ axes


def logpdf(context: float, x: Data) -> Array:
    (gap,), (axes,) = _shape(np.array([context], dtype=float))
    along, across = (query_rows(x, default_columns(2)) @ axes.T / _SPREAD).T
    either = np.logaddexp(*(-0.5 * (along + sign * gap / _SPREAD[0]) ** 2 for sign in (-1, 1)))
    return either - 0.5 * across**2 - np.log(4 * np.pi * _SPREAD.prod())


def _shape(contexts: Array) -> tuple[Array, Array]:
    """Half the distance between the centres, and the two axes as the rows of a matrix."""
    cos, sin = np.cos(0.8 * contexts), np.sin(0.8 * contexts)
    return 0.8 * (contexts + 1), np.moveaxis(np.array([[cos, sin], [-sin, cos]]), -1, 0)
