"""A titled box for a plot, some text, or both."""

from collections.abc import Sequence
from typing import Any

import param
from panel.custom import Child

from knothe_app.components.base import Component, script, styles
from knothe_app.components.text import Block


class Card(Component):
    heading = param.String()
    caption = param.String(doc="One line on what is shown.")
    legend = param.List(doc="Pairs of a label and a CSS background.")
    blocks = param.List()
    stale = param.Boolean(doc="Dims the text while its successor is computed.")
    plot = Child(allow_None=True)
    controls = Child(allow_None=True, doc="Stands beside the heading.")
    body = Child(allow_None=True, doc="Stands between the caption and the blocks.")

    _esm = script("blocks", "card")
    _stylesheets = styles("blocks", "card")

    def __init__(self, heading: str, blocks: Sequence[Block] = (), **params: Any) -> None:
        super().__init__(heading=heading, blocks=list(blocks), **params)
