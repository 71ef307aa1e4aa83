"""Models chained into a model."""

from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.core.model import Model
from knothe.core.stage import Stage


@dataclass(frozen=True)
class Reorder(Stage):
    order: tuple[int, ...]

    kind = "reorder"
    name = "change of column order between composed models"
    formula = "the same columns, in another order"
    triangular = False

    def __post_init__(self) -> None:
        if sorted(self.order) != list(range(self.dim)) or not all(type(k) is int for k in self.order):
            raise ValueError(f"An order must list each column once, got {self.order}.")

    @property
    def dim(self) -> int:
        return len(self.order)

    def forward(self, x: Array) -> tuple[Array, Array]:
        return x[:, self.order], np.zeros_like(x)

    def inverse(self, z: Array) -> Array:
        return z[:, np.argsort(self.order)]

    def pull_score(self, x: Array, score: Array) -> Array:
        return self.inverse(score)


def compose(first: Model, *later: Model) -> Model:
    """The model that applies `first`, then each later one: fit each to what the ones before it put out.

    It has the columns of the first and the reference of the last, and is triangular if they all are,
    in one order.
    """
    stages, order = list(first.stages), first.order
    for model in later:
        if model.dim != first.dim:
            raise ValueError(f"Composed models must have one dimension, got {first.dim} and {model.dim}.")
        if model.stages[0].support is not None:
            raise ValueError("Only the first of composed models may have bounds.")
        if model.order == order:
            stages += model.stages
        else:
            there = Reorder(tuple(order.index(k) for k in model.order))
            stages += [there, *model.stages, Reorder(tuple(model.order.index(k) for k in order))]
    return Model(stages, first.columns, (first, *later)[-1].reference, order)
