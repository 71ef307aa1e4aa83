"""The distribution that a model maps its data to."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knothe.core.arrays import Array
from knothe.core.stage import normal_logpdf
from knothe.core.state import State, Stateful


class Reference(Stateful):
    """A reference density, given by functions of rows z, shape (n, d)."""

    kind = "reference"
    dim: int | None = None

    def __init__(
        self,
        logpdf_fn: Callable[[Array], Any],
        score_fn: Callable[[Array], Any] | None = None,
        sample_fn: Callable[[int, np.random.Generator], Any] | None = None,
    ) -> None:
        self.logpdf_fn, self.score_fn, self.sample_fn = logpdf_fn, score_fn, sample_fn

    @staticmethod
    def standard_normal(dim: int) -> "Reference":
        return StandardNormal(dim)

    def logpdf(self, z: Array) -> Array:
        return self.logpdf_fn(z)

    def score(self, z: Array) -> Array:
        assert self.score_fn
        return self.score_fn(z)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        assert self.sample_fn
        return self.sample_fn(count, rng)


class StandardNormal(Reference):
    kind = "reference.standard_normal"
    dim: int

    def __init__(self, dim: int) -> None:
        super().__init__(normal_logpdf, np.negative, lambda n, rng: rng.standard_normal((n, dim)))
        self.dim = dim

    def marginal_logpdf(self, z: Array, indices: list[int]) -> Array:
        return normal_logpdf(z[:, indices])

    def resample(self, z: Array, kept: list[int], rng: np.random.Generator) -> Array:
        fresh = rng.standard_normal(z.shape)
        fresh[:, kept] = z[:, kept]
        return fresh

    def state(self) -> State:
        return {"dim": self.dim}
