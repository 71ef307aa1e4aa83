"""Equal mixtures of round Gaussians. Set close together along a curve, they make a smooth ridge."""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array

_BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Blobs:
    centres: Array  # (blobs, dim)
    noise: float

    def draw(self, rng: np.random.Generator, count: int, dim: int) -> Array:
        return rng.choice(self.centres, count) + rng.normal(0, self.noise, (count, dim))

    def log_density(self, x: Array) -> Array:
        points, centres = x / self.noise, self.centres / self.noise
        offsets = 0.5 * (centres**2).sum(axis=1, keepdims=True)
        total = -0.5 * (points**2).sum(axis=1)
        for start in range(0, len(x), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            exponents = centres @ points[block].T - offsets
            largest = exponents.max(axis=0)
            exponents -= largest
            np.maximum(exponents, -50, out=exponents)  # underflow is slow, and adds nothing
            total[block] += largest + np.log(np.exp(exponents, out=exponents).mean(axis=0))
        return total - 0.5 * x.shape[1] * np.log(2 * np.pi * self.noise**2)
