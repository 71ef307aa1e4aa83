"""One invertible step on the way from the data to the reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.core.state import Stateful

LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))


def normal_logpdf(z: Array) -> Array:
    """Log density of N(0, I) at each row."""
    return -0.5 * np.einsum("ij,ij->i", z, z) - z.shape[1] * LOG_ROOT_TWO_PI


def row_sums(values: Array) -> Array:
    """Several times faster than `sum` on short rows, and on one row that is broadcast."""
    if len(values) and not values.strides[0]:
        return np.full(len(values), values[0].sum())
    return np.einsum("ij->i", values)


def central_differences(function: Callable[[Array], Array], x: Array) -> Array:
    """The gradient at each row of a function that gives one number a row, to about 1e-9."""
    gradient = np.empty_like(x)
    for k in range(x.shape[1]):
        step = np.zeros_like(x)
        step[:, k] = 1e-5 * np.maximum(1.0, np.abs(x[:, k]))
        gradient[:, k] = (function(x + step) - function(x - step)) / (2 * step[:, k])
    return gradient


class Stage(Stateful, ABC):
    """An immutable bijection of finite float64 rows, shape (n, d). It never writes to its input."""

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    @abstractmethod
    def name(self) -> str:
        """A few words for a menu."""

    @property
    @abstractmethod
    def formula(self) -> str:
        """What the stage computes, as one line of plain text."""

    @property
    def triangular(self) -> bool:
        """Whether output k reads inputs 0..k alone, and rises with input k."""
        return True

    @property
    def support(self) -> tuple[Array, Array] | None:
        """Each column's lowest and highest value, for a first stage that does not take all of space."""
        return None

    @property
    def bounds(self) -> tuple[Array, Array] | None:
        """What samples keep to: the support, or less where a sliver of density lies beyond."""
        return self.support

    @property
    def n_parameters(self) -> int:
        """How many numbers training chose."""
        return 0

    @abstractmethod
    def forward(self, x: Array) -> tuple[Array, Array]:
        """The image of x, and log slopes of shape (n, d) whose rows sum to the log-determinant.

        Column k of a triangular stage's log slopes is log dz_k / dx_k.
        """

    @abstractmethod
    def inverse(self, z: Array) -> Array: ...

    def internals(self) -> dict[str, Array]:
        """Named arrays for looking inside."""
        return {}

    def normal_pullback(self, x: Array) -> Array:
        """Log density of N(0, I) pulled back through this stage. Override where there is a short cut."""
        z, log_slopes = self.forward(x)
        return normal_logpdf(z) + row_sums(log_slopes)

    def pull_score(self, x: Array, score: Array) -> Array:
        """The score at x, given the score at its image: J' score + grad log det J.

        By central differences, unless a stage knows better.
        """

        def linearised(rows: Array) -> Array:
            z, log_slopes = self.forward(rows)
            return (z * score + log_slopes).sum(axis=1)

        return central_differences(linearised, x)


@dataclass(frozen=True, eq=False)
class Standardize(Stage):
    """Shift and scale each column."""

    mean: Array
    std: Array

    kind = "standardize"
    name = "standardise"
    formula = "u = (x − mean) / sd"

    def __post_init__(self) -> None:
        if self.mean.ndim != 1 or self.std.shape != self.mean.shape or not np.all(self.std > 0):
            raise ValueError("Standardising needs one mean and one positive deviation for each column.")

    @classmethod
    def of(cls, rows: Array) -> "Standardize":
        return cls(rows.mean(axis=0), rows.std(axis=0))

    @property
    def dim(self) -> int:
        return len(self.mean)

    @property
    def log_det(self) -> float:
        return -float(np.log(self.std).sum())

    def forward(self, x: Array) -> tuple[Array, Array]:
        u = np.subtract(x, self.mean, order="F")  # long columns, not short rows, in the inner loop
        u /= self.std
        return u, np.broadcast_to(-np.log(self.std), x.shape)

    def inverse(self, z: Array) -> Array:
        return z * self.std + self.mean

    def internals(self) -> dict[str, Array]:
        return {"mean": self.mean, "standard deviation": self.std}

    def pull_score(self, x: Array, score: Array) -> Array:
        return score / self.std
