"""A student's way through the lessons, on an experiment that is the lessons' own."""

from typing import Any

import param

from knothe.experiment.address import Entry
from knothe.experiment.cursor import Cursor
from knothe.experiment.experiment import Experiment
from knothe.experiment.lessons import LESSONS, Lesson

X1_REACH = 2.5
SETTINGS = sorted({name for lesson in LESSONS.values() for name in lesson.preset} | {"transforms"})


class Course(param.Parameterized):
    """Choosing a lesson applies its preset."""

    lesson: Any = param.Selector(
        objects={f"{place}. {lesson.tab}": key for place, (key, lesson) in enumerate(LESSONS.items(), 1)},
        label="Lesson",
    )
    restart = param.Event(label="Start over", doc="Back to this lesson's first settings.")
    onward = param.Event(label="Next lesson", doc="Go on to the next lesson.")
    x1 = param.Number(0, bounds=(-X1_REACH, X1_REACH), step=0.01, label="Known x1", doc="Where the line is.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.experiment = Experiment()
        self.cursor = Cursor(self.experiment)
        self._start()

    @property
    def current(self) -> Lesson:
        return LESSONS[self.lesson]

    @property
    def is_last(self) -> bool:
        return self.lesson == list(LESSONS)[-1]

    @property
    def is_fitted(self) -> bool:
        """Whether the cursor has left the last lesson's model for one of this lesson's."""
        shown, wanted = self.cursor.run.plan if self.cursor.run else None, self.experiment.plan
        return shown is not None and (shown.source, shown.family) == (wanted.source, wanted.family)

    @property
    def preset(self) -> dict[str, Any]:
        return {name: Experiment.param[name].default for name in SETTINGS} | dict(self.current.preset)

    def owner(self, control: str) -> param.Parameterized:
        """Whose parameter a lesson's control is."""
        return {"morph": self.cursor, "x1": self}.get(control, self.experiment)

    def hold(self, x1: float) -> None:
        """Move the line to the nearest place that it can take."""
        self.x1 = round(min(max(x1, -X1_REACH), X1_REACH), 2)

    def entries(self) -> dict[str, Entry]:
        """For the address: the lesson, and then whatever was changed in it."""
        controls = dict.fromkeys(name for lesson in LESSONS.values() for name in lesson.controls)
        tried = {f"try_{name}": Entry(self.owner(name), name, self.preset.get(name)) for name in controls}
        return {"lesson": Entry(self, "lesson"), **tried}

    @param.depends("lesson", "restart", watch=True)
    def _start(self) -> None:
        self.experiment.param.update(self.preset)
        self.cursor.param.update(morph=0, show="fitted")
        self.x1 = 0

    @param.depends("onward", watch=True)
    def _go_on(self) -> None:
        if not self.is_last:
            self.lesson = list(LESSONS)[list(LESSONS).index(self.lesson) + 1]
