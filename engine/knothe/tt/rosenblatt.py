"""A squared tensor train as a stage: its Rosenblatt map, marginals and conditionals, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_BASIS_SIZE, MAX_COLUMNS, MAX_RANK, check_count
from knothe.core.parallel import map_threads
from knothe.core.stage import Stage
from knothe.core.state import State
from knothe.tt.axes import Axes, check_array
from knothe.tt.bumps import bumps, cache_blocks
from knothe.tt.cores import right_canonical, schmidt_form
from knothe.tt.params import MAX_CORE_PARAMETERS
from knothe.tt.train import SquaredTrain


@dataclass(frozen=True, eq=False)
class Rosenblatt(Stage):
    """z_k = Phi^-1(F(u_k | u_1..u_{k-1})) for the density (1 - share) f^2 / Z + share * broad.

    f is a tensor train of bumps in the knot coordinates t(u) of `axes`; each core is (a, N, b).
    """

    cores: tuple[Array, ...]
    axes: Axes
    share: float

    kind = "tt.rosenblatt"
    name = "tensor train"
    formula = "zₖ = Φ⁻¹(F(uₖ | u₁ … uₖ₋₁)),  p ∝ (Σ G₁[i₁] … G_d[i_d] φ(u₁) … φ(u_d))²"

    def __post_init__(self) -> None:
        if not isinstance(self.axes, Axes) or not isinstance(self.cores, tuple):
            raise ValueError("A tensor train needs a tuple of cores and its axes.")
        check_count("The number of cores", len(self.cores), 1, MAX_COLUMNS)
        if len(self.cores) != len(self.axes.centre):
            raise ValueError(f"There must be {len(self.axes.centre)} cores, got {len(self.cores)}.")
        if not isinstance(self.share, float) or not 0 < self.share < 1:
            raise ValueError(f"The broad density's share must lie between 0 and 1, got {self.share!r}.")
        rank, size = 1, None
        for k, core in enumerate(self.cores):
            check_array(f"Core {k + 1}", core, (rank, size, 1 if k == self.dim - 1 else None))
            size = check_count("The basis size", core.shape[1], 2, MAX_BASIS_SIZE)
            rank = check_count("A rank", core.shape[2], 1, MAX_RANK)
        check_count("The size of the cores", self.n_parameters, 1, MAX_CORE_PARAMETERS)

    @classmethod
    def from_state(cls, state: State) -> Self:
        stage = cls(**state)
        right_canonical(stage.cores)  # refuses cores that have no density
        return stage

    @property
    def dim(self) -> int:
        return len(self.cores)

    @property
    def size(self) -> int:
        return self.cores[0].shape[1]

    @property
    def n_parameters(self) -> int:
        return sum(core.size for core in self.cores)

    @property
    def singular_values(self) -> list[Array]:
        """For each bond, those of f / sqrt(Z) as a function of the columns on either side."""
        return schmidt_form(self._train.orthonormal)[1][:-1]

    def internals(self) -> dict[str, Array]:
        t = np.linspace(-2, self.size + 1, 8 * self.size)
        grids = self.axes.from_knots(np.tile(t, (self.dim, 1)))
        knots = self.axes.from_knots(np.tile(np.arange(self.size, dtype=float), (self.dim, 1)))
        return {
            "basis": bumps(t, self.size),
            "basis grid": grids.T,
            "knots": knots.T,
            **{f"core {k + 1}": core for k, core in enumerate(self.cores)},
            **{f"singular values {k + 1}": values for k, values in enumerate(self.singular_values)},
        }

    def normal_pullback(self, x: Array) -> Array:
        result = np.empty(len(x))

        def fill(block: slice) -> None:
            t, log_slopes = self.axes.to_knots(x[block])
            result[block] = self._train.logpdf(t) + log_slopes.sum(axis=0)

        self._in_blocks(fill, len(x))
        return result

    def forward(self, x: Array) -> tuple[Array, Array]:
        z, log_slopes = np.empty(x.shape, order="F"), np.empty(x.shape, order="F")

        def fill(block: slice) -> None:
            t, to_knots = self.axes.to_knots(x[block])
            z.T[:, block], to_normal = self._train.to_normal(t)
            log_slopes.T[:, block] = to_knots + to_normal

        self._in_blocks(fill, len(x))
        return z, log_slopes

    def inverse(self, z: Array) -> Array:
        return self.conditional_inverse(z, [], np.empty((1, 0)))

    def conditional_inverse(self, z: Array, fixed: list[int], values: Array) -> Array:
        """Rows whose free columns have the conditional quantiles Phi(z), given one or n rows of values."""
        axes, rows = self.axes.select(fixed), np.empty(z.shape, order="F")

        def fill(block: slice) -> None:
            known = dict(
                zip(fixed, axes.to_knots(values if len(values) == 1 else values[block])[0], strict=True)
            )
            rows[block] = self.axes.from_knots(self._train.from_normal(z[block].T, known))

        self._in_blocks(fill, len(z), matrices=len(values) > 1)
        return rows

    def marginal_logpdf(self, values: Array, chosen: list[int]) -> Array:
        """Log density of any columns, with the others integrated out."""
        axes, result = self.axes.select(chosen), np.empty(len(values))

        def fill(block: slice) -> None:
            t, log_slopes = axes.to_knots(values[block])
            known = dict(zip(chosen, t, strict=True))
            result[block] = self._train.marginal_logpdf(known) + log_slopes.sum(axis=0)

        self._in_blocks(fill, len(values), matrices=True)
        return result

    def _in_blocks(self, fill: Callable[[slice], None], count: int, matrices: bool = False) -> None:
        """Run `fill` over the rows; `matrices` says that each row carries a matrix, not a vector."""
        square = max(len(core) for core in self.cores) ** 2
        width = square * max(self.size, self.dim) // 8 if matrices else square // 2
        blocks = cache_blocks(count, max(width, 2 * self.size, self.dim))
        map_threads(fill, blocks, worthwhile=len(blocks) > 8)

    @cached_property
    def _train(self) -> SquaredTrain:
        return SquaredTrain(self.cores, self.axes, self.share)
