"""A distribution to try the models on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array, Data, Seed, default_columns, query_rows
from knothe.core.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_count


@dataclass(frozen=True)
class Target:
    """A seeded sampler and, unless the rows are measurements, its true log density."""

    label: str
    description: str
    draw: Callable[[np.random.Generator, int, int], Array]  # (rng, rows, dim) -> shape (rows, dim)
    log_density: Callable[[Array], Array] | None = None
    dim: int = 2  # the default, where the dimension is a setting
    any_dim: bool = False  # whether the dimension is a setting
    names: tuple[str, ...] = ()  # x1, x2, ... if empty
    max_rows: int = MAX_ROWS  # real data run out
    credit: str = ""

    @property
    def logpdf(self) -> Callable[[Data], Array] | None:
        """The true log density as a function of rows, or None where it is unknown."""
        return self._logpdf if self.log_density else None

    def sample(self, n: int, seed: Seed = 0, dim: int | None = None) -> Array:
        """Shape (n, dim). Real data give all their rows when `n` asks for more."""
        dim = self._checked_dim(dim)
        count = check_count("The number of samples", n, 0, min(MAX_ROWS, MAX_CELLS // dim))
        return self.draw(np.random.default_rng(seed), min(count, self.max_rows), dim)

    def columns(self, dim: int | None = None) -> tuple[str, ...]:
        dim = self._checked_dim(dim)
        return self.names or default_columns(dim)

    def _checked_dim(self, dim: int | None) -> int:
        if dim is None or dim == self.dim:
            return self.dim
        if not self.any_dim:
            raise ValueError(f"The target {self.label!r} has {self.dim} dimensions, got dim={dim}.")
        return check_count("The dimension", dim, 1, MAX_COLUMNS)

    def _logpdf(self, x: Data) -> Array:
        assert self.log_density
        dim = np.shape(x)[-1] if self.any_dim and np.ndim(x) else None
        return self.log_density(query_rows(x, self.columns(dim)))
