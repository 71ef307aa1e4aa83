"""The single-fidelity model: standardise, then one monotone triangular map."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from knothe.core.arrays import Array, Data, as_floats, training_rows
from knothe.core.reference import Reference, StandardNormal
from knothe.core.stage import Standardize, normal_logpdf
from knothe.core.training import Step, TrainableModel
from knothe.maps.basis import MapBasis
from knothe.maps.params import MapParams
from knothe.maps.stage import MonotoneMap
from knothe.maps.training import Progress, check_enough_rows, train_all_at_once, train_components
from knothe.maps.views import Coefficients, Component


class TriangularMap(TrainableModel):
    """A monotone triangular map, fitted to every row of `train_data` by maximum likelihood.

    >>> import numpy as np
    >>> u, v = np.random.default_rng(0).standard_normal((2, 500))
    >>> model = TriangularMap(np.column_stack([u, v + u**2]), MapParams.robust(total_order=3)).train()
    >>> model.conditional_sample(4, [0], [2.0], random_state=1).shape
    (4, 2)
    """

    kind = "model.triangular_map"
    saved_attributes = ("params", "_summaries")
    stages: tuple[Standardize, MonotoneMap]

    def __init__(
        self, train_data: Data, params: MapParams | None = None, *, reference: Reference | None = None
    ) -> None:
        self.params = MapParams() if params is None else params
        if not isinstance(self.params, MapParams):
            raise ValueError(f"params must be a MapParams, got {params!r}.")
        self._train_data, columns = training_rows(train_data)
        standardize = Standardize.of(self._train_data)
        basis = MapBasis.of(self.params, standardize.forward(self._train_data)[0])
        check_enough_rows(basis, self.params, len(self._train_data))
        super().__init__((standardize, MonotoneMap.identity(basis)), columns, reference)
        self._summaries: dict[str, Any] = {"components": (None,) * self.dim, "aao": None}

    @classmethod
    def from_multi_index_sets(
        cls,
        train_data: Data,
        multi_index_sets: Sequence[Sequence[Sequence[int]]],
        params: MapParams | None = None,
        *,
        reference: Reference | None = None,
        **settings: Any,
    ) -> "TriangularMap":
        """A map with an explicit set of terms for each component. `settings` are fields of `MapParams`."""
        chosen = replace(params or MapParams(), **settings).with_multi_index_sets(multi_index_sets)
        return TriangularMap(train_data, chosen, reference=reference)

    @property
    def standardization_params(self) -> Standardize:
        """Its `mean` and `std` are those of the training columns."""
        return self.stages[0]

    @property
    def standardized_train_data(self) -> Array:
        return self.stages[0].forward(self.train_data)[0]

    @property
    def components(self) -> list[Component]:
        pairs = zip(self.params.specs(self.dim), self._summaries["components"], strict=True)
        return [Component(self.stages[1], spec, summary and dict(summary)) for spec, summary in pairs]

    @property
    def coefficients(self) -> Coefficients:
        return Coefficients(tuple(self.stages[1].coefficients))

    @property
    def coeffs(self) -> Array:
        return self.stages[1].flat

    def set_coeffs(self, flat: Data) -> None:
        self._advance((self.stages[0], self.stages[1].with_flat(as_floats(flat, "The coefficients"))))
        self._summaries = {"components": (None,) * self.dim, "aao": None}

    def optimization_diagnostics(self) -> dict[str, Any]:
        """How the latest fit ended: success, message, nit, fun and grad_norm, or None before any fit."""
        components, aao = self._summaries["components"], self._summaries["aao"]
        return {"components": [summary and dict(summary) for summary in components], "aao": aao and dict(aao)}

    def steps(self) -> Iterator[Step]:
        """Component by component against N(0, I), and all at once against any other reference."""
        if not isinstance(self.reference, StandardNormal):
            yield from self._steps_at_once()
            return
        rows = self.standardized_train_data
        yield self._start_step(rows)
        yield from self._component_steps(self.stages[1], rows)

    def train_aao(self, *, progress: bool = True) -> Self:
        """Train all coefficients at once against `reference`, whatever it is."""
        return self._run(self._steps_at_once(), progress)

    def _start_step(self, rows: Array) -> Step:
        stage = self.stages[1]
        z, log_slopes = (rows, 0.0) if stage.is_identity else stage.forward(rows)
        loss = -float(normal_logpdf(z).sum() + np.sum(log_slopes)) / len(rows)
        return self._step(Progress(stage, loss, (), "start"))

    def _component_steps(self, stage: MonotoneMap, rows: Array) -> Iterator[Step]:
        for progress in train_components(stage, rows, self.params):
            self._summaries = {"components": progress.summaries, "aao": None}
            yield self._step(progress)

    def _steps_at_once(self) -> Iterator[Step]:
        for progress in train_all_at_once(
            self.stages[1], self.standardized_train_data, self.params, self.reference
        ):
            self._summaries = self._summaries | {"aao": progress.summaries[0]}
            yield self._step(progress)

    def _step(self, progress: Progress) -> Step:
        model = self._advance((self.stages[0], progress.stage))
        return Step(
            model, progress.loss - self.stages[0].log_det, note=progress.note, problem=progress.problem
        )
