"""The model that `knothe.fit` would choose."""

from typing import Any

import param

from knothe.core.arrays import Data
from knothe.core.training import TrainableModel
from knothe.experiment.families.family import Family, Values

SETTINGS = {
    "leading": param.Integer(
        0,
        bounds=(0, 49),
        softbounds=(0, 10),
        label="Condition on first",
        doc="Keep this many leading columns in front, so that samples can be drawn with them held fixed.",
    ),
}


def _arguments(values: Values) -> dict[str, Any]:
    leading = list(range(values["leading"])) or None
    return {"bounds": values["bounds"] or None, "condition_on": leading, "random_state": values["seed"]}


def build(data: Data, values: Values) -> TrainableModel:
    from knothe.auto import AutoModel

    return AutoModel(data, **_arguments(values))


def script(values: Values) -> list[str]:
    arguments = ", ".join(f"{name}={value!r}" for name, value in _arguments(values).items())
    return ["from knothe.auto import AutoModel", f"AutoModel(data, {arguments})"]


FAMILY = Family(
    "Auto",
    "the best of several, by held-out likelihood",
    SETTINGS,
    build,
    script,
    size=lambda values, dim: 20 * dim,
    cost=lambda values, dim: 4000 * dim,
    advanced=("leading",),
    takes_bounds=True,
)
