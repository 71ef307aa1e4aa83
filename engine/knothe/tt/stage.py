"""A transform with its parameters chosen, as a stage of a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array
from knothe.core.limits import MAX_COLUMNS, check_count
from knothe.core.stage import Stage
from knothe.tt.axes import check_array
from knothe.tt.params import MAX_CHAIN_PARAMETERS
from knothe.tt.transforms import Transform, transform_named

FAR = 1e100  # points beyond this are treated as if they were here, so that cubes stay finite


@dataclass(frozen=True, eq=False)
class TransformStage(Stage):
    """The fitting variant of `TRANSFORMS[transform_name]` on `n_columns` columns."""

    transform_name: str
    n_columns: int
    params: Array

    kind = "tt.transform"

    def __post_init__(self) -> None:
        check_count("The number of columns", self.n_columns, 1, MAX_COLUMNS)
        count = self.transform.input_requirement()
        check_count("The number of a transform's parameters", count, 0, MAX_CHAIN_PARAMETERS)
        check_array(f"The parameters of {self.transform_name!r}", self.params, (count,))

    @cached_property
    def transform(self) -> Transform:
        return transform_named(self.transform_name).for_fitting(self.n_columns)

    @property
    def dim(self) -> int:
        return self.n_columns

    @property
    def name(self) -> str:
        return self.transform.label.lower()

    @property
    def formula(self) -> str:
        return self.transform.formula

    @property
    def elementwise(self) -> bool:
        return self.transform.elementwise or self.dim == 1

    @property
    def triangular(self) -> bool:
        return self.transform.triangular or self.elementwise

    @property
    def n_parameters(self) -> int:
        return len(self.params)

    def forward(self, x: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            z, log_slopes = self.transform.push(x.clip(-FAR, FAR), self.params)
        return z.clip(-FAR, FAR), np.broadcast_to(log_slopes, x.shape)

    def inverse(self, z: Array) -> Array:
        with np.errstate(over="ignore"):
            return self.transform.pull(z.clip(-FAR, FAR), self.params).clip(-FAR, FAR)

    def pull_score(self, x: Array, score: Array) -> Array:
        return self.transform.gradients(x, self.params, score)[0]

    def internals(self) -> dict[str, Array]:
        return {"parameters": self.params}
