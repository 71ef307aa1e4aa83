"""The model families. A new one is a file in this folder and an entry in this table."""

from knothe.experiment.families import automatic, tensor_train, triangular
from knothe.experiment.families.family import Family

FAMILIES: dict[str, Family] = {
    "map": triangular.FAMILY,
    "tt": tensor_train.FAMILY,
    "auto": automatic.FAMILY,
}
