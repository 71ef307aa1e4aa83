"""The one contract: a model is a chain of stages from the data to a reference."""

from collections.abc import Sequence
from os import PathLike
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from knothe.core.archive import write_archive
from knothe.core.arrays import (
    Array,
    Column,
    Data,
    Seed,
    as_floats,
    by_name,
    check_finite,
    column_indices,
    query_rows,
)
from knothe.core.limits import MAX_CELLS, MAX_STAGES, check_count
from knothe.core.reference import Reference, StandardNormal
from knothe.core.stage import Stage, row_sums
from knothe.core.state import State, Stateful


class ColumnOrderError(ValueError):
    """The columns to hold fixed do not come first in the model."""


class Model(Stateful):
    """An invertible map S and the density p(x) = reference(S(x)) |det grad S(x)| that it induces.

    The stages see the columns in `order`. Whatever goes in or comes out is in the data's own order.
    """

    kind = "model"
    saved_attributes: ClassVar[tuple[str, ...]] = ()  # what a family saves beside its stages

    def __init__(
        self,
        stages: Sequence[Stage],
        columns: Sequence[str],
        reference: Reference | None = None,
        order: Sequence[int] | None = None,
    ) -> None:
        self.stages = tuple(stages)
        self.columns = tuple(columns)
        self.reference = StandardNormal(self.dim) if reference is None else reference
        self.order = tuple(range(self.dim) if order is None else order)
        check_count("The number of stages", len(self.stages), 1, MAX_STAGES)
        if not all(isinstance(name, str) for name in self.columns):
            raise ValueError(f"Column names must be text, got {self.columns}.")
        if not all(isinstance(stage, Stage) and stage.dim == self.dim for stage in self.stages):
            raise ValueError(f"Every stage must map {self.dim} columns.")
        if not isinstance(self.reference, Reference):
            raise ValueError(f"reference must be a Reference, got {type(self.reference).__name__}.")
        self.reference = self.reference.for_dim(self.dim)
        if any(stage.support is not None for stage in self.stages[1:]):
            raise ValueError("Only the first stage may have bounds.")
        if sorted(column_indices(self.order, self.columns)) != list(range(self.dim)):
            raise ValueError(f"order must list each of the {self.dim} columns once, got {self.order}.")

    def __repr__(self) -> str:
        stages = " → ".join(stage.name for stage in self.stages)
        return f"<{type(self).__name__} of {list(self.columns)}: {stages}>"

    @property
    def dim(self) -> int:
        return len(self.columns)

    @property
    def triangular(self) -> bool:
        """Whether the model can condition exactly on the leading columns of `order`."""
        return all(stage.triangular for stage in self.stages)

    @property
    def n_parameters(self) -> int:
        return sum(stage.n_parameters for stage in self.stages)

    @property
    def bounds(self) -> Array:
        """Shape (2, d): the least and the most that a sample can have in each column."""
        return self._outward(
            np.array(self.stages[0].bounds or np.outer([-np.inf, np.inf], np.ones(self.dim)))
        )

    def inside(self, x: Data) -> NDArray[np.bool_]:
        """Which rows lie within the model's bounds. Elsewhere its density is zero and it has no image."""
        return np.count_nonzero(self._beyond_bounds(query_rows(x, self.columns)), axis=1) == 0

    def evaluate(self, x: Data) -> Array:
        """S(x): the points in reference space."""
        return self.path(x)[-1]

    def path(self, x: Data) -> list[Array]:
        """The points as given, and then after each stage."""
        points = [self._inward(self._within_bounds(query_rows(x, self.columns)))]
        for stage in self.stages:
            points.append(stage.forward(points[-1])[0])
        return [self._outward(rows) for rows in points]

    def inverse(self, z: Data) -> Array:
        """The x with S(x) = z."""
        rows = self._inward(query_rows(z, self.columns, "z"))
        for stage in reversed(self.stages):
            rows = stage.inverse(rows)
        return self._outward(rows)

    def log_slopes(self, x: Data) -> Array:
        """Shape (n, d): log dS_k / dx_k of a triangular model. The rows of any model sum to `log_det`."""
        return self._forward(query_rows(x, self.columns))[1]

    def log_det(self, x: Data) -> Array:
        """log |det grad S(x)|, in the data's own units."""
        return row_sums(self.log_slopes(x))

    def pullback_logpdf(self, x: Data) -> Array:
        """Log of the model's density."""
        rows = query_rows(x, self.columns)
        if self.stages[0].support is not None and not (inside := self.inside(rows)).all():
            logpdf = np.full(len(rows), -np.inf)
            logpdf[inside] = self.pullback_logpdf(rows[inside])
            return logpdf
        if not isinstance(self.reference, StandardNormal):
            z, log_slopes = self._forward(rows)
            return self.reference.logpdf(z) + row_sums(log_slopes)
        rows, total = self._inward(rows), np.zeros(len(rows))
        for stage in self.stages[:-1]:
            rows, log_slopes = stage.forward(rows)
            total += row_sums(log_slopes)
        return total + self.stages[-1].normal_pullback(rows)

    def pullback_pdf(self, x: Data) -> Array:
        return np.exp(self.pullback_logpdf(x))

    def pullback_score(self, x: Data) -> Array:
        """Gradient of `pullback_logpdf` in x."""
        *inputs, z = self.path(x)
        score = self._inward(self.reference.score(z))
        for stage, rows in zip(reversed(self.stages), reversed(inputs), strict=True):
            score = stage.pull_score(self._inward(rows), score)
        return self._outward(score)

    def sample(self, n_samples: int, random_state: Seed = None) -> Array:
        """New samples: draws from the reference, inverted."""
        count = self._sample_count(n_samples)
        return self.inverse(self.reference.sample(count, np.random.default_rng(random_state)))

    def marginal_logpdf(self, x: Data, indices: Sequence[Column]) -> Array:
        """Log density of the columns `indices` alone. x holds those columns, in that order."""
        chosen = column_indices(indices, self.columns)
        values = query_rows(x, [self.columns[k] for k in chosen])
        inside, logpdf = ~self._beyond_bounds(values, chosen).any(axis=1), np.full(len(values), -np.inf)
        logpdf[inside] = self._marginal_logpdf(values[inside], chosen)
        return logpdf

    def conditional_pullback_logpdf(self, x: Data, fixed_indices: Sequence[Column]) -> Array:
        """Log density of the other columns of x, given its columns `fixed_indices`."""
        rows, fixed = query_rows(x, self.columns), column_indices(fixed_indices, self.columns)
        given = self._marginal_logpdf(rows[:, fixed], fixed) if fixed else 0.0
        return self.pullback_logpdf(rows) - given

    def conditional_sample(
        self, n_samples: int, fixed_indices: Sequence[Column], fixed_values: Data, random_state: Seed = None
    ) -> Array:
        """Samples of all d columns, with `fixed_indices` held at `fixed_values`.

        `fixed_values` has one value for each fixed column, or one such row for each sample. A dict, a
        Series or a DataFrame is read by name.
        """
        count, fixed = self._sample_count(n_samples), column_indices(fixed_indices, self.columns)
        if not fixed:
            return self.sample(count, random_state)
        names = [self.columns[k] for k in fixed]
        values = np.atleast_2d(as_floats(by_name(fixed_values, names, "fixed_values"), "fixed_values"))
        if values.shape not in ((1, len(fixed)), (count, len(fixed))):
            raise ValueError(
                f"fixed_values must have shape ({len(fixed)},) or ({count}, {len(fixed)}), "
                f"got {np.shape(fixed_values)}."
            )
        check_finite(values, names, "fixed_values")
        self._refuse(values, (values < self.bounds[0, fixed]) | (values > self.bounds[1, fixed]), fixed)
        samples = self._conditional_sample(count, fixed, values, np.random.default_rng(random_state))
        samples[:, fixed] = values  # exactly, not to within a round trip
        return samples

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, without its training data, to one file that `knothe.load` reads."""
        write_archive(path, self)

    def state(self) -> State:
        names = ("stages", "columns", "reference", "order", *self.saved_attributes)
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls.__new__(cls)
        Model.__init__(model, state["stages"], state["columns"], state["reference"], state["order"])
        for name in cls.saved_attributes:
            setattr(model, name, state[name])
        return model

    # A family that can integrate out more than trailing columns overrides the next two.

    def _marginal_logpdf(self, values: Array, chosen: list[int]) -> Array:
        z, log_slopes = self._forward(self._completed(values, chosen))
        return self.reference.marginal_logpdf(z, chosen) + row_sums(log_slopes[:, chosen])

    def _conditional_sample(
        self, count: int, fixed: list[int], values: Array, rng: np.random.Generator
    ) -> Array:
        z = np.broadcast_to(self.evaluate(self._completed(values, fixed)), (count, self.dim))
        return self.inverse(self.reference.resample(z, fixed, rng))

    def _completed(self, values: Array, chosen: list[int]) -> Array:
        """Whole rows around the chosen columns, whose images do not depend on the filling."""
        mixing = [stage.name for stage in self.stages if not stage.triangular]
        if mixing and len(chosen) < self.dim:
            raise ValueError(
                f"The stages {mixing} mix the columns, so this model has no exact marginals or "
                "conditionals. Fit it without them."
            )
        if set(chosen) != set(self.order[: len(chosen)]):
            names = [self.columns[k] for k in chosen]
            raise ColumnOrderError(
                f"This model is exact only for leading columns of {[self.columns[k] for k in self.order]}, "
                f"got {names}. Put those columns first, or use fit(X, condition_on={names})."
            )
        rows = np.repeat(self.inverse(np.zeros((1, self.dim))), len(values), axis=0)
        rows[:, chosen] = values
        return rows

    def _forward(self, x: Array) -> tuple[Array, Array]:
        rows, total = self._inward(self._within_bounds(x)), np.zeros(x.shape, order="F")
        for stage in self.stages:
            rows, log_slopes = stage.forward(rows)
            total += log_slopes
        return self._outward(rows), self._outward(total)

    def _beyond_bounds(self, values: Array, chosen: list[int] | slice = slice(None)) -> NDArray[np.bool_]:
        if self.stages[0].support is None:
            return np.zeros(values.shape, dtype=bool)
        low, high = self._outward(np.array(self.stages[0].support))[:, chosen]
        return (values < low) | (values > high)

    def _within_bounds(self, rows: Array) -> Array:
        if self.stages[0].support is not None:
            self._refuse(rows, self._beyond_bounds(rows), range(self.dim))
        return rows

    def _refuse(self, values: Array, beyond: NDArray[np.bool_], chosen: Sequence[int]) -> None:
        for row, k in np.argwhere(beyond)[:1]:
            name, (low, high) = self.columns[chosen[k]], self.bounds[:, chosen[k]]
            raise ValueError(f"Column {name!r} must lie in [{low:g}, {high:g}], got {values[row, k]:g}.")

    def _inward(self, rows: Array) -> Array:
        return rows if self.order == tuple(range(self.dim)) else rows[:, self.order]

    def _outward(self, rows: Array) -> Array:
        return rows if self.order == tuple(range(self.dim)) else rows[:, np.argsort(self.order)]

    def _sample_count(self, n_samples: int) -> int:
        return check_count("The number of samples", n_samples, 0, MAX_CELLS // self.dim)
