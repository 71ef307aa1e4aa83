"""Cards that a `Live` keeps up to date."""

from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
from bokeh.models import BoxSelectTool, CustomJS

from knothe.experiment import Frame, Request
from knothe_app.components import Block, Card
from knothe_app.figure import LiveFigure
from knothe_app.marks import Plot

CAPTION_LETTERS = 90  # about what two lines hold; a hint is left out where it would not fit

Wants = Callable[[], Request | None]


class PlotPicture:
    """A plot in a `card`. `wants` gives the request for the frame to show, or None to keep the last."""

    def __init__(
        self, heading: str, plot: Plot, wants: Wants, slow: bool = False, hint: str = "", **card: Any
    ) -> None:
        self.wants, self.slow, self._hint = wants, slow, hint
        self.live = LiveFigure(plot)
        self.card = Card(heading, plot=pn.pane.Bokeh(self.live.figure), **card)
        self.frame: Frame | None = None

    def paint(self, frame: Frame) -> None:
        self.frame = frame
        self.live.write(frame)
        hinted = f"{frame.caption} {self._hint}".strip()
        self.card.param.update(
            caption=hinted if len(hinted) <= CAPTION_LETTERS else frame.caption, legend=self.live.legend
        )


class TextPicture:
    """Text in a `card`. `describe` turns the result of a request into its blocks."""

    def __init__(
        self,
        heading: str,
        describe: Callable[[Any], list[Block]],
        wants: Wants,
        slow: bool = False,
        **card: Any,
    ) -> None:
        self.wants, self.slow, self._describe = wants, slow, describe
        self.card = Card(heading, **card)

    def paint(self, frame: Any) -> None:
        self.card.param.update(blocks=self._describe(frame), stale=False)


def link_selection(pictures: Sequence[PlotPicture], layer: str) -> None:
    """Points of `layer` that are boxed in one plot stand out in all. The browser does it alone."""
    renderers = [picture.live.renderers[layer] for picture in pictures]
    selections = [renderer.data_source.selected for renderer in renderers]
    share = CustomJS(args={"all": selections}, code="for (const each of all) each.indices = cb_obj.indices")
    # Another window means other points.
    clear = CustomJS(args={"first": selections[0]}, code="first.indices = []")
    pictures[0].live.figure.x_range.js_on_change("start", clear)
    for picture, renderer in zip(pictures, renderers, strict=True):
        tool = BoxSelectTool(renderers=[renderer])
        tool.overlay.syncable = False
        picture.live.figure.toolbar.update(tools=[tool], active_drag=tool)
        renderer.data_source.selected.js_on_change("indices", share)
