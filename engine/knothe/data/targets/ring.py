"""A point on a circle, plus Gaussian noise."""

import numpy as np
from scipy.special import i0e

from knothe.core.arrays import Array
from knothe.data.target import Target

RADIUS, NOISE = 2.0, 0.25


def draw(rng: np.random.Generator, count: int, dim: int) -> Array:
    angle = rng.uniform(0, 2 * np.pi, count)
    return RADIUS * np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, NOISE, (count, dim))


def log_density(x: Array) -> Array:
    distance = np.hypot(x[:, 0], x[:, 1])
    around = i0e(distance * RADIUS / NOISE**2) / (2 * np.pi * NOISE**2)
    return np.log(around) - 0.5 * ((distance - RADIUS) / NOISE) ** 2


RING = Target("Ring", "A circle with a hole, which no smooth map can quite close.", draw, log_density)
