"""The Lessons page: a few sentences and a control on the left, live plots on the right."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import param
from bokeh.events import Pan, Tap

from knothe.experiment import Experiment, Frame, Request, frames
from knothe.experiment.address import Entry
from knothe.experiment.frames import lessons
from knothe.experiment.lesson_course import Course
from knothe_app import plots
from knothe_app.components import Box, Controls, Text
from knothe_app.live import Live
from knothe_app.marks import BLUE, GREY, ORANGE, Dots, Image, Line, Plot, ShadedDots
from knothe_app.pages.page import Page
from knothe_app.pictures import PlotPicture
from knothe_app.views import Overview

LARGE_GRID = Plot({"grid": Line(color=GREY, line_width=1.4), "held out": ShadedDots(size=5.5)}, equal=True)
LARGE_DENSITY = Plot(
    {
        "density": Image(),
        "unseen": Dots("held out", color=ORANGE, size=4, alpha=0.7),
        "train": Dots("train", color=BLUE, size=8, line_color="white"),
        "held out": ShadedDots(size=5),
        "line": Line(color=BLUE, line_width=4),
    }
)

# Heading, plot, and the frame's function of the model and of any controls named. The rest are Overview's.
PICTURES: dict[str, tuple[str, Plot, Callable[..., Frame], tuple[str, ...]]] = {
    "grid": ("Points and grid", LARGE_GRID, lessons.grid_frame, ("morph",)),
    "small density": ("Data and density", plots.DENSITY, frames.density_frame, ()),
    "large density": ("Data and density", LARGE_DENSITY, lessons.large_density_frame, ()),
    "stretch": ("Stretch", plots.DENSITY, lessons.stretch_frame, ()),
    "component": ("S2 along x2", plots.CURVES, partial(frames.component_frame, column=1), ()),
    "slope": ("Slope of S2", plots.CURVES, partial(frames.slope_frame, column=1), ()),
    "line": ("Hold x1 fixed", LARGE_DENSITY, lessons.known_line_frame, ("x1",)),
    "conditional": ("Conditional density", plots.CONDITIONAL, lessons.known_density_frame, ("x1",)),
    "map on the line": ("S2 along the line", plots.ARRAY, lessons.known_map_frame, ("x1",)),
    "weights": ("Weight of each product", plots.ARRAY, lessons.weights_frame, ()),
    "handed": ("What the tensor train sees", plots.REFERENCE, lessons.handed_frame, ()),
}


class LessonsPage(Page):
    """Its `course` has an experiment of its own, so a lesson never disturbs the other pages."""

    def __init__(
        self, experiment: Experiment | None = None, lesson: str | None = None, **params: Any
    ) -> None:
        super().__init__(experiment, **params)
        course = self.course = Course(**({"lesson": lesson} if lesson else {}))
        self._pictures: dict[str, Any] = {}
        self._controls: dict[str, Controls] = {}
        self._story, self._outcome = Text(), Text()
        self._task, self._stage = Box(kind="stack task"), Box(kind="two")
        self._tabs = Controls(course, lambda: ["lesson"] * self.controls, {"lesson": "tabs"}, kind="bar")
        self._buttons = Controls(
            course, lambda: ["restart"] + ["onward"] * (self.controls and not course.is_last), kind="bar"
        )
        text = Box(self._story, self._task, self._outcome, self._buttons, kind="sidebar reading")
        layout = Box(self._tabs, Box(text, self._stage, kind="lesson"), kind="headed course")
        self._show_lesson()
        course.param.watch(self._show_lesson, "lesson")
        watched: list[param.Parameterized] = [self, course, course.cursor, course.experiment]
        self.live = Live(layout, lambda: self.pictures, watched, [course.experiment], course.cursor.advance)

    @property
    def pictures(self) -> list[Any]:
        """Those of the lesson in front. Each is built when a lesson first needs it."""
        for name in self.course.current.pictures:
            if name not in self._pictures:
                self._pictures[name] = self._build(name)
                self._wait_for_the_fit(self._pictures[name])
        return [self._pictures[name] for name in self.course.current.pictures]

    def address(self) -> Mapping[str, Entry]:
        return self.course.entries()

    @cached_property
    def _overview(self) -> Overview:
        return Overview(self.course.cursor)

    def _build(self, name: str) -> Any:
        if name not in PICTURES:
            return getattr(self._overview, name)
        course, (heading, plot, function, controls) = self.course, PICTURES[name]

        def wants() -> Request:
            values = (getattr(course.owner(control), control) for control in controls)
            return Request(function, course.cursor.iterate, *values)

        picture = PlotPicture(heading, plot, wants)
        if name == "line":
            for gesture in (Pan, Tap):
                picture.live.figure.on_event(gesture, self._drag)
        return picture

    def _drag(self, event: Any) -> None:
        if event.x is not None:
            self.course.hold(event.x)

    def _wait_for_the_fit(self, picture: Any) -> None:
        """The last lesson's model may not have what this one's pictures show."""
        wants = picture.wants
        picture.wants = lambda: wants() if self.course.is_fitted else None

    def _show_lesson(self, *_: Any) -> None:
        course, lesson = self.course, self.course.current
        self._story.blocks = [("lead", lesson.title), *(("", text) for text in lesson.paragraphs)]
        if lesson.formula:
            self._story.blocks = [*self._story.blocks, ("code", lesson.formula)]
        for name in set(lesson.controls) - set(self._controls):
            self._controls[name] = Controls(course.owner(name), [name])
        controls = [self._controls[name] for name in lesson.controls]
        self._task.objects = [Text([("strong", "Try this"), ("", lesson.task)]), *controls]
        self._outcome.blocks = [("strong", "You should see"), ("", lesson.outcome)]
        cards = [picture.card for picture in self.pictures]
        self._stage.param.update(objects=cards, kind="hero" if len(cards) == 3 else "two")

    @param.depends("controls", watch=True)
    def _show_controls(self) -> None:
        self._tabs.refresh()
        self._buttons.refresh()
