"""Penalised maximum likelihood for the cores and the chain together, stopped on held-out rows.

Training goes in rounds of a few L-BFGS steps. Each round halves the penalty on roughness, so the
density grows sharper until the held-out rows stop liking it.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from knothe.core.arrays import Array
from knothe.core.stage import Stage
from knothe.tt.axes import Axes
from knothe.tt.bumps import orthonormal_basis
from knothe.tt.lbfgs import descend
from knothe.tt.likelihood import Iterate, Likelihood
from knothe.tt.objective import Objective, roughness
from knothe.tt.params import TTParams
from knothe.tt.rosenblatt import Rosenblatt
from knothe.tt.stage import TransformStage
from knothe.tt.start import starting_cores, straightening_params
from knothe.tt.transforms import TRANSFORMS, ComposedTransform

START_ROWS = 100_000
ROUND_STEPS = 10
FIRST_PENALTY = 2.0  # over the root of the number of rows, in nats for each column
MIN_GAIN = 1e-4  # nats for each column


class Progress(NamedTuple):
    """One iterate. Losses are those of the standardised rows."""

    stages: list[Stage]
    loss: float
    validation_loss: float
    note: str
    problem: str = ""


class Fit:
    """A fit from one choice of the chain's starting parameters, which fixes the knots."""

    def __init__(
        self, rows: Array, held_out: Array, params: TTParams, chain: ComposedTransform | None, start: Array
    ) -> None:
        self.params, self.chain = params, chain
        size, (length, dim) = params.basis_size, rows.shape
        seen = [part[:: -(-len(part) // START_ROWS)] for part in (rows, held_out)]
        if chain:
            seen = [chain.push(part, start)[0] for part in seen]
        self.axes = Axes.around(seen[0], size, chain.tail_power if chain else 1.0)
        t, held_t = (self.axes.to_knots(part)[0] for part in seen)
        uncovered = ((t < -1) | (t > size)).any(axis=0).mean()
        self.share = float(min(0.2, (dim + 1) / length + uncovered))
        self.training = Likelihood(rows, chain, self.axes, size, self.share, np.float32)
        self.validation = Likelihood(held_out, chain, self.axes, size, self.share, np.float64)
        guesses = starting_cores(t, held_t, params.ranks(dim), size)
        iterates = [Iterate(cores, start) for cores in guesses]
        losses = [self.validation.loss(at) for at in iterates]
        self.start_loss, self.start = min(losses), iterates[np.argmin(losses)]

    @classmethod
    def best_start(cls, rows: Array, held_out: Array, params: TTParams) -> "Fit":
        if not params.transforms:
            return cls(rows, held_out, params, None, np.empty(0))
        chain = ComposedTransform([TRANSFORMS[name].for_fitting(rows.shape[1]) for name in params.transforms])
        starts = [straightening_params(chain, rows), chain.starts(rows[:START_ROWS].clip(-6, 6))[0]]
        return min(
            (cls(rows, held_out, params, chain, start) for start in starts), key=lambda fit: fit.start_loss
        )

    def stages(self, at: Iterate) -> list[Stage]:
        members = self.chain.split(at.chain_params) if self.chain else []
        chain = [
            TransformStage(name, member.dim, own)
            for name, (member, own) in zip(self.params.transforms, members, strict=True)
        ]
        to_bumps = orthonormal_basis(self.params.basis_size)[0]
        return [*chain, Rosenblatt(tuple(to_bumps @ core for core in at.cores), self.axes, self.share)]

    def run(self) -> Iterator[Progress]:
        """The start, each iterate, and at the end the iterate that did best on the held-out rows."""
        loss, limit = self.training.loss(self.start), self.params.max_steps
        latest = best = Progress(self.stages(self.start), loss, self.start_loss, "start from the data")
        yield best
        best_step, problem = 0, ""
        for step, latest in enumerate(islice(self._rounds(), limit), 1):
            yield latest
            if latest.validation_loss < best.validation_loss:
                best, best_step = latest, step
            if step == limit:
                problem = f"Training stopped at max_steps = {limit}, before the held-out loss levelled off."
        if best is not latest or problem:
            yield best._replace(note=f"keep step {best_step}, the best in validation", problem=problem)

    def _rounds(self) -> Iterator[Progress]:
        at, held_out_loss, record, last_gain = self.start, self.start_loss, np.inf, 0
        penalty = FIRST_PENALTY / np.sqrt(len(self.training.rows)) * roughness(at.cores)
        least = MIN_GAIN * len(at.cores)
        for number in count(1):
            objective, before = Objective(at, self.training, penalty * 0.5 ** (number - 1)), np.inf
            for x, value in islice(descend(objective, np.zeros(len(objective.scales))), ROUND_STEPS):
                at = objective.point(x)
                held_out_loss = self.validation.loss(at)
                yield Progress(
                    self.stages(at), objective.latest_loss, held_out_loss, f"L-BFGS, round {number}"
                )
                if before - value < 3 * least:
                    break
                before = value
            if held_out_loss < record - number * least:  # a fit that only creeps is not worth the wait
                record, last_gain = held_out_loss, number
            elif number - last_gain >= self.params.patience:
                return
