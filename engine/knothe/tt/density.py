"""A squared tensor train, fitted to samples."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from knothe.core.arrays import Array, Data, Seed, query_rows, training_rows
from knothe.core.limits import check_count
from knothe.core.parallel import serial_blas
from knothe.core.rounding import Ties
from knothe.core.splits import split_rows
from knothe.core.stage import Standardize, row_sums
from knothe.core.state import State
from knothe.core.training import Step, TrainableModel
from knothe.tt.fitting import Fit, Progress
from knothe.tt.params import MAX_CHAIN_PARAMETERS, MAX_CORE_PARAMETERS, TTParams
from knothe.tt.rosenblatt import Rosenblatt
from knothe.tt.stage import FAR, TransformStage
from knothe.tt.transforms import TRANSFORMS

HELD_OUT = 0.15


class TTDensity(TrainableModel):
    """Standardise, apply a chain of transforms, and model the result as a squared tensor train.

    Training stops on the likelihood of `validation`, or else of rows that it holds out of X itself.
    Before training, the model is a starting guess read off the data.

    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> model = TTDensity(X, TTParams(rank=2, basis_size=8)).train()
    >>> model.conditional_sample(2, [1], [0.5])[:, 1]
    array([0.5, 0.5])
    """

    kind = "tt.density"
    saved_attributes = ("params",)

    def __init__(
        self,
        X: Data,
        params: TTParams | None = None,
        *,
        validation: Data | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.params = TTParams() if params is None else params
        if not isinstance(self.params, TTParams):
            raise ValueError(f"params must be a TTParams, got {type(params).__name__}.")
        rows, columns = training_rows(X)
        _check_size(self.params, len(columns))
        self._train_data, rng = rows, np.random.default_rng(random_state)
        standardize, ties = _robust_standardize(rows), Ties.of(rows)
        if validation is None:
            parts = [
                rows[part] for part in split_rows(rows, (1 - HELD_OUT, HELD_OUT), int(rng.integers(2**31)))
            ]
        else:
            parts = [rows, query_rows(validation, columns, "validation")]
        if not all(map(len, parts)):
            raise ValueError(f"Training and validation each need rows, got {[len(part) for part in parts]}.")
        parts = [ties.spread(part, rng) for part in parts]
        self._parts = [standardize.forward(part)[0].clip(-FAR, FAR) for part in parts]
        self._fit: Fit | None = self._new_fit()
        super().__init__([standardize, *self._fit.stages(self._fit.start)], columns)

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        kinds = [type(stage) for stage in model.stages]
        if not isinstance(model.params, TTParams) or kinds != [
            Standardize,
            *[TransformStage] * len(model.params.transforms),
            Rosenblatt,
        ]:
            raise ValueError(
                "A TTDensity needs its settings, and stages that standardise, transform and map."
            )
        if model.order != tuple(range(model.dim)):
            raise ValueError(f"A TTDensity keeps its columns in order, got {model.order}.")
        return model

    @property
    def singular_values(self) -> list[Array]:
        """Falling values for each of the d - 1 bonds, whose squares sum to 1.

        Cutting a bond to rank r loses the share of the density's mass that the other squares sum to.
        """
        return self._rosenblatt.singular_values

    def steps(self) -> Iterator[Step]:
        self.train_data  # noqa: B018 (raises for a loaded model)
        standardize = self.stages[0]
        assert isinstance(standardize, Standardize)
        # The fit holds large caches, which snapshots must not keep alive.
        run, self._fit = (self._fit or self._new_fit()).run(), None
        while progress := _next_step(run):
            stages, loss, validation_loss, note, problem = progress
            losses = float(loss - standardize.log_det), float(validation_loss - standardize.log_det)
            yield Step(self._advance([standardize, *stages]), *losses, note, problem)

    def _new_fit(self) -> Fit:
        with serial_blas():
            return Fit.best_start(self._parts[0], self._parts[1], self.params)

    @property
    def _rosenblatt(self) -> Rosenblatt:
        assert isinstance(self.stages[-1], Rosenblatt)
        return self.stages[-1]

    @property
    def _keeps_columns_apart(self) -> bool:
        return all(stage.elementwise for stage in self.stages if isinstance(stage, TransformStage))

    def _marginal_logpdf(self, values: Array, chosen: list[int]) -> Array:
        if len(chosen) == self.dim:
            return self.pullback_logpdf(values[:, np.argsort(chosen)])
        if not self._keeps_columns_apart or not chosen:
            return super()._marginal_logpdf(values, chosen)
        u, log_det = self._through_chain(values, chosen)
        return self._rosenblatt.marginal_logpdf(u, chosen) + log_det

    def _conditional_sample(
        self, count: int, fixed: list[int], values: Array, rng: np.random.Generator
    ) -> Array:
        if not self._keeps_columns_apart:
            return super()._conditional_sample(count, fixed, values, rng)
        z = rng.standard_normal((count, self.dim))
        rows = self._rosenblatt.conditional_inverse(z, fixed, self._through_chain(values, fixed)[0])
        for stage in reversed(self.stages[:-1]):
            rows = stage.inverse(rows)
        return rows

    def _through_chain(self, values: Array, chosen: list[int]) -> tuple[Array, Array]:
        """Some columns after an elementwise chain, and their share of its log-determinant."""
        rows, log_det = np.zeros((len(values), self.dim), order="F"), np.zeros(len(values))
        rows[:, chosen] = values
        for stage in self.stages[:-1]:
            rows, log_slopes = stage.forward(rows)
            log_det += row_sums(log_slopes[:, chosen])
        return rows[:, chosen], log_det


def _next_step(run: Iterator[Progress]) -> Progress | None:
    with serial_blas():  # not across a yield, since the caller may never come back
        return next(run, None)


def _check_size(params: TTParams, dim: int) -> None:
    ranks = np.array(params.ranks(dim))
    cores = params.basis_size * (ranks[:-1] @ ranks[1:])
    chain = sum(TRANSFORMS[name].for_fitting(dim).input_requirement() for name in params.transforms)
    check_count("The size of the cores (columns × basis size × rank²)", cores, 1, MAX_CORE_PARAMETERS)
    check_count("The number of the chain's parameters", chain, 0, MAX_CHAIN_PARAMETERS)


def _robust_standardize(rows: Array) -> Standardize:
    """The mean and deviation, with far outliers pulled in so that they do not squash the rest."""
    low, high = np.quantile(rows, 0.05, 0, method="higher"), np.quantile(rows, 0.95, 0, method="lower")
    reach = np.where(high > low, 3 * (high - low), np.inf)
    return Standardize.of(rows.clip(low - reach, high + reach))
