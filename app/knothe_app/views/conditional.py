"""A line to drag across the density, and the conditional density along it."""

from typing import Any

import param
from bokeh.events import Pan, Tap

from knothe.experiment import frames
from knothe_app import plots
from knothe_app.components import Box, Controls
from knothe_app.pictures import PlotPicture
from knothe_app.views.view import View


class Conditional(View):
    swap = param.Event(label="Swap axes", doc="Hold the other column fixed.")

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        self.density = PlotPicture(
            "Hold one column fixed",
            plots.DENSITY,
            lambda: self.of_iterate(frames.line_frame, self.cursor.pair, self.cursor.place),
            controls=Box(
                Controls(self.cursor, ["place"], {"place": "position"}, kind="bar"),
                Controls(self, ["swap"], kind="bar"),
                kind="bar",
            ),
        )
        self.curve = PlotPicture(
            "Conditional density",
            plots.CONDITIONAL,
            lambda: self.of_iterate(frames.conditional_frame, self.cursor.pair, self.cursor.place),
        )
        for gesture in (Pan, Tap):
            self.density.live.figure.on_event(gesture, self._drag)
        self.pictures, self.layout = (
            (self.density, self.curve),
            Box(self.density.card, self.curve.card, kind="wide-first"),
        )

    def _drag(self, event: Any) -> None:
        if (frame := self.density.frame) and event.x is not None:
            self.cursor.place = round(
                min(max((event.x - frame.x.low) / (frame.x.high - frame.x.low), 0), 1), 3
            )

    @param.depends("swap", watch=True)
    def _swap(self) -> None:
        self.cursor.param.update(x=self.cursor.y, y=self.cursor.x)
