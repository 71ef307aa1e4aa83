"""A table with controls in its cells."""

from collections.abc import Callable
from typing import Any, NamedTuple

import param

from knothe_app.components.base import Component, script, styles


class Cell(NamedTuple):
    look: str  # "switch", "number" (which may be empty) or "button"
    label: str
    value: Any
    edit: Callable[[Any], None] | None  # None disables it


class Sheet(Component):
    rows = param.List()

    _esm = script("sheet")
    _stylesheets = styles("sheet")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._edits: dict[str, Callable[[Any], None]] = {}

    def fill(self, rows: list[list[str | Cell]]) -> None:
        """The first row is the header. No two cells may have the same label."""
        self._edits = {c.label: c.edit for row in rows for c in row if isinstance(c, Cell) and c.edit}
        self.rows = [[c if isinstance(c, str) else [*c[:3], c.edit is None] for c in row] for row in rows]

    def _handle_msg(self, edit: dict[str, Any]) -> None:
        if edit["label"] in self._edits:
            self._edits[edit["label"]](edit["value"])
