"""What the views of an experiment share."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import panel as pn
import param

from knothe.experiment import Cursor, Experiment, Request
from knothe_app.components import Box, Controls
from knothe_app.live import Live, Picture

PLAYER_LOOKS = {"playing": "play", "morphing": "play", "back": "back", "forward": "forward"}


def player(cursor: Cursor, morph: Callable[[], bool], shown: Callable[[], bool] = lambda: True) -> Controls:
    """Play, step and scrub while `shown()` holds; and morph while `morph()` does."""
    training, morphing = ["playing", "back", "forward", "step", "speed"], ["morphing", "morph"]
    return Controls(cursor, lambda: training * shown() + morphing * morph(), PLAYER_LOOKS, kind="player")


def pair_picker(cursor: Cursor, shown: Callable[[], bool] = lambda: True) -> Controls:
    """Above two dimensions, the two columns that are drawn."""
    return Controls(
        cursor,
        lambda: ["x", "y"] if shown() and cursor.run and cursor.run.dataset.dim > 2 else [],
        kind="bar",
    )


class View(pn.viewable.Viewer):
    """Pictures of an experiment. A page shows its `layout`; on its own it is a widget with a player."""

    uses_pair, plays, morphs = True, True, False
    layout: Any
    pictures: Sequence[Picture]

    def __init__(self, experiment: Experiment | Cursor | None = None, **params: Any) -> None:
        super().__init__(**params)
        self.cursor = experiment if isinstance(experiment, Cursor) else Cursor(experiment or Experiment())
        self.experiment = self.cursor.experiment

    def of_iterate(self, function: Callable[..., Any], *arguments: Hashable) -> Request | None:
        """A request for the iterate under the cursor."""
        return Request(function, self.cursor.iterate, *arguments) if self.cursor.run else None

    def of_run(self, function: Callable[..., Any], *arguments: Hashable) -> Request | None:
        return Request(function, self.cursor.run, *arguments) if self.cursor.run else None

    @cached_property
    def live(self) -> Live:
        picker = pair_picker(self.cursor, lambda: self.uses_pair)
        parts = picker, self.layout, player(self.cursor, lambda: self.morphs, lambda: self.plays)
        watched: list[param.Parameterized] = [self, self.cursor, self.experiment]
        return Live(
            Box(*parts, kind="framed"), self.pictures, watched, [self.experiment], self.cursor.advance
        )

    def __panel__(self) -> Any:
        return self.live.widget()
