"""Two models on the same rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import param

from knothe.diagnostics import Verdict, held_out_likelihood
from knothe.experiment.address import Entry, experiment_entries
from knothe.experiment.experiment import Experiment
from knothe.experiment.families import FAMILIES
from knothe.experiment.frames.density import SLICE, bright
from knothe.experiment.frames.frame import Frame, image
from knothe.experiment.frames.quality import VERDICT_ROWS, judge
from knothe.experiment.frames.scene import GRID, Pair, Scene
from knothe.experiment.run import Iterate, Run
from knothe.experiment.sources import spread

DATA_SETTINGS = ("target", "n_samples", "dim", "drawing", "seed", "table", "decimal", "columns", "bounds")
RIVAL_FAMILY = "tt"
CLEAR = 2  # standard errors


class Rival:
    """A second `experiment` that takes its data from `first`. It catches up only when it is polled."""

    def __init__(self, first: Experiment) -> None:
        self.first, self.experiment = first, Experiment(family=RIVAL_FAMILY, **self._data(first))
        self.experiment.param.watch(self._share_seed, "seed")

    def _share_seed(self, event: param.parameterized.Event) -> None:
        if self.first.seed != event.new:
            self.first.seed = event.new

    @staticmethod
    def _data(experiment: Experiment) -> dict[str, Any]:
        return {name: getattr(experiment, name) for name in DATA_SETTINGS}

    @property
    def error(self) -> str:
        if self.first.run and self.first.run.plan is None:
            return (
                "Model A was fitted elsewhere, perhaps on these very rows. Change a setting to fit both here."
            )
        return self.experiment.error and f"Model B: {self.experiment.error}"

    @property
    def runs(self) -> tuple[Run, Run] | None:
        """The latest run of each, if they are of the same rows."""
        one, other = self.first.run, self.experiment.run
        if one and other and one.plan and other.plan and one.plan.source == other.plan.source:
            return one, other
        return None

    def poll(self) -> bool:
        if self._data(self.experiment) != (wanted := self._data(self.first)):
            self.experiment.param.update(wanted)
        return self.experiment.poll()

    def stop(self) -> None:
        self.experiment.stop()

    def entries(self) -> dict[str, Entry]:
        """Its model's settings for the address, each with `b_` before its usual key."""
        entries = experiment_entries(self.experiment)
        entries["model"] = replace(entries["model"], default=RIVAL_FAMILY)
        return {f"b_{key}": entry for key, entry in entries.items() if entry.name not in DATA_SETTINGS}


def model_name(run: Run) -> str:
    """Such as "Map, order 5"."""
    if run.plan is None:
        return "Your model"
    family, values = FAMILIES[run.plan.family], run.plan.values
    words = [
        " + ".join(values[name])
        if isinstance(values[name], tuple)
        else f"{str(setting.label).lower()} {values[name]}"
        for name, setting in family.settings.items()
        if name not in family.advanced
    ]
    return ", ".join(filter(None, [family.label, *words]))


def nats(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 100 else f"{value:,.0f}" if abs(value) < 1e6 else f"{value:.1e}"


@dataclass(frozen=True)
class Outcome:
    """`gap` is A's held-out loss minus B's, so B is better where it is positive."""

    gap: float
    standard_error: float
    verdicts: tuple[Verdict, Verdict]
    sizes: tuple[int, int]

    @property
    def winner(self) -> str | None:
        losses = [verdict.likelihood.loss for verdict in self.verdicts]
        # One wild row makes the error as large as the gap, yet that model has plainly lost.
        wild = max(losses) > min(losses) + 1 and not self.verdicts[int(np.argmax(losses))].passed
        return "AB"[int(np.argmin(losses))] if wild or abs(self.gap) > CLEAR * self.standard_error else None

    @property
    def headline(self) -> str:
        return f"{self.winner} fits better" if self.winner else "Too close to call"

    @property
    def sentence(self) -> str:
        if not np.isfinite(self.gap):
            return "A model gives some held-out rows no density at all."
        gap = f"{nats(abs(self.gap))} ± {nats(self.standard_error)} nats"
        if self.winner:
            return f"Its loss is lower by {gap}, on the same held-out rows."
        smaller = "" if len(set(self.sizes)) == 1 else f" {'AB'[int(np.argmin(self.sizes))]} is the smaller."
        return f"The losses differ by {gap}, which may be chance.{smaller}"


def outcome(one: Run, other: Run) -> Outcome | None:
    """The two finished runs, row by row: chance in the rows hits both alike, and cancels."""
    if not (one.finished and other.finished):
        return None
    first, second, models = judge(one), judge(other), (one.last.model, other.last.model)
    assert first and second  # a fit of the dashboard's own always has unseen rows
    gap = error = np.inf
    if np.isfinite([first.likelihood.loss, second.likelihood.loss]).all():
        rows = spread(one.dataset.held_out, VERDICT_ROWS)
        paired = held_out_likelihood(models[0], rows, models[1].pullback_logpdf)
        gap, error = paired.kl or 0.0, paired.kl_standard_error or 0.0
    return Outcome(gap, error, (first, second), (models[0].n_parameters, models[1].n_parameters))


def gap_frame(one: Iterate, other: Iterate, pair: Pair = (0, 1)) -> Frame:
    """The first density minus the second."""
    scene = Scene(one.dataset, pair)
    rows = scene.lift(scene.lattice(*GRID).reshape(-1, 2))
    first, second = (
        np.exp(np.minimum(each.model.pullback_logpdf(rows), 300)).reshape(GRID) for each in (one, other)
    )
    caption = "Teal where A is denser, orange where B is. Full colour is half the peak."
    if one.dataset.dim > 2:
        caption = f"Teal: A is denser. Orange: B is. A {SLICE}."
    layers = {"density": image(2 * (first - second) / bright((first + second) / 2))}
    return Frame(scene.x, scene.y, layers, caption)
