"""Monotone triangular maps."""

import math

import param

from knothe.core.arrays import Data
from knothe.core.training import TrainableModel
from knothe.experiment.families.family import Family, Values
from knothe.maps import OPTIMIZERS, MapParams, OptimizationParams, TriangularMap

SETTINGS = {
    "order": param.Integer(
        5, bounds=(1, 10), label="Order", doc="The highest total degree of a term. Order 1 fits a Gaussian."
    ),
    "optimizer": param.Selector(
        objects=list(OPTIMIZERS),
        label="Optimiser",
        doc="All reach the same optimum; Newton takes the fewest steps.",
    ),
    "robust": param.Boolean(
        True,
        label="Tame the tails",
        doc="Off gives the published model, whose tails can run wild at high order.",
    ),
}


def build(data: Data, values: Values) -> TrainableModel:
    make = MapParams.robust if values["robust"] else MapParams
    optimization = OptimizationParams(optimizer=values["optimizer"])
    return TriangularMap(data, make(total_order=values["order"], optimization=optimization))


def script(values: Values) -> list[str]:
    make = "MapParams.robust" if values["robust"] else "MapParams"
    optimization = f"OptimizationParams(optimizer={values['optimizer']!r})"
    return [
        "from knothe import MapParams, OptimizationParams, TriangularMap",
        f"TriangularMap(data, {make}(total_order={values['order']}, optimization={optimization}))",
    ]


def _terms(values: Values, dim: int) -> list[int]:
    return [math.comb(k + values["order"], k) for k in range(1, dim + 1)]


FAMILY = Family(
    "Map",
    "a monotone triangular map",
    SETTINGS,
    build,
    script,
    size=lambda values, dim: sum(_terms(values, dim)),
    cost=lambda values, dim: sum(terms * (terms + 100) for terms in _terms(values, dim)),  # mostly Hessians
    advanced=("optimizer", "robust"),
    suggest=lambda dim: {"order": 5 if dim <= 2 else 3 if dim == 3 else 2 if dim <= 20 else 1},
)
