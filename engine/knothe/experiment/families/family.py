"""What the dashboard needs to know of a model family."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import param

from knothe.core.arrays import Data
from knothe.core.training import TrainableModel

Values: TypeAlias = Mapping[str, Any]  # a family's own settings by name, with "seed" and "bounds"


@dataclass(frozen=True, eq=False)
class Family:
    label: str
    description: str
    settings: Mapping[str, param.Parameter]  # names are shared by all families, and used in the address
    build: Callable[[Data, Values], TrainableModel]
    script: Callable[[Values], list[str]]  # imports, then an expression that builds the same from `data`
    size: Callable[[Values, int], int]  # about how many parameters it has in so many dimensions
    cost: Callable[[Values, int], int]  # about how many multiplications a training step takes for each row
    advanced: tuple[str, ...] = ()  # settings that stay folded away
    suggest: Callable[[int], dict[str, Any]] = lambda dim: {}  # settings that suit so many dimensions
    opens_on_chain: bool = False  # whether displacement first shows the stages before the last
    takes_bounds: bool = False  # if not, a BoundedModel is put around it
