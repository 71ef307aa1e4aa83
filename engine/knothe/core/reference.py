"""The distribution that a model maps its data to."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, check_count
from knothe.core.stage import central_differences, normal_logpdf
from knothe.core.state import State, Stateful

if TYPE_CHECKING:
    from knothe.core.model import Model


class Reference(Stateful):
    """A reference density, given by functions of rows z, shape (n, d).

    `logpdf_fn` returns shape (n,) and `score_fn`, its gradient, shape (n, d). Training needs the score.
    Sampling needs `sample_fn(n, rng)`.
    """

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

    @staticmethod
    def from_scipy(distribution: Any) -> "Reference":
        """From a frozen SciPy distribution: multivariate, univariate for all columns, or one a column."""
        if hasattr(distribution, "dim") and hasattr(distribution, "logpdf"):
            return ScipyJoint(distribution)
        return ScipyProduct(distribution if isinstance(distribution, Sequence) else [distribution])

    @staticmethod
    def from_map(model: "Model") -> "Reference":
        """The density that another model induces, as it stands now."""
        return Induced(model)

    def for_dim(self, dim: int) -> "Reference":
        if self.dim not in (None, dim):
            raise ValueError(f"The reference has {self.dim} dimensions, the data {dim}.")
        return self

    def logpdf(self, z: Array) -> Array:
        return _shaped(self.logpdf_fn(z), (len(z),), "logpdf_fn")

    def score(self, z: Array) -> Array:
        if self.score_fn is None:
            raise ValueError("Training and scores need the reference's gradient: give it a score_fn.")
        return _shaped(self.score_fn(z), z.shape, "score_fn")

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        if self.sample_fn is None:
            raise ValueError(
                "This reference has no sampler. Give it a sample_fn, or draw z from it and call inverse(z)."
            )
        return self.sample_fn(count, rng)

    def marginal_logpdf(self, z: Array, indices: list[int]) -> Array:
        """Log density of the columns `indices` of z."""
        raise ValueError(_NO_CONDITIONALS)

    def resample(self, z: Array, kept: list[int], rng: np.random.Generator) -> Array:
        """z with its other columns drawn afresh, given the columns `kept`."""
        raise ValueError(_NO_CONDITIONALS)

    def state(self) -> State:
        raise ValueError("A reference made of functions cannot be saved, since a model file holds no code.")


_NO_CONDITIONALS = (
    "The conditionals of this reference are unknown. They are known for the standard normal, "
    "for independent SciPy distributions, and for a reference induced by a triangular model."
)


def _shaped(values: Any, shape: tuple[int, ...], source: str) -> Array:
    array = np.asarray(values, dtype=float)
    if array.squeeze().shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"The reference's {source} must return shape {shape}, got {array.shape}.")
    return array.reshape(shape)


class Independent(Reference):
    def resample(self, z: Array, kept: list[int], rng: np.random.Generator) -> Array:
        fresh = self.sample(len(z), rng)
        fresh[:, kept] = z[:, kept]
        return fresh


class StandardNormal(Independent):
    kind = "reference.standard_normal"
    dim: int

    def __init__(self, dim: int) -> None:
        self.dim = check_count("The reference's dimension", dim, 1, MAX_COLUMNS)
        super().__init__(normal_logpdf, np.negative, self._draw)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((count, self.dim))

    def marginal_logpdf(self, z: Array, indices: list[int]) -> Array:
        return normal_logpdf(z[:, indices])

    def state(self) -> State:
        return {"dim": self.dim}


class Induced(Reference):
    kind = "reference.induced"

    def __init__(self, model: "Model") -> None:
        self.model, self.dim = copy.copy(model), model.dim
        super().__init__(self.model.pullback_logpdf, self.model.pullback_score, self.model.sample)

    def marginal_logpdf(self, z: Array, indices: list[int]) -> Array:
        return self.model.marginal_logpdf(z[:, indices], indices)

    def resample(self, z: Array, kept: list[int], rng: np.random.Generator) -> Array:
        return self.model.conditional_sample(len(z), kept, z[:, kept], rng)

    def state(self) -> State:
        return {"model": self.model}


class ScipyProduct(Independent):
    """Independent columns. SciPy gives no scores, so they are central differences."""

    kind = "reference.scipy_product"

    def __init__(self, marginals: Sequence[Any]) -> None:
        if not all(hasattr(marginal, "dist") and hasattr(marginal.dist, "pdf") for marginal in marginals):
            raise ValueError(f"from_scipy takes frozen continuous distributions, got {marginals!r}.")
        self.marginals, self.dim = tuple(marginals), len(marginals)
        super().__init__(self._joint_logpdf, partial(central_differences, self.logpdf), self._draw)

    def for_dim(self, dim: int) -> Reference:
        return ScipyProduct(self.marginals * dim) if self.dim == 1 else super().for_dim(dim)

    def _joint_logpdf(self, z: Array) -> Array:
        return self.for_dim(z.shape[1]).marginal_logpdf(z, list(range(z.shape[1])))

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.column_stack([marginal.rvs(size=count, random_state=rng) for marginal in self.marginals])

    def marginal_logpdf(self, z: Array, indices: list[int]) -> Array:
        return sum((self.marginals[k].logpdf(z[:, k]) for k in indices), np.zeros(len(z)))

    def state(self) -> State:
        from scipy import stats

        if any(type(getattr(stats, one.dist.name, None)) is not type(one.dist) for one in self.marginals):
            raise ValueError("Only a reference made of SciPy's own distributions can be saved.")
        return {"marginals": tuple((one.dist.name, one.args, one.kwds) for one in self.marginals)}

    @classmethod
    def from_state(cls, state: State) -> "ScipyProduct":
        from scipy import stats

        families = {name: one for name, one in vars(stats).items() if isinstance(one, stats.rv_continuous)}
        return cls([families[name](*args, **options) for name, args, options in state["marginals"]])


class ScipyJoint(Reference):
    kind = "reference.scipy_joint"
    _saved_fields = (("multivariate_normal", ("mean", "cov")), ("multivariate_t", ("loc", "shape", "df")))

    def __init__(self, distribution: Any) -> None:
        self.distribution, self.dim = distribution, int(distribution.dim)
        super().__init__(distribution.logpdf, partial(central_differences, self.logpdf), self._draw)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.reshape(self.distribution.rvs(size=count, random_state=rng), (count, self.distribution.dim))

    def state(self) -> State:
        for name, fields in self._saved_fields:
            if type(self.distribution).__name__ == f"{name}_frozen":
                return {"name": name, "values": tuple(getattr(self.distribution, field) for field in fields)}
        raise ValueError("Of SciPy's multivariate references, only the normal and the t can be saved.")

    @classmethod
    def from_state(cls, state: State) -> "ScipyJoint":
        from scipy import stats

        fields = dict(cls._saved_fields)[state["name"]]
        return cls(getattr(stats, state["name"])(**dict(zip(fields, state["values"], strict=True))))
