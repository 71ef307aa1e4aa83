"""The plot of a sweep: a numbered dot for each fit."""

from typing import Any, ClassVar

import holoviews as hv

from knothe.experiment import Frame
from knothe.experiment.frames.frame import Layer
from knothe.experiment.sweep import LINES
from knothe_app.marks import BLUE, GREY, ORANGE, SHADES, Dots, Line, Mark, Plot

COLOURS = dict(zip(LINES, (ORANGE, BLUE, SHADES[10]), strict=True))


class Numbers(Mark):
    empty = ("x", "y", "number")
    defaults: ClassVar = {"text_color": "white", "text_font_size": "12px", "text_font_style": "bold"}

    def declare(self, layer: Layer | None, frame: Frame) -> hv.Element:
        return hv.Labels(self.columns(layer, frame), ["x", "y"], "text")

    def columns(self, layer: Layer | None, frame: Frame) -> dict[str, Any]:
        points = self._filled(layer)
        return {"x": points["x"], "y": points["y"], "text": list(map(str, points["number"]))}


SWEEP = Plot(
    {
        "entropy": Line("true density", color=GREY, line_dash="dashed", line_width=1.5),
        "train": Line("train", color=BLUE),
        **{name: Line(color=colour) for name, colour in COLOURS.items()},
        **{f"{name} dots": Dots(color=colour, size=20) for name, colour in COLOURS.items()},
        "numbers": Numbers(),
        "opened": Dots(color=GREY, fill_alpha=0, line_color=GREY, line_width=3, size=29),
    },
    grid=True,
)
