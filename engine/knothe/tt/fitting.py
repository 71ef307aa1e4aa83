"""Maximum likelihood for the cores and the chain together, stopped on held-out rows."""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from knothe.core.arrays import Array
from knothe.core.stage import Stage
from knothe.tt.axes import Axes
from knothe.tt.bumps import orthonormal_basis
from knothe.tt.cores import schmidt_form
from knothe.tt.lbfgs import descend
from knothe.tt.likelihood import Iterate, Likelihood
from knothe.tt.params import TTParams
from knothe.tt.rosenblatt import Rosenblatt
from knothe.tt.stage import TransformStage
from knothe.tt.start import starting_cores, straightening_params
from knothe.tt.transforms import TRANSFORMS, ComposedTransform

START_ROWS = 100_000
REGAUGE_EVERY = 30
WEAK_BOND = 0.2
SMOOTHING = 1.0
CHAIN_SCALE = 0.3
MIN_GAIN = 1e-4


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
        size, (count, dim) = params.basis_size, rows.shape
        seen = [part[:: -(-len(part) // START_ROWS)] for part in (rows, held_out)]
        if chain:
            seen = [chain.push(part, start)[0] for part in seen]
        self.axes = Axes.around(seen[0], size)
        t, held_t = (self.axes.to_knots(part)[0] for part in seen)
        uncovered = ((t < -1) | (t > size)).any(axis=0).mean()
        self.share = float(min(0.2, (dim + 1) / count + uncovered))
        self.start = Iterate(starting_cores(t, held_t, params.ranks(dim), size), start)
        self.training = Likelihood(rows, chain, self.axes, size, self.share, np.float32)
        self.validation = Likelihood(held_out, chain, self.axes, size, self.share, np.float64)
        self.start_loss = self.validation.loss(self.start)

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
        loss = self.training.loss(self.start)
        latest = best = Progress(self.stages(self.start), loss, self.start_loss, "start from smoothed counts")
        yield best
        best_step, last_gain, record, problem = 0, 0, self.start_loss, ""
        for step, (at, loss) in enumerate(islice(self._iterates(), self.params.max_steps), 1):
            latest = Progress(self.stages(at), loss, self.validation.loss(at), "L-BFGS step")
            yield latest
            if latest.validation_loss < best.validation_loss:
                best, best_step = latest, step
            if latest.validation_loss < record - MIN_GAIN * len(at.cores):
                record, last_gain = latest.validation_loss, step
            if step - last_gain >= self.params.patience + last_gain // 4:
                break
            if step == self.params.max_steps:
                problem = f"Training stopped at max_steps = {step}, before the held-out loss levelled off."
        if best is not latest or problem:
            yield best._replace(note=f"keep step {best_step}, the best on held-out rows", problem=problem)

    def _iterates(self) -> Iterator[tuple[Iterate, float]]:
        at, moved = self.start, True
        while moved:
            chart, moved = _Chart(at, self.training), False
            for x, loss in islice(descend(chart.objective, np.zeros(len(chart.scales))), REGAUGE_EVERY):
                at, moved = chart.point(x), True
                yield at, loss


class _Chart:
    """Coordinates around an iterate in which the loss curves about equally in all directions.

    Weak bonds and rough functions are scaled down on purpose: they then move last, and stopping
    early leaves out what is mostly noise.
    """

    def __init__(self, centre: Iterate, likelihood: Likelihood) -> None:
        cores, spectra = schmidt_form(centre.cores)
        self.likelihood, self.shapes = likelihood, [core.shape for core in cores]
        self.origin = _flat(Iterate(cores, centre.chain_params))
        self.ends = [0, *accumulate(core.size for core in cores)]
        size = cores[0].shape[1]
        smooth = np.exp(-SMOOTHING * (np.arange(size) / size) ** 2)[:, None]
        scales = [
            np.broadcast_to(smooth / np.hypot(values, WEAK_BOND), core.shape)
            for core, values in zip(cores, [*spectra, np.ones(1)], strict=True)
        ]
        self.scales = _flat(Iterate(scales, np.full(len(centre.chain_params), CHAIN_SCALE)))

    def point(self, x: Array) -> Iterate:
        flat = self.origin + self.scales * x
        cores = [flat[self.ends[k] : self.ends[k + 1]].reshape(shape) for k, shape in enumerate(self.shapes)]
        return Iterate(cores, flat[self.ends[-1] :].copy())

    def objective(self, x: Array) -> tuple[float, Array]:
        loss, gradient = self.likelihood.loss_and_gradient(self.point(x))
        return loss, self.scales * _flat(gradient)


def _flat(at: Iterate) -> Array:
    return np.concatenate([*(core.ravel() for core in at.cores), at.chain_params])
