"""A triangular map that chooses its own terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from knothe.core.arrays import Array, Data, Seed, query_rows
from knothe.core.limits import MAX_ORDER, MAX_TERMS, check_count
from knothe.core.parallel import THREAD_ROWS, map_threads, serial_blas
from knothe.core.splits import split_rows
from knothe.core.stage import LOG_ROOT_TWO_PI
from knothe.core.training import Step
from knothe.maps.basis import MapBasis
from knothe.maps.factor_table import FactorTable
from knothe.maps.params import MapParams
from knothe.maps.stage import MonotoneMap
from knothe.maps.term_search import Choice, TermSearch
from knothe.maps.terms import dense_indices
from knothe.maps.training import Progress
from knothe.maps.triangular import TriangularMap

SEARCH_ROWS = 20_000  # terms are chosen on at most this many rows, and then fitted to all
SEARCH_CELLS = 30_000_000


class AdaptiveMap(TriangularMap):
    """Adds terms greedily and stops on held-out likelihood; then fits those terms to all of `train_data`.

    The held-out rows are `validation`, or else a fifth of `train_data`. `params.total_order` is the highest
    degree in any one column, and `max_terms` the most that a component may have.
    """

    kind = "model.adaptive_map"

    def __init__(
        self,
        train_data: Data,
        params: MapParams | None = None,
        *,
        validation: Data = None,
        max_terms: int = 120,
        random_state: Seed = 0,
    ) -> None:
        params = MapParams.robust(total_order=10) if params is None else params
        dim = np.shape(train_data)[1] if np.ndim(train_data) > 1 else 1
        super().__init__(train_data, params.with_multi_index_sets([[(0,) * k + (1,)] for k in range(dim)]))
        self._max_terms = check_count("max_terms", max_terms, 2, MAX_TERMS)
        self._validation = None if validation is None else query_rows(validation, self.columns, "validation")
        if self._validation is not None:
            check_count("The number of validation rows", len(self._validation), 1, 2**63)
        self._seed = int(np.random.default_rng(random_state).integers(2**32))

    def parents(self) -> dict[str, list[str]]:
        """For each column, the earlier ones that its component reads."""
        return {
            name: [self.columns[j] for j in np.flatnonzero(indices[:, :-1].any(axis=0))]
            for name, indices in zip(self.columns, self.stages[1].basis.index_sets, strict=True)
        }

    def steps(self) -> Iterator[Step]:
        rows = self.standardized_train_data
        yield self._start_step(rows)
        with serial_blas():
            train, validation = self._tables(rows)
        most = min(self._max_terms, max(len(train.rows) // 3, 2))
        search = TermSearch(train, validation, self.params)
        searches = [search.grow(k, most) for k in range(self.dim)]
        choices: dict[int, Choice] = {}
        active = list(range(self.dim))[::-1]
        constant = self.dim * LOG_ROOT_TWO_PI
        while True:
            grown = map_threads(lambda k: next(searches[k], None), active, len(train.rows) >= THREAD_ROWS)
            news = {k: choice for k, choice in zip(active, grown, strict=True) if choice}
            if not news:
                break
            choices, active = dict(sorted((choices | news).items())), list(news)
            index_sets = tuple(dense_indices(choice.terms, k + 1) for k, choice in choices.items())
            stage = MonotoneMap(
                replace(train.basis, index_sets=index_sets), [c.coefficients for c in choices.values()]
            )
            self.params = self.params.with_multi_index_sets(index_sets)
            loss = sum(choice.loss for choice in choices.values()) + constant
            step = self._step(Progress(stage, loss, (), f"{stage.n_parameters} terms"))
            held_out = sum(choice.validation_loss for choice in choices.values()) + constant
            yield replace(step, validation_loss=held_out - self.stages[0].log_det)
        yield from self._component_steps(replace(stage, basis=MapBasis.of(self.params, rows)), rows)

    def _tables(self, rows: Array) -> tuple[FactorTable, FactorTable]:
        if self._validation is None:
            train, validation = (rows[part] for part in split_rows(rows, (0.8, 0.2), self._seed))
        else:
            train, validation = rows, self.stages[0].forward(self._validation)[0]
        order = min(self.params.total_order, MAX_ORDER - 1)
        most, rng = min(SEARCH_ROWS, SEARCH_CELLS // (order * self.dim)), np.random.default_rng(self._seed)
        train, validation = (
            part if len(part) <= most else rng.choice(part, most, replace=False)
            for part in (train, validation)
        )
        basis = MapBasis.of(self.params, train)
        return FactorTable(basis, train, order), FactorTable(basis, validation, order)
