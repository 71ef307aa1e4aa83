"""A plot that is rendered once. Writing a frame to it then sends arrays and nothing else."""

from functools import cache, partial
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import DataRange1d, Range1d

from knothe.experiment import Axis, Frame
from knothe.experiment.frames.frame import Layer
from knothe_app.marks import Plot, label_axes
from knothe_app.stencil import Stencil

BLANK = Frame(Axis("", 0, 1), Axis("", 0, 1), {})


@cache
def _rendered(plot: Plot) -> tuple[Stencil, Any, dict[str, Any]]:
    """The empty figure, its stencil, and the renderer of each layer."""
    renderers: dict[str, Any] = {}

    def keep(name: str, rendered: Any, _: hv.Element) -> None:
        renderers[name] = rendered.handles["glyph_renderer"]
        renderers[name].update(muted_glyph=None, selection_glyph=None)
        if "nonselection_alpha" not in plot.marks[name].style:
            renderers[name].nonselection_glyph = None

    elements = [
        mark.declare(None, BLANK).opts(
            backend="bokeh", hooks=[partial(keep, name)], default_tools=[], **mark.style
        )
        for name, mark in plot.marks.items()
    ]
    bare: dict[str, Any] = {"toolbar": None, "default_tools": [], "show_legend": False, "responsive": True}
    figure = hv.render(hv.Overlay(elements).opts(backend="bokeh", **bare, **plot.options), "bokeh")
    figure.update(min_border=6, min_width=0, min_height=0, title=None, output_backend="canvas")
    figure.update(background_fill_color=None, border_fill_color=None)  # the card shows through
    if not plot.grid:
        figure.center = []
    for axis in figure.axis:
        axis.update(minor_tick_line_color=None, major_tick_in=0, major_tick_out=3)
        axis.update(major_label_standoff=2, axis_label_standoff=0)
        axis.ticker.desired_num_ticks = 5
    if plot.equal:
        # Only a data range keeps the scales equal. It follows an unseen line across the window.
        window = figure.line([0, 1], [0, 1], line_color=None)
        window.update(muted_glyph=None, nonselection_glyph=None)
        ranges: list[Any] = [DataRange1d(renderers=[window], range_padding=0) for _ in "xy"]
    else:
        ranges = [Range1d(start=0, end=1) for _ in "xy"]
    figure.update(x_range=ranges[0], y_range=ranges[1], match_aspect=plot.equal)
    # Jupyter would echo every frame back to the kernel, and any browser its ranges and its size.
    sources = [renderer.data_source for renderer in figure.renderers]
    for model in (figure, *ranges, *sources, *(source.selected for source in sources)):
        model.syncable = False
    return Stencil(figure), figure, renderers


class LiveFigure:
    def __init__(self, plot: Plot) -> None:
        self.plot, self._frame = plot, BLANK
        stencil, figure, renderers = _rendered(plot)
        copies = stencil.copy()
        self.figure = copies[figure]
        self.renderers = {name: copies[renderer] for name, renderer in renderers.items()}

    def write(self, frame: Frame) -> None:
        before, self._frame = self._frame, frame
        moved = (frame.x, frame.y) != (before.x, before.y)
        if moved:
            label_axes(self.figure, frame)
            x, y = frame.x, frame.y
            if self.plot.equal:
                self.figure.x_range.renderers[0].data_source.data = {
                    "x": [x.low, x.high],
                    "y": [y.low, y.high],
                }
            else:
                self.figure.x_range.update(start=x.low, end=x.high)
                self.figure.y_range.update(start=y.low, end=y.high)
        for name, mark in self.plot.marks.items():
            layer = frame.layers.get(name)
            if (moved and layer) or not _same(layer, before.layers.get(name)):
                columns = mark.columns(layer, frame)
                self.renderers[name].data_source.data = {key: _packed(v) for key, v in columns.items()}

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Labels and colours of what the latest frame shows."""
        marks = [
            (self._frame.labels.get(name, mark.label), mark)
            for name, mark in self.plot.marks.items()
            if name in self._frame.layers
        ]
        return [(label, mark.swatch) for label, mark in marks if label]


def _packed(column: Any) -> Any:
    """An array costs two more writes to the socket, which a few numbers are not worth."""
    return column.tolist() if isinstance(column, np.ndarray) and len(column) <= 24 else column


def _same(one: Layer | None, other: Layer | None) -> bool:
    if one is None or other is None:
        return one is other
    return all(np.array_equal(one[name], other[name], equal_nan=True) for name in one)
