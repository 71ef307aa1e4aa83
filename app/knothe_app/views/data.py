"""A user's table: its first rows, and which columns to fit, in what order and within what bounds."""

from functools import partial
from typing import Any

import param

from knothe.data import ColumnInfo
from knothe_app.components import Block, Box, Card, Controls
from knothe_app.components.sheet import Cell, Sheet
from knothe_app.views.view import View

PREVIEW_ROWS, PREVIEW_COLUMNS, CELL_LETTERS = 15, 60, 40
LISTED_COLUMNS = 500
ORDER = (
    "A column is modelled given those above it, so put first what you want to hold fixed. "
    "New samples stay within the bounds."
)


class Data(View):
    clear = param.Event(label="Untick all", doc="Start from no column.")

    uses_pair = plays = False
    pictures = ()

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        self.sheet, self.preview = Sheet(), Card("Preview")
        self._controls = Controls(
            self, lambda: ["clear"] if self.experiment.target == "data" else [], kind="bar"
        )
        decimal = Controls(self.experiment, lambda: ["decimal"] * self.experiment.ambiguous, kind="bar")
        self.columns = Card("Columns", body=Box(decimal, self.sheet), controls=self._controls)
        self.layout = Box(self.columns, self.preview, kind="two")
        self.experiment.param.watch(self._show, ["target", "table", "columns", "bounds", "run"])
        self._show()

    def _show(self, *_: Any) -> None:
        experiment, run = self.experiment, self.experiment.run
        notes: list[Block] = [("", note) for note in run.dataset.notes] if run else []
        self._controls.refresh()
        if experiment.target != "data" or experiment.table is None:
            self.sheet.fill([])
            self.columns.caption = "Upload a file of your own to choose, order and bound its columns."
            rows = (
                [[f"{value:.4g}" for value in row] for row in run.dataset.train[:PREVIEW_ROWS]] if run else []
            )
            table = [list(run.dataset.columns), *rows] if run else []
            self.preview.param.update(caption="The first training rows.", blocks=[*notes, ("table", table)])
            return
        file, chosen = experiment.table, experiment.columns[:LISTED_COLUMNS]
        known = {column.name: column for column in file.columns}
        listed = [*chosen, *(name for name in known if name not in chosen)][:LISTED_COLUMNS]
        header: list[str | Cell] = ["Fit", "Column", "", "Lower", "Upper"]
        self.sheet.fill([header, *(self._row(known[name]) for name in listed if name in known)])
        self.columns.caption = ORDER
        cells = [list(known), *file.preview(PREVIEW_ROWS)]
        table = [[cell[:CELL_LETTERS] for cell in row[:PREVIEW_COLUMNS]] for row in cells]
        caption = f"{file.name}: {file.rows:,} rows, {len(known):,} columns."
        self.preview.param.update(caption=caption, blocks=[*notes, ("table", table)])

    def _row(self, column: ColumnInfo) -> list[str | Cell]:
        name, chosen = column.name, self.experiment.columns
        editable = column.usable or name in chosen
        tick = Cell(
            "switch", f"Fit {name}", name in chosen, partial(self._choose, name) if editable else None
        )
        if name not in chosen:
            return [tick, f"{name} ({column.reason})" if column.reason else name, "", "", ""]
        up = Cell(
            "button", f"Move {name} up", "↑", partial(self._raise, name) if chosen.index(name) else None
        )
        ends = enumerate(zip(("Lower", "Upper"), self.experiment.bounds.get(name, (None, None)), strict=True))
        bounds = [
            Cell("number", f"{side} bound of {name}", v, partial(self._bound, name, k))
            for k, (side, v) in ends
        ]
        return [tick, name, up, *bounds]

    def _choose(self, name: str, wanted: bool) -> None:
        self.experiment.columns = [each for each in self.experiment.columns if each != name] + [name] * wanted

    def _raise(self, name: str, _: bool) -> None:
        columns = list(self.experiment.columns)
        place = columns.index(name)
        columns.insert(place - 1, columns.pop(place))
        self.experiment.columns = columns

    def _bound(self, name: str, side: int, value: float | None) -> None:
        ends = list(self.experiment.bounds.get(name, (None, None)))
        ends[side] = value
        bounds = self.experiment.bounds | {name: tuple(ends)}
        self.experiment.bounds = {key: pair for key, pair in bounds.items() if pair != (None, None)}

    @param.depends("clear", watch=True)
    def _clear(self) -> None:
        self.experiment.columns = []
