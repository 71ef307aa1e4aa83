"""The Fit page: settings on the left, a view of the fit on the right, the player below."""

from collections.abc import Mapping
from typing import Any

import param

from knothe.experiment import Cursor, Experiment
from knothe.experiment.address import Entry
from knothe_app.components import Box, Controls
from knothe_app.components.files import FilePicker
from knothe_app.components.text import Text
from knothe_app.live import Live
from knothe_app.pages.page import Page
from knothe_app.settings import model_controls, target_controls
from knothe_app.views import VIEWS, View
from knothe_app.views.view import pair_picker, player


class FitPage(Page):
    view: Any = param.Selector(
        objects={key.capitalize(): key for key in VIEWS}, label="View", doc="What to look at."
    )

    def __init__(self, experiment: Experiment | None = None, **params: Any) -> None:
        super().__init__(experiment, **params)
        experiment, self.cursor = self.experiment, Cursor(self.experiment)
        self._views: dict[str, View] = {}
        self._notes, self._stage = Text(), Box(self.shown.layout, kind="cell")
        self._player = player(self.cursor, lambda: self.shown.morphs, lambda: self.shown.plays)
        self._pair = pair_picker(self.cursor, lambda: self.shown.uses_pair)
        picker = FilePicker(experiment.load)
        sidebar = Box(
            target_controls(experiment), picker, model_controls(experiment), self._notes, kind="sidebar"
        )
        top = Box(Controls(self, ["view"], {"view": "tabs"}, kind="bar"), self._pair, kind="bar")
        self._layout = Box(sidebar, Box(top, self._stage, self._player, kind="framed"))
        self._show_controls()
        self._describe()
        experiment.param.watch(self._describe, ["run", "target", "family"])
        watched: list[param.Parameterized] = [self, experiment, self.cursor]
        self.live = Live(
            self._layout, lambda: self.shown.pictures, watched, [experiment], self.cursor.advance
        )

    @property
    def shown(self) -> View:
        """The view in front, built when it is first asked for."""
        if self.view not in self._views:
            view = self._views[self.view] = VIEWS[self.view](self.cursor)
            view.param.watch(lambda *_: self.live.wake(), list(view.param))
        return self._views[self.view]

    def address(self) -> Mapping[str, Entry]:
        looks = {name: Entry(self.cursor, name) for name in ("show", "x", "y", "morph")}
        places = {"line": Entry(self.cursor, "place"), "step": Entry(self.cursor, "paused_at")}
        return {"view": Entry(self, "view"), **looks, **places}

    @param.depends("view", watch=True)
    def _show_view(self) -> None:
        self._stage.objects = [self.shown.layout]
        self._player.refresh()
        self._pair.refresh()

    @param.depends("controls", watch=True)
    def _show_controls(self) -> None:
        self._layout.kind = "page" if self.controls else "page bare"

    def _describe(self, *_: Any) -> None:
        run = self.experiment.run
        if run is None:
            return
        dataset = run.dataset
        rows = f"{len(dataset.train):,} rows to fit, {len(dataset.held_out):,} held out to judge the fit."
        if run.plan is None:
            rows = "Your model is shown. Change a setting to fit a new one."
        elif self.experiment.target == "data":
            rows += " Choose, order and bound columns under Data."
        choice, *others = run.report.splitlines() or [""]
        notes = [("soft", text) for text in (*others, rows, *dataset.notes)]
        self._notes.blocks = [("", choice), *notes] if choice else notes
