"""Which part of a run is looked at: the step, the pair of columns, the stage, and playback."""

from time import monotonic
from typing import Any

import param

from knothe.experiment.experiment import Experiment
from knothe.experiment.families import FAMILIES
from knothe.experiment.frames.density import SHOWS
from knothe.experiment.frames.scene import Pair
from knothe.experiment.frames.transport import CHAIN, WHOLE, stage_choices
from knothe.experiment.limits import MAX_COLUMNS
from knothe.experiment.run import Iterate, Run

PLAY_SECONDS = 5.0  # for a whole run, unless it has only a few steps
LONGEST_STEP_SECONDS = 0.6
MORPH_SECONDS = 2.5
ANY_COLUMN = {str(k): k for k in range(MAX_COLUMNS)}  # until there is a run; an address may name one


def offer(
    owner: param.Parameterized, name: str, choices: dict[str, Any], fallback: Any, keep: bool = True
) -> None:
    """Give a selector new choices. It keeps its value if that is among them."""
    owner.param[name].objects = choices
    if not keep or getattr(owner, name) not in choices.values():
        setattr(owner, name, fallback)


class Cursor(param.Parameterized):
    """Follows an experiment's runs. A new run is shown at its end, and can then be played."""

    step = param.Integer(0, bounds=(0, 0), label="Step", doc="Scrub through the fit's real iterates.")
    playing = param.Boolean(label="Play training", doc="Replay the fit, step by step.")
    back = param.Event(label="Previous step", doc="One step back.")
    forward = param.Event(label="Next step", doc="One step on.")
    speed: Any = param.Selector(
        default=1,
        objects={"½×": 0.5, "1×": 1, "3×": 3, "10×": 10},
        label="Speed",
        doc="How fast the steps are played.",
    )
    morph = param.Number(
        0, bounds=(0, 1), step=0.01, label="Morph", doc="From the data (0) to the reference (1)."
    )
    morphing = param.Boolean(label="Play morph", doc="Move the points between the data and the reference.")

    x: Any = param.Selector(
        default=0, objects=ANY_COLUMN, label="Across", doc="The column on the horizontal axis."
    )
    y: Any = param.Selector(default=1, objects=ANY_COLUMN, label="Up", doc="The column on the vertical axis.")
    show: Any = param.Selector(objects=SHOWS, label="Density shown", doc="What lies under the samples.")
    stage: Any = param.Selector(
        objects={"Whole map": WHOLE}, label="Stage", doc="The part of the map that is drawn."
    )

    place = param.Number(
        0.65, bounds=(0, 1), step=0.005, label="Line", doc="Where the line crosses the plot."
    )

    paused_at = param.Integer(
        -1, bounds=(-1, 10**6), doc="The step, unless it is the last. Set beforehand, a fit opens on it."
    )
    revision = param.Integer(doc="Rises with each new run, when the choices above may have changed.")

    def __init__(self, experiment: Experiment, **settings: Any) -> None:
        super().__init__(**settings)
        self.experiment = experiment
        self.run: Run | None = None
        self._due, self._morph_start = 0.0, (0.0, 0.0)
        self._opened = False  # whether a finished fit has been shown
        experiment.param.watch(self._follow, "run")
        self._follow()

    @property
    def iterate(self) -> Iterate | None:
        return self.run.iterates[self.step] if self.run else None

    @property
    def pair(self) -> Pair:
        return (0, 1) if self.run and self.run.dataset.dim == 1 else (self.x, self.y)

    def advance(self) -> bool:
        """Move the animations on by the clock, and say whether any is running."""
        now, last = monotonic(), self.param.step.bounds[1]
        if self.playing and now >= self._due:
            self._due = max(self._due + self._pace, now)
            self.param.update(step=min(self.step + 1, last), playing=self.step + 1 < last)
        if self.morphing:
            began, origin = self._morph_start
            way = (now - began) / MORPH_SECONDS
            morph = round(max(1 - way, 0) if origin == 1 else min(origin + way, 1), 2)
            self.param.update(morph=morph, morphing=morph != (0 if origin == 1 else 1))
        return self.playing or self.morphing

    @property
    def _pace(self) -> float:
        return min(PLAY_SECONDS / max(self.param.step.bounds[1], 1), LONGEST_STEP_SECONDS) / self.speed

    @param.depends("playing", watch=True)
    def _start_playing(self) -> None:
        self._due = monotonic() + self._pace
        if self.playing and self.step == self.param.step.bounds[1]:
            self.step = 0

    @param.depends("step", "playing", "revision", watch=True)
    def _note_pause(self) -> None:
        if self.run and self.run.finished and not self.playing:
            self.paused_at = self.step if self.step < self.param.step.bounds[1] else -1

    @param.depends("morphing", watch=True)
    def _start_morphing(self) -> None:
        self._morph_start = (monotonic(), self.morph)

    @param.depends("back", watch=True)
    def _step_back(self) -> None:
        self.param.update(step=max(self.step - 1, 0), playing=False)

    @param.depends("forward", watch=True)
    def _step_forward(self) -> None:
        self.param.update(step=min(self.step + 1, self.param.step.bounds[1]), playing=False)

    @param.depends("x", watch=True)
    def _keep_y_apart(self) -> None:
        if self.x == self.y:
            self.y = int(self.x == 0)

    @param.depends("y", watch=True)
    def _keep_x_apart(self) -> None:
        if self.x == self.y:
            self.x = int(self.y == 0)

    def _follow(self, *_: Any) -> None:
        before, run = self.run, self.experiment.run
        if run is None or run is before:
            return
        dataset, last = run.dataset, len(run.iterates) - 1
        same_fit = before is not None and not before.finished and before.plan is run.plan
        scrubbed = same_fit and self.step < min(self.param.step.bounds[1], last)
        same_columns = before is None or before.dataset.columns == dataset.columns
        columns = (
            {name: k for k, name in enumerate(dataset.columns)} if dataset.dim > 1 else {"x1": 0, "x2": 1}
        )
        hidden = [] if dataset.dim > 2 else ["slice"]
        hidden += [] if dataset.true_logpdf else ["true", "difference"]
        stages = stage_choices(run.last.model)
        on_chain = run.plan and FAMILIES[run.plan.family].opens_on_chain and CHAIN in stages.values()
        with param.parameterized.batch_call_watchers(self):
            self.run = run
            self.param.step.bounds = (0, last)
            if not scrubbed:
                asked = run.finished and not self._opened and 0 <= self.paused_at < last
                self.param.update(step=self.paused_at if asked else last, playing=False)
            self._opened |= run.finished
            offer(self, "x", columns, 0, same_columns)
            offer(self, "y", columns, 1, same_columns)
            offer(self, "show", {label: key for label, key in SHOWS.items() if key not in hidden}, "fitted")
            offer(self, "stage", stages, CHAIN if on_chain else WHOLE, stages == self.param.stage.get_range())
            self.revision += 1
