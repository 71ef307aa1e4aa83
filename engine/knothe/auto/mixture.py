"""The Rosenblatt map of a Gaussian mixture: z_k = Phi^-1(F(x_k | x_<k)), in closed form.

Clusters with correlations of their own would cost a map very many terms, and a tensor train a high rank.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri_exp

from knothe.core.arrays import Array
from knothe.core.limits import check_count
from knothe.core.parallel import row_blocks
from knothe.core.stage import LOG_ROOT_TWO_PI, Stage

MAX_CLUSTERS = 64
LEAST_BROAD = 1e-4  # the first cluster's share of every conditional, so that none is flat between clusters
REACH = 3.0  # of a conditional mean, in the first cluster's deviations
FAR = 1e100  # deviations; squares must stay finite
BLOCK_CELLS = 100_000


def log_total(logs: Array) -> Array:
    """log sum exp over the clusters."""
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Mixture(Stage):
    """Cluster j is the law under which whiteners[j] @ (x - means[j]) is N(0, I). The first spans all data."""

    weights: Array  # (clusters,)
    means: Array  # (clusters, d)
    whiteners: Array  # (clusters, d, d), lower triangular

    kind = "auto.mixture"
    name = "Gaussian clusters"
    formula = "zₖ = Φ⁻¹(F(uₖ | u₁ … uₖ₋₁)),  p = Σⱼ wⱼ N(mⱼ, Cⱼ)"

    def __post_init__(self) -> None:
        count, dim = self.means.shape
        check_count("The number of clusters", count, 1, MAX_CLUSTERS)
        if not (
            (self.weights.shape, self.whiteners.shape) == ((count,), (count, dim, dim))
            and all(np.all(np.abs(array) < 1e30) for array in (self.weights, self.means, self.whiteners))
            and np.all(self.weights > 0)
            and np.all(self.whiteners.diagonal(0, 1, 2) > 0)
            and not np.triu(self.whiteners, 1).any()
        ):
            raise ValueError("Each cluster needs a positive weight, a mean and a lower triangular whitener.")

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    @property
    def n_parameters(self) -> int:
        return (len(self.weights) - 1) * (self.dim + 1) * (self.dim + 2) // 2

    def forward(self, x: Array) -> tuple[Array, Array]:
        z, log_slopes = np.empty(x.shape, order="F"), np.empty(x.shape, order="F")
        for rows in self._blocks(len(x)):
            evidence = np.log(self.weights)[:, None]
            for k in range(self.dim):
                given = self._given(k, x[rows], evidence)
                z[rows, k], log_slopes[rows, k] = given.to_normal_with_slope(x[rows, k])
                evidence = given.updated(x[rows, k])
        return z, log_slopes

    def inverse(self, z: Array) -> Array:
        x = np.empty(z.shape, order="F")
        for rows in self._blocks(len(z)):
            evidence = np.log(self.weights)[:, None]
            for k in range(self.dim):
                given = self._given(k, x[rows], evidence)
                x[rows, k] = given.from_normal(z[rows, k])
                evidence = given.updated(x[rows, k])
        return x

    def internals(self) -> dict[str, Array]:
        return {"weights": self.weights} | {f"means {k + 1}": means for k, means in enumerate(self.means.T)}

    def _blocks(self, count: int) -> list[slice]:
        return row_blocks(count, BLOCK_CELLS // len(self.weights))

    def _given(self, k: int, x: Array, evidence: Array) -> "_Conditional":
        pulls, slopes = self.whiteners[:, k, :k], self.whiteners[:, k, k, None]
        shifts = pulls @ x[:, :k].T - (pulls * self.means[:, :k]).sum(axis=1, keepdims=True)
        shares = np.broadcast_to(evidence - evidence.max(axis=0), shifts.shape)
        shares = shares - log_total(shares) + np.log1p(-LEAST_BROAD)
        shares[0] = np.logaddexp(shares[0], np.log(LEAST_BROAD))
        # After an outlier, means flung far apart would leave a gap with no density at all.
        reach = REACH / slopes[0]
        return _Conditional(shares, (self.means[:, k, None] - shifts / slopes).clip(-reach, reach), slopes)


@dataclass(frozen=True)
class _Conditional:
    """For each of n points, a mixture in one column. Tails are in logs, so far ones keep their precision."""

    log_shares: Array  # (clusters, n)
    means: Array  # (clusters, n)
    slopes: Array  # (clusters, 1): one over the deviations

    def updated(self, x: Array) -> Array:
        """The log shares once this column is known too, up to a constant."""
        return self.log_shares + np.log(self.slopes) - 0.5 * self._scores(x) ** 2

    def to_normal_with_slope(self, x: Array) -> tuple[Array, Array]:
        scores = self._scores(x)
        side = np.where(np.einsum("jn,jn->n", np.exp(self.log_shares), np.tanh(0.85 * scores)) > 0, -1.0, 1.0)
        tails = self.log_shares + log_ndtr(side * scores)
        depth = ndtri_exp(log_total(tails))
        # As a ratio of hazards, where density over phi(z) would cancel to nothing far out.
        tails -= tails.max(axis=0)
        hazard = log_total(tails + _log_hazard(side * scores) + np.log(self.slopes)) - log_total(tails)
        return side * depth, hazard - _log_hazard(depth)

    def from_normal(self, z: Array) -> Array:
        from scipy.optimize.elementwise import find_root  # slow to import

        def miss(x: Array, rows: np.ndarray) -> Array:
            side = np.where(z[rows] > 0, -1.0, 1.0)
            scores = (x - self.means[:, rows]) * self.slopes * side
            tail = log_total(self.log_shares[:, rows] + log_ndtr(scores.clip(-FAR, FAR)))
            return side * ndtri_exp(np.minimum(tail, -1e-300)) - z[rows]

        z = z.clip(-FAR / 2, FAR / 2)
        # A mixture's quantile lies among those of its clusters.
        low, high = (self.means + (z + sign * 1e-6 * (1 + np.abs(z))) / self.slopes for sign in (-1, 1))
        bracket = low.min(axis=0), high.max(axis=0)
        found = find_root(miss, bracket, args=(np.arange(len(z)),), tolerances={"fatol": 1e-11})
        return np.where(np.isfinite(found.x), found.x, bracket[0])  # rounding may close a far bracket

    def _scores(self, x: Array) -> Array:
        return ((x - self.means) * self.slopes).clip(-FAR, FAR)


def _log_hazard(t: Array) -> Array:
    """log(phi(t) / Phi(t))."""
    scaled_tail = 0.5 * erfcx(np.abs(t) / np.sqrt(2))  # Phi(-|t|) exp(t^2 / 2)
    above = -0.5 * t * t - np.log1p(-scaled_tail * np.exp(-0.5 * t * t))
    return np.where(t < 0, -np.log(scaled_tail), above) - LOG_ROOT_TWO_PI
