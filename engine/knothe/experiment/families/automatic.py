"""The model that `knothe.fit` would choose."""

from typing import Any

from knothe.auto import AutoModel
from knothe.core.arrays import Data
from knothe.core.training import TrainableModel
from knothe.experiment.families.family import Family, Values


def _arguments(values: Values) -> dict[str, Any]:
    return {"bounds": values["bounds"] or None, "random_state": values["seed"]}


def build(data: Data, values: Values) -> TrainableModel:
    return AutoModel(data, **_arguments(values))


def script(values: Values) -> list[str]:
    arguments = ", ".join(f"{name}={value!r}" for name, value in _arguments(values).items())
    return ["from knothe.auto import AutoModel", f"AutoModel(data, {arguments})"]


FAMILY = Family(
    "Auto",
    "the best of several, by held-out likelihood",
    {},
    build,
    script,
    size=lambda values, dim: 20 * dim,
    cost=lambda values, dim: 4000 * dim,
    takes_bounds=True,
)
