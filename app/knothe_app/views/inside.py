"""Inside the model: its formulas, one component's curve and slope, and a stage's arrays."""

from typing import Any

import param

from knothe.experiment import Frame, Iterate, Request, frames
from knothe.experiment.cursor import offer
from knothe.experiment.frames.inside import MAX_ARRAYS
from knothe_app import plots
from knothe_app.components import Block, Box, Controls
from knothe_app.pictures import PlotPicture, TextPicture
from knothe_app.views.view import View


def _formulas(iterate: Iterate) -> list[Block]:
    blocks: list[Block] = []
    for place, stage in enumerate(iterate.model.stages, 1):
        size = f", {stage.n_parameters:,} parameters" if stage.n_parameters else ""
        blocks += [("soft", f"{place}. {stage.name}{size}"), ("code", stage.formula)]
    return blocks


class Inside(View):
    column: Any = param.Selector(
        default=1, objects={"x2": 1}, label="Component", doc="The column whose part is shown."
    )
    stage: Any = param.Selector(
        default=-1, objects={"last": -1}, label="Stage", doc="The stage whose arrays are shown."
    )

    uses_pair = False

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        self.cursor.param.watch(self._offer, "revision")
        self._offer()
        self.component = PlotPicture(
            "Component", plots.CURVES, lambda: self.of_iterate(frames.component_frame, self.column)
        )
        self.slope = PlotPicture(
            "Slope", plots.CURVES, lambda: self.of_iterate(frames.slope_frame, self.column)
        )
        self.formulas = TextPicture("Formulas", list, lambda: self.of_iterate(_formulas))
        self.arrays = _Arrays(self)
        self.pictures = (self.component, self.slope, self.formulas, self.arrays)
        self._controls = Controls(self, ["column", "stage"], kind="bar")
        self.cursor.param.watch(self._controls.refresh, "revision")
        top = Box(self.component.card, self.slope.card, self.formulas.card, kind="three")
        self.layout = Box(self._controls, Box(top, self.arrays.row, kind="rows"), kind="headed")

    def _offer(self, *_: Any) -> None:
        if run := self.cursor.run:
            model = run.last.model
            main = max(range(len(model.stages)), key=lambda k: model.stages[k].n_parameters)
            offer(self, "column", {name: k for k, name in enumerate(model.columns)}, model.dim - 1)
            stages = {f"{k + 1}. {stage.name}": k for k, stage in enumerate(model.stages)}
            offer(self, "stage", stages, main, stages == self.param.stage.get_range())


class _Arrays:
    """As many plots in a row as the stage has arrays."""

    slow = False

    def __init__(self, view: Inside) -> None:
        self._view = view
        self.plots = [PlotPicture("", plots.ARRAY, lambda: None) for _ in range(MAX_ARRAYS)]
        self.row = Box(*(plot.card for plot in self.plots[:2]), kind="row")

    def wants(self) -> Request | None:
        return self._view.of_iterate(frames.array_frames, self._view.stage, self._view.column)

    def paint(self, frame: dict[str, Frame]) -> None:
        for plot, (heading, array) in zip(self.plots, frame.items(), strict=False):
            plot.card.heading = heading
            plot.paint(array)
        if len(frame) != len(self.row.objects):
            self.row.objects = [plot.card for plot in self.plots[: len(frame)]]
