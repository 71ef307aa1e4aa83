"""Paragraphs, tables and figures with no box around them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import param

from knothe_app.components.base import Component, script, styles

# (kind, content). "table" and "figures" hold rows of strings, the first with a header row; a row of
# figures is a name, a value and an explanation. "code" is set in a fixed font. Any other kind is a
# paragraph with those classes: "lead", "soft", "good", "warn".
Block: TypeAlias = tuple[str, Any]


class Text(Component):
    blocks = param.List()

    _esm = script("blocks", "text")
    _stylesheets = styles("blocks")

    def __init__(self, blocks: Sequence[Block] = (), **params: Any) -> None:
        super().__init__(blocks=list(blocks), **params)
