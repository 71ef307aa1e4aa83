"""Squared tensor trains behind a chain of transforms."""

import param

from knothe.core.arrays import Data
from knothe.core.training import TrainableModel
from knothe.experiment.families.family import Family, Values
from knothe.tt import TRANSFORMS, TTDensity, TTParams

SETTINGS = {
    "rank": param.Integer(
        8, bounds=(1, 24), label="Rank", doc="How many products are summed. Rank 1 has independent columns."
    ),
    "basis_size": param.Integer(
        16, bounds=(4, 48), label="Basis size", doc="Gaussian bumps along each axis. More give finer detail."
    ),
    "transforms": param.ListSelector(
        [],
        instantiate=True,
        objects={transform.label: name for name, transform in TRANSFORMS.items()},
        label="Transforms",
        doc="Changes of variables in front of the tensor train, first applied first. They can replace rank.",
    ),
}


def build(data: Data, values: Values) -> TrainableModel:
    return TTDensity(data, TTParams(**{name: values[name] for name in SETTINGS}))


def script(values: Values) -> list[str]:
    settings = ", ".join(f"{name}={values[name]!r}" for name in SETTINGS)
    return ["from knothe.tt import TTDensity, TTParams", f"TTDensity(data, TTParams({settings}))"]


def size(values: Values, dim: int) -> int:
    rank = values["rank"]
    return values["basis_size"] * rank * (2 + max(dim - 2, 0) * rank) + len(values["transforms"]) * dim**2


FAMILY = Family(
    "TT",
    "a squared tensor train",
    SETTINGS,
    build,
    script,
    size,
    cost=lambda values, dim: 6 * size(values, dim) + 2000 * dim,
    opens_on_chain=True,
)
