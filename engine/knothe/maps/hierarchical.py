"""Several fidelities: cheap samples give the shape, and a few dear ones correct it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from knothe.core.arrays import Array, Data, query_rows, training_rows
from knothe.core.model import Model
from knothe.core.reference import Reference
from knothe.core.stage import Stage, Standardize
from knothe.core.state import Stateful
from knothe.core.training import Step, TrainableModel
from knothe.maps.basis import MapBasis
from knothe.maps.params import MapParams
from knothe.maps.stage import MonotoneMap
from knothe.maps.training import check_enough_rows, train_all_at_once, train_components

METHODS = ("fixed_reference", "changing_reference")


@dataclass(frozen=True)
class HierarchicalMapParams(Stateful):
    """One `MapParams` for each fidelity, the highest first."""

    fidelity_map_params: Sequence[MapParams]

    kind = "map.hierarchical_params"

    def __post_init__(self) -> None:
        given = self.fidelity_map_params
        if not (isinstance(given, Sequence) and given and all(isinstance(one, MapParams) for one in given)):
            raise ValueError(f"fidelity_map_params must list a MapParams for each fidelity, got {given!r}.")
        object.__setattr__(self, "fidelity_map_params", tuple(given))


class HierarchicalTriangularMap(TrainableModel):
    """A chain of maps, one for each of the unpaired sample sets [X_0, ..., X_M], X_0 the high fidelity.

    Each set is standardised by its own moments, and the maps are fitted from the lowest fidelity up:

    - "fixed_reference" fits each to its set pushed through the maps so far, and applies it after them;
    - "changing_reference" fits each against the density that the maps so far induce, and applies it first.
    """

    kind = "model.hierarchical_map"
    saved_attributes = ("params", "_summaries")

    def __init__(self, train_data: Sequence[Data], params: HierarchicalMapParams) -> None:
        if not isinstance(params, HierarchicalMapParams):
            raise ValueError(f"params must be a HierarchicalMapParams, got {params!r}.")
        if len(train_data) != len(params.fidelity_map_params):
            raise ValueError(
                f"Expected a list of {len(params.fidelity_map_params)} sample sets, one for each MapParams, "
                f"got {len(train_data)}."
            )
        self.params = params
        self._train_data, columns = training_rows(train_data[0], "Fidelity 0")
        self._lower = [
            training_rows(query_rows(rows, columns, f"Fidelity {level}"), f"Fidelity {level}")[0]
            for level, rows in enumerate(train_data[1:], 1)
        ]
        self._summaries: tuple[Any, ...] = (None,) * len(train_data)
        super().__init__([Standardize.of(self._train_data)], columns)

    def train(self, method: str = METHODS[0], *, progress: bool = True) -> Self:
        return self._run(self.steps(method), progress)

    def optimization_diagnostics(self) -> list[list[dict[str, Any]] | None]:
        """For each fidelity, the summaries of its components or of its all-at-once fit."""
        return [summaries and list(map(dict, summaries)) for summaries in self._summaries]

    def steps(self, method: str = METHODS[0]) -> Iterator[Step]:
        if method not in METHODS:
            raise ValueError(f"method must be one of {METHODS}, got {method!r}.")
        sets = [self.train_data, *self._lower]
        fitted: list[Stage] = []
        problems: dict[int, str] = {}
        yield self._step(fitted, "start", "")
        for level, params in reversed(list(enumerate(self.params.fidelity_map_params))):
            rows: Array = Standardize.of(sets[level]).forward(sets[level])[0]
            so_far = Model(fitted, self.columns) if fitted else None
            if so_far and method == "fixed_reference":
                rows = so_far.evaluate(rows)
            start = MonotoneMap.identity(MapBasis.of(params, rows))
            check_enough_rows(start.basis, params, len(rows))
            if so_far and method == "changing_reference":
                run, place = train_all_at_once(start, rows, params, Reference.from_map(so_far)), 0
            else:
                run, place = train_components(start, rows, params), len(fitted)
            fitted.insert(place, start)
            for progress in run:
                fitted[place] = progress.stage
                self._summaries = (
                    *self._summaries[:level],
                    progress.summaries,
                    *self._summaries[level + 1 :],
                )
                problems[level] = progress.problem and f"Fidelity {level}: {progress.problem}"
                problem = " ".join(filter(None, problems.values()))
                yield self._step(fitted, f"fidelity {level}: {progress.note}", problem)

    def _step(self, fitted: list[Stage], note: str, problem: str) -> Step:
        model = self._advance([self.stages[0], *fitted])
        return Step(model, -float(model.pullback_logpdf(self.train_data).mean()), note=note, problem=problem)
