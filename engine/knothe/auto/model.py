"""One call, no settings."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from knothe.auto.candidates import Candidate, Rows, refit
from knothe.auto.links import Stages
from knothe.auto.preparation import prepare
from knothe.auto.report import Report
from knothe.auto.search import choose, search
from knothe.auto.tails import Fence, guard_after
from knothe.core.arrays import Array, Column, Data, Seed, column_indices, extrapolation, training_rows
from knothe.core.splits import count_distinct
from knothe.core.stage import Standardize
from knothe.core.training import Step, TrainableModel
from knothe.maps.adaptive import SEARCH_ROWS
from knothe.maps.bounded import Bounds


class AutoModel(TrainableModel):
    """The model that `fit` trains. Each step is the best candidate so far; `report` tells the outcome."""

    kind = "model.auto"
    saved_attributes = ("report",)

    def __init__(
        self,
        train_data: Data,
        bounds: Bounds | None = None,
        condition_on: Column | Sequence[Column] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self._train_data, columns = training_rows(train_data)
        distinct = count_distinct(self._train_data)
        if distinct < (needed := 10 + 2 * len(columns)):
            raise ValueError(
                f"Choosing a model for {len(columns)} columns needs {needed} different rows, got {distinct}."
            )
        first = column_indices(() if condition_on is None else condition_on, columns)
        order = first + [k for k in range(len(columns)) if k not in first]
        rng = np.random.default_rng(random_state)
        self._prepared = prepare(self._train_data, columns, bounds, order, rng)
        seen = np.vstack([self._prepared.train, self._prepared.validation])
        self._fence = Fence(seen.min(axis=0), seen.max(axis=0))
        self._seed = int(rng.integers(2**32))
        self.report: Report | None = None
        super().__init__(self._around((Standardize.of(self._prepared.train),)), columns, order=order)

    def steps(self) -> Iterator[Step]:
        self.train_data  # noqa: B018 (raises for a loaded model)
        prepared, rng = self._prepared, np.random.default_rng(self._seed)
        # Sorted, so that the errors of a chain's losses can still be told.
        train, validation = (
            part[np.sort(rng.permutation(len(part))[:SEARCH_ROWS])]
            for part in (prepared.train, prepared.validation)
        )

        def step(stages: Stages, validation_loss: float | None, note: str) -> Step:
            loss = float(Rows(train).through(stages).losses(stages).mean()) - prepared.log_dets[0]
            return Step(self._advance(self._around(stages)), loss, validation_loss, note)

        latest = step((Standardize.of(train),), None, "start")
        yield latest
        tried, chosen = list[Candidate](), Candidate()
        for candidate in search(train, validation, self._seed):
            tried.append(candidate)
            previous, chosen = chosen, choose(tried)
            self.report = Report.of(chosen, tried, prepared.log_dets[1], prepared.notes)
            if chosen is previous:
                note = f"tried {candidate.label}"
                latest = Step(self._advance(self.stages), latest.loss, latest.validation_loss, note)
            else:
                latest = step(chosen.stages, self.report.chosen.loss, f"best so far: {chosen.label}")
            yield latest
        if not any(link.needs_validation for link in chosen.links):
            rows = np.vstack([prepared.train, prepared.validation])
        elif len(train) < len(prepared.train):
            rows = prepared.train
        else:
            return
        yield step(
            refit(chosen, Rows(rows), Rows(validation), self._seed), None, "refit the choice to more rows"
        )

    def _conditional_sample(
        self, count: int, fixed: list[int], values: Array, rng: np.random.Generator
    ) -> Array:
        samples = super()._conditional_sample(count, fixed, values, rng)
        front = self.stages[0]
        fence = next(stage for stage in self.stages if isinstance(stage, Fence))
        ends = fence.near_range if front is fence else front.inverse(fence.near_range)
        names = [self.columns[k] for k in fixed]
        if text := extrapolation(values, names, *self._outward(ends)[:, fixed]):
            warnings.warn(text, stacklevel=3)
        return samples

    def _around(self, stages: Stages) -> Stages:
        front = () if self._prepared.unbound is None else (self._prepared.unbound,)
        return (*front, self._fence, *stages, guard_after(stages))


def fit(
    X: Data,
    bounds: Bounds | None = None,
    condition_on: Column | Sequence[Column] | None = None,
    random_state: Seed = 0,
    *,
    progress: bool = True,
) -> AutoModel:
    """Choose and train a triangular model of the rows of X, by held-out likelihood.

    `bounds` maps columns to (low, high), either of which may be None; samples stay inside them.
    `condition_on` names the columns that `conditional_sample` will fix. `print(model.report)` tells
    what was chosen.

    >>> X = np.random.default_rng(0).gamma(2.0, size=(500, 2))
    >>> model = fit(X, condition_on=[1])
    >>> bool(model.conditional_sample(1000, [1], [3.0]).min() > 0)
    True
    """
    return AutoModel(X, bounds, condition_on, random_state).train(progress=progress)
