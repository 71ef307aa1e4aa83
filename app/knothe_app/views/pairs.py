"""Many columns at once."""

from typing import Any

import param

from knothe.diagnostics import Coordinate
from knothe.experiment import frames, limits
from knothe.experiment.frames.pairs import MAX_COLUMNS
from knothe_app import plots
from knothe_app.components import Block, Box, Controls
from knothe_app.pictures import PlotPicture, TextPicture
from knothe_app.views.view import View

EXPLANATION = "Held-out rows after the map. A right model gives sd 1, and 0 for the other moments."


def _table(coordinates: tuple[Coordinate, ...]) -> list[Block]:
    rows = [["Column", "mean", "sd", "skew", "kurt.", "p"]]
    for each in coordinates:
        moments = (f"{value:z.2f}" for value in (each.mean, each.std, each.skewness, each.excess_kurtosis))
        rows.append([each.name, *moments, "< 0.001" if each.p_value < 0.001 else f"{each.p_value:.2g}"])
    return [
        ("table", rows),
        ("soft", "A small p marks a coordinate that is not Gaussian, where the model misfits."),
    ]


class Pairs(View):
    first = param.Integer(
        1, bounds=(1, limits.MAX_COLUMNS), label="From column", doc="The first column shown."
    )

    uses_pair = False

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        controls = Controls(self, self._offer, kind="bar")
        self.cursor.param.watch(controls.refresh, "revision")
        self.pairs = PlotPicture(
            "Data and model samples",
            plots.PAIRS,
            lambda: self.of_iterate(frames.pairs_frame, self.first - 1),
            controls=controls,
        )
        self.table = TextPicture(
            "Each coordinate", _table, lambda: self.of_iterate(frames.coordinates), caption=EXPLANATION
        )
        self.pictures, self.layout = (
            (self.pairs, self.table),
            Box(self.pairs.card, self.table.card, kind="wide-first"),
        )

    def _offer(self) -> list[str]:
        last = self.cursor.run.dataset.dim - MAX_COLUMNS + 1 if self.cursor.run else 1
        self.param.first.softbounds = (1, max(last, 1))
        return ["first"] if last > 1 else []
