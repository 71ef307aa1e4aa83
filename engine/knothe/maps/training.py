"""Fit the coefficients of a map to rows: component by component, or all at once against any reference."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from knothe.core.arrays import Array
from knothe.core.parallel import map_threads, row_blocks, serial_blas
from knothe.core.reference import Reference
from knothe.core.stage import LOG_ROOT_TWO_PI
from knothe.maps.basis import MapBasis
from knothe.maps.derivatives import Block, Derivatives, Nodes
from knothe.maps.features import Features, lone_table
from knothe.maps.objective import ComponentObjective, Moments
from knothe.maps.optimize import Point, descend
from knothe.maps.params import MapParams
from knothe.maps.ridge import Ridge
from knothe.maps.stage import MonotoneMap

CACHED_CELLS = 40_000_000  # past this, blocks are built again for each pass
BLOCK_ROWS = 20_000
THREADED_FIT_ROWS = 30_000  # with fewer, starting threads for each step costs what they save
THREAD_TERMS = 300  # with this many, the matrix products are long enough for threads on any rows


@dataclass(frozen=True)
class Progress:
    stage: MonotoneMap
    loss: float  # mean negative log density of the rows
    summaries: tuple[dict[str, Any], ...]  # one for each component, or one for all
    note: str
    problem: str = ""


def check_enough_rows(basis: MapBasis, params: MapParams, count: int) -> None:
    most = max(map(len, basis.index_sets))
    if most >= count and not (params.optimization.reg_cst or params.identity_ridge):
        raise ValueError(
            f"A component has {most:,} terms but there are only {count:,} rows, so without regularisation "
            "the fit has no optimum. Lower the order, set reg_cst, or use MapParams.robust."
        )


class Design:
    """The rows in blocks, as the components read them.

    A block's table of factors saves the most time for its memory, so all blocks keep that first.
    """

    def __init__(self, basis: MapBasis, rows: Array) -> None:
        self.basis, self.rows = basis, np.asfortranarray(rows)
        self.slices = row_blocks(len(rows), min(BLOCK_ROWS, basis.block_rows))
        room, table_cells = CACHED_CELLS // self.slices[0].stop, basis.empty_table(1).size
        node_cells = sum((r.factors.order + 1) * (r.factors.order + 3) for r in basis.rectifiers)
        self._tabled = min(room // table_cells, len(self.slices))
        self._cached = (room - self._tabled * table_cells) // (basis.layout.product_count + node_cells)
        self._tables: dict[int, Array] = {}
        self._features: dict[int, Features] = {}
        self._nodes: dict[tuple[int, int], Nodes] = {}

    def features(self, index: int) -> Features:
        features = self._features.get(index) or Features.of(self.basis, self.rows[self.slices[index]])
        if index < self._tabled:
            self._tables[index] = features.table
        if index < self._cached:
            self._features[index] = features
        return features

    def block(self, index: int, k: int, features: Features | None) -> Block:
        rows, layout = self.rows[self.slices[index]], self.basis.layout
        nodes = self._nodes.get((index, k)) or Nodes(self.basis.rectifiers[k], rows[:, k])
        if index < self._cached:
            self._nodes[index, k] = nodes
        if features:
            return Block(*features.of_component(k), nodes)
        table = self._tables[index] if index in self._tables else lone_table(self.basis, k, rows)
        return Block(*layout.components[k].products(table.reshape(-1, len(rows)), layout.starts), nodes)

    def blocks(self, k: int) -> Iterator[Block]:
        return (self.block(index, k, self._features.get(index)) for index in range(len(self.slices)))

    def objectives(self, params: MapParams) -> list[ComponentObjective]:
        basis, count = self.basis, len(self.rows)
        own_rows = basis.layout.offsets.rows
        # Leading products share one Gram matrix; a sparse set has its own.
        leading = slice(max([0, *(rows.stop for rows in own_rows if isinstance(rows, slice))]))
        sparse = {k: rows for k, rows in enumerate(own_rows) if not isinstance(rows, slice)}
        grams: dict[int, Any] = dict.fromkeys([-1, *sparse], 0.0)
        with_x = np.zeros((len(basis.layout.offsets.products), basis.dim))
        for index, rows in enumerate(self.slices):
            products = self.features(index).offsets
            with_x += products @ self.rows[rows] / count
            for k, chosen in ({-1: leading} | sparse).items():
                part = products[chosen]
                grams[k] += part @ part.T / count
        squares = np.einsum("ij,ij->j", self.rows, self.rows) / count
        order = max(int(indices.max()) for indices in basis.index_sets)
        ridge, objectives = Ridge(basis, order, params.identity_ridge, count), []
        for k, (terms, used) in enumerate(zip(basis.layout.components, own_rows, strict=True)):
            gram = grams[k] if k in sparse else grams[-1][used, used]
            moments = Moments(count, gram, with_x[used, k], squares[k])
            weights = ridge.weights(basis.index_sets[k])
            own = terms, basis.rectifiers[k], partial(self.blocks, k), moments
            objectives.append(ComponentObjective(*own, params.optimization.reg_cst, weights))
        return objectives


def train_components(stage: MonotoneMap, rows: Array, params: MapParams) -> Iterator[Progress]:
    """Against N(0, I) the components are separate problems. A step advances each unfinished one."""
    with serial_blas():
        objectives = Design(stage.basis, rows).objectives(params)
    options = params.optimization
    runs = [
        descend(objective, _start(objective, block), options, options.optimizer)
        for objective, block in zip(objectives, stage.coefficients, strict=True)
    ]
    threaded = len(rows) >= THREADED_FIT_ROWS or max(map(len, stage.coefficients)) >= THREAD_TERMS
    latest: dict[int, Any] = {}
    active = list(range(stage.dim))[::-1]  # the largest first, so that the threads finish together
    while active:
        note = (
            "regression on the earlier columns"
            if not latest and stage.is_identity
            else f"{options.optimizer} step"
        )
        iterates = map_threads(lambda k: next(runs[k]), active, threaded)
        latest |= zip(active, iterates, strict=True)
        active = [k for k in active if not latest[k].finished]
        current = [latest[k] for k in range(stage.dim)]
        yield Progress(
            MonotoneMap(stage.basis, [iterate.coefficients for iterate in current]),
            sum(iterate.loss for iterate in current) + stage.dim * LOG_ROOT_TWO_PI,
            tuple(iterate.summary for iterate in current),
            note,
            "" if active else _problem({f"Component {k + 1}": it.summary for k, it in enumerate(current)}),
        )


def train_all_at_once(
    stage: MonotoneMap, rows: Array, params: MapParams, reference: Reference
) -> Iterator[Progress]:
    """One problem in all coefficients, with analytic gradients from the reference's score.

    A reference gives no second derivatives, so "Newton" here is BFGS started from the components' Hessians.
    """
    design, options = Design(stage.basis, rows), params.optimization
    objectives = design.objectives(params)
    splits = np.cumsum([len(block) for block in stage.coefficients[:-1]], dtype=int)

    def joint(flat: Array, curvature: bool) -> Point:
        blocks = list(zip(objectives, np.split(flat, splits), strict=True))
        total, gradient = 0.0, np.zeros_like(flat)
        for index in range(len(design.slices)):
            features = design.features(index)
            parts = [
                Derivatives(own.terms, design.block(index, k, features), block, False)
                for k, (own, block) in enumerate(blocks)
            ]
            z = np.array([part.z for part in parts]).T
            total -= float(reference.logpdf(z).sum() + sum(np.log(part.slope).sum() for part in parts))
            if not np.isfinite(total):
                return Point(flat, np.inf, np.inf, gradient, None)
            pulls = -reference.score(z).T
            gradient += np.concatenate([part.gradient(pull) for part, pull in zip(parts, pulls, strict=True)])
        penalties, penalty_gradients = zip(*(own.penalty(block) for own, block in blocks), strict=True)
        solvers = [own(block, True).solve for own, block in blocks] if curvature else []

        def solve(vector: Array) -> Array:
            pairs = zip(solvers, np.split(vector, splits), strict=True)
            return np.concatenate([solver(piece) for solver, piece in pairs if solver])

        loss = total / len(rows)
        gradient = gradient / len(rows) + np.concatenate(penalty_gradients)
        return Point(flat, loss + sum(penalties), loss, gradient, solve if curvature else None)

    optimizer = "BFGS" if options.optimizer == "Newton" else options.optimizer
    run = descend(joint, stage.flat, options, optimizer)
    while True:
        with serial_blas():
            iterate = next(run, None)
        if iterate is None:
            return
        problem = _problem({"The all-at-once fit": iterate.summary}) if iterate.finished else ""
        yield Progress(
            stage.with_flat(iterate.coefficients),
            iterate.loss,
            (iterate.summary,),
            f"{optimizer} step",
            problem,
        )


def _start(objective: ComponentObjective, coefficients: Array) -> Array:
    return objective.regression() if np.array_equal(coefficients, objective.identity) else coefficients


def _problem(summaries: dict[str, dict[str, Any]]) -> str:
    failed = [
        f"{name} did not converge. {own['message']}" for name, own in summaries.items() if not own["success"]
    ]
    advice = " Lower the order, set reg_cst, raise maxiter, or use MapParams.robust."
    return " ".join(failed[:3]) + advice if failed else ""
