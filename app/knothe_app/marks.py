"""A plot is declared once, as marks for the layers of a frame.

The same declaration gives a HoloViews object, and the live figure of figure.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
from bokeh.models import PlainText

from knothe.experiment import Frame
from knothe.experiment.frames.frame import Layer

# Chosen to stand apart for colour-blind readers, on the light and on the dark theme.
BLUE, ORANGE, TEAL, GREY = "#3d8bfd", "#f08a1d", "#11a7b5", "#8792a3"
SHADES = hv.plotting.util.polylinear_gradient(["#6a45e0", "#c93ba6", "#f2683c", "#f5bd00"], 32)
# An image is clear at zero, so the card shows through in either theme.
SIGNED = [f"{TEAL if level > 0 else ORANGE}{min(abs(level) * 2, 255):02x}" for level in range(-128, 128)]


class Mark:
    """How a layer is drawn. A `label` puts it in the legend; `style` holds HoloViews options."""

    element: ClassVar[Any]
    empty: ClassVar[tuple[str, ...]] = ("x", "y")
    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, label: str = "", **style: Any) -> None:
        self.label, self.style = label, self.defaults | style

    @property
    def swatch(self) -> str:
        """Its colour in a legend."""
        return self.style["color"]

    def declare(self, layer: Layer | None, frame: Frame) -> hv.Element:
        return self.element(self._filled(layer), ["x"], list(self.empty[1:]))

    def columns(self, layer: Layer | None, frame: Frame) -> dict[str, Any]:
        """What the source behind the rendered element holds."""
        return dict(self._filled(layer))

    def _filled(self, layer: Layer | None) -> Layer:
        return layer or {name: np.zeros(0, np.float32) for name in self.empty}


class Line(Mark):
    element = hv.Curve
    defaults: ClassVar = {"line_width": 2}


class Dots(Mark):
    element = hv.Scatter
    defaults: ClassVar = {"size": 4, "line_color": None}


class ShadedDots(Dots):
    """Points that carry their own colour."""

    empty = ("x", "y", "shade")
    defaults: ClassVar = Dots.defaults | {
        "color": "shade",
        "cmap": SHADES,
        "clim": (0, 255),
        "alpha": 0.85,
        "nonselection_alpha": 0.08,
    }

    @property
    def swatch(self) -> str:
        return SHADES[len(SHADES) // 2]

    def columns(self, layer: Layer | None, frame: Frame) -> dict[str, Any]:
        points = self._filled(layer)
        return {"x": points["x"], "y": points["y"], "color": points["shade"]}


class Band(Mark):
    element = hv.Area
    empty = ("x", "y", "top")
    defaults: ClassVar = {"line_alpha": 0, "fill_alpha": 0.25}

    def columns(self, layer: Layer | None, frame: Frame) -> dict[str, Any]:
        band = self._filled(layer)
        return {"x": np.r_[band["x"], band["x"][::-1]], "y": np.r_[band["y"], band["top"][::-1]]}


class Bars(Mark):
    empty = ("x", "y", "width")
    defaults: ClassVar = {"line_color": None}

    def declare(self, layer: Layer | None, frame: Frame) -> hv.Element:
        return hv.Rectangles(tuple(self.columns(layer, frame).values()))

    def columns(self, layer: Layer | None, frame: Frame) -> dict[str, Any]:
        x, y, width = (self._filled(layer)[name] for name in self.empty)
        return {"left": x - width / 2, "bottom": np.zeros_like(y), "right": x + width / 2, "top": y}


class Image(Mark):
    defaults: ClassVar = {"cmap": SIGNED, "clim": (0, 256)}

    def declare(self, layer: Layer | None, frame: Frame) -> hv.Element:
        bounds = (frame.x.low, frame.y.low, frame.x.high, frame.y.high)
        return hv.Image(self.columns(layer, frame)["image"][0][::-1], bounds=bounds)

    def columns(self, layer: Layer | None, frame: Frame) -> dict[str, Any]:
        pixels = layer["image"] if layer else np.full((2, 2), 128, np.uint8)
        size = {"dw": [frame.x.high - frame.x.low], "dh": [frame.y.high - frame.y.low]}
        return {"image": [pixels], "x": [frame.x.low], "y": [frame.y.low], **size}


def label_axes(figure: Any, frame: Frame) -> None:
    """Bokeh would set a plain string such as $$x$$ as mathematics."""
    for axis, wanted in ((figure.below[0], frame.x), (figure.left[0], frame.y)):
        if getattr(axis.axis_label, "text", None) != wanted.label:
            axis.axis_label = PlainText(text=wanted.label)
        if wanted.ticks:
            names = {k + 0.5: PlainText(text=_shortened(name)) for k, name in enumerate(wanted.ticks)}
            crowded = wanted is frame.x and len(names) * max(len(name.text) for name in names.values()) > 70
            axis.update(
                ticker=list(names), major_label_overrides=names, major_label_orientation=0.4 * crowded
            )
        else:
            axis.ticker.min_interval = int(wanted.whole)


def _shortened(name: str, most: int = 18) -> str:
    return name if len(name) <= most else f"{name[: most - 5]}…{name[-4:]}"


@dataclass(frozen=True, eq=False)
class Plot:
    """Marks by layer name, bottom first. Call it with a frame to get the HoloViews object."""

    marks: Mapping[str, Mark]
    equal: bool = False  # one scale on both axes
    grid: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, frame: Frame) -> hv.Overlay:
        shown = {name: mark for name, mark in self.marks.items() if name in frame.layers}
        elements = [
            mark.declare(frame.layers[name], frame)
            .relabel(frame.labels.get(name, mark.label))
            .opts(backend="bokeh", **mark.style)
            for name, mark in shown.items()
        ]
        return hv.Overlay(elements).opts(
            backend="bokeh",
            frame_width=360,
            frame_height=360 if self.equal else 280,
            shared_axes=False,  # every plot calls its dimensions x and y
            legend_position="top",
            legend_cols=3,
            xlim=(frame.x.low, frame.x.high),
            ylim=(frame.y.low, frame.y.high),
            hooks=[lambda plot, _: label_axes(plot.state, frame)],
            **self.options,
        )
