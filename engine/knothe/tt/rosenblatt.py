"""A squared tensor train as a stage: its Rosenblatt map, marginals and conditionals, in closed form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from knothe.core.arrays import Array
from knothe.core.limits import MAX_BASIS_SIZE, MAX_COLUMNS, MAX_RANK, check_count
from knothe.core.stage import LOG_ROOT_TWO_PI, Stage
from knothe.core.state import State
from knothe.tt.axes import Axes, check_array, logistic_logpdf
from knothe.tt.bumps import bumps, orthonormal_basis, product_weights, row_blocks
from knothe.tt.conditional import TINY, Conditional
from knothe.tt.cores import advance, flipped, integrate, matrices_at, right_canonical, schmidt_form
from knothe.tt.params import MAX_CORE_PARAMETERS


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
        return schmidt_form(self._orthonormal)[1]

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
        for block in self._blocks(len(x)):
            t, log_slopes = self.axes.to_knots(x[block])
            walk = _Walk(self, t.shape[1])
            for k in range(self.dim):
                walk.observe(k, t[k])
            result[block] = walk.logpdf() + log_slopes.sum(axis=0)
        return result

    def forward(self, x: Array) -> tuple[Array, Array]:
        z, log_slopes = np.empty((2, self.dim, len(x)))
        for block in self._blocks(len(x)):
            t, log_slopes[:, block] = self.axes.to_knots(x[block])
            walk = _Walk(self, t.shape[1])
            before: Array | float = 0.0
            for k in range(self.dim):
                z[k, block] = walk.conditional(k, walk.weights(self._tables[k])).to_normal(t[k])
                walk.observe(k, t[k])
                after = walk.logpdf()
                log_slopes[k, block] += after - before
                before = after
        log_slopes += 0.5 * z * z + LOG_ROOT_TWO_PI
        return z.T, log_slopes.T

    def inverse(self, z: Array) -> Array:
        t = np.empty((self.dim, len(z)))
        for block in self._blocks(len(z)):
            walk = _Walk(self, block.stop - block.start)
            for k in range(self.dim):
                t[k, block] = walk.conditional(k, walk.weights(self._tables[k])).from_normal(z[block, k])
                walk.observe(k, t[k, block])
        return self.axes.from_knots(t)

    def marginal_logpdf(self, values: Array, chosen: list[int]) -> Array:
        """Log density of any columns, with the others integrated out."""
        axes, result = self.axes.select(chosen), np.empty(len(values))
        first, left = min(chosen), np.ones((1, 1))
        for core in flipped(self._orthonormal[:first])[::-1]:
            left = integrate(core, left)
        for block in self._blocks(len(values), 4):
            t, log_slopes = axes.to_knots(values[block])
            rights, log_size = self._to_the_right(dict(zip(chosen, t, strict=True)), first)
            log_train = (
                np.log(np.maximum(np.einsum("nab,ab->n", rights[first], left), TINY)) + log_size[first]
            )
            log_broad = np.log(self.share) + axes.broad_logpdf(t).sum(axis=0)
            result[block] = np.logaddexp(np.log1p(-self.share) + log_train, log_broad) + log_slopes.sum(
                axis=0
            )
        return result

    def conditional_inverse(self, z: Array, fixed: list[int], values: Array) -> Array:
        """Rows whose free columns have the conditional quantiles Phi(z), given one or n rows of values."""
        axes, t = self.axes.select(fixed), np.empty((self.dim, len(z)))
        shared, tables = len(values) == 1, {}
        for block in self._blocks(len(z), 1 if shared else 8):
            known = axes.to_knots(values if shared else values[block])[0]
            t[fixed, block] = known
            rights, log_size = self._to_the_right(dict(zip(fixed, known, strict=True)), 1)
            log_broad = axes.broad_logpdf(known)
            walk = _Walk(self, block.stop - block.start)
            for k, core in enumerate(self._cores):
                if k not in fixed:
                    right = rights[k + 1]
                    if len(right) == 1 and (shared or k > max(fixed)):
                        if k not in tables:
                            tables[k] = _weight_table(core, right[0])
                        weights = walk.weights(tables[k])
                    else:
                        rows = np.tensordot(walk.carried, core, (0, 0))
                        weights = product_weights(rows @ right, rows).T
                    ahead = log_size[k + 1] - log_broad[np.array(fixed) > k].sum(axis=0)
                    t[k, block] = walk.conditional(k, weights, ahead).from_normal(z[block, k])
                walk.observe(k, t[k, block])
        return self.axes.from_knots(t)

    def _to_the_right(self, known: dict[int, Array], first: int) -> tuple[dict[int, Array], dict[int, Array]]:
        """For each k >= first, the square of cores k.. with the known t put in and the rest integrated out.

        Each is (n, a, a), or (1, a, a) where all points share it, and comes with the log of its scale.
        """
        rights, log_size = {self.dim: np.ones((1, 1, 1))}, {self.dim: np.zeros(1)}
        for k in reversed(range(first, self.dim)):
            if k in known:
                matrices = matrices_at(self._cores[k], bumps(known[k], self.size)).transpose(2, 0, 1).copy()
                right = matrices @ rights[k + 1] @ matrices.mT
            else:
                right = integrate(self._orthonormal[k], rights[k + 1])
            trace = np.maximum(np.einsum("naa->n", right), TINY)
            rights[k] = right / trace[:, None, None]
            log_size[k] = log_size[k + 1] + _log_or_nothing(trace, TINY)
        return rights, log_size

    def _blocks(self, count: int, weight: int = 1) -> list[slice]:
        rank = max(len(core) for core in self.cores)
        return row_blocks(count, weight * max(2 * self.size, rank * rank // 2, self.dim))

    @cached_property
    def _orthonormal(self) -> list[Array]:
        """Cores in the orthonormal basis, in the gauge where trailing columns integrate to the identity."""
        return right_canonical([orthonormal_basis(self.size)[1] @ core for core in self.cores])

    @cached_property
    def _cores(self) -> list[Array]:
        """The same, as coefficients of bumps."""
        return [orthonormal_basis(self.size)[0] @ core for core in self._orthonormal]

    @cached_property
    def _tables(self) -> list[Array]:
        return [_weight_table(core, np.eye(core.shape[2])) for core in self._cores]


class _Walk:
    """What n points carry from one column to the next: a vector, and both parts' log densities so far."""

    def __init__(self, stage: Rosenblatt, count: int) -> None:
        self.stage = stage
        self.carried = np.ones((1, count))
        self.log_train = np.full(count, np.log1p(-stage.share))
        self.log_broad = np.full(count, np.log(stage.share))

    def observe(self, k: int, t: Array) -> None:
        stage = self.stage
        self.carried, lengths = advance(self.carried, matrices_at(stage._cores[k], bumps(t, stage.size)))
        self.log_train += 2 * _log_or_nothing(lengths, np.sqrt(TINY))
        self.log_broad += logistic_logpdf(t, stage.axes.broad_centre[k], stage.axes.broad_scale[k])

    def logpdf(self) -> Array:
        return np.logaddexp(self.log_train, self.log_broad)

    def weights(self, table: Array) -> Array:
        return table @ (self.carried[:, None] * self.carried).reshape(table.shape[1], -1)

    def conditional(self, k: int, weights: Array, log_odds_ahead: Array | float = 0.0) -> Conditional:
        mass, axes = np.maximum(weights.sum(axis=0), TINY), self.stage.axes
        log_odds = self.log_train - self.log_broad + np.log(mass) + log_odds_ahead
        weights *= expit(log_odds) / mass
        return Conditional(weights, log_expit(-log_odds), axes.broad_centre[k], axes.broad_scale[k])


def _weight_table(core: Array, right: Array) -> Array:
    """(2N - 1, a^2): takes the outer square of what is carried to the weights of a `Conditional`."""
    return product_weights((core @ right)[:, None], core).reshape(len(core) ** 2, -1).T


def _log_or_nothing(values: Array, floor: float) -> Array:
    """The log; where values have underflowed to their floor, so low that the broad density takes over."""
    return np.where(values > floor, np.log(values), -1e30)
