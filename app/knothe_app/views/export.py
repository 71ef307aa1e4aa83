"""Downloads: the model, new samples, and a script that repeats the fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import param

from knothe.experiment import Request, exports
from knothe_app.components import Block, Box, Card, Controls, Text
from knothe_app.components.files import FileSaver
from knothe_app.components.sheet import Cell, Sheet
from knothe_app.views.view import View

HOLDING = "The columns at the top can be held, unless a transform mixes them. Reorder them under Data."
LOADING = 'import knothe\nmodel = knothe.load("model.knothe")\nmodel.sample(1000)'


def _attempt(make: Callable[[], exports.File]) -> exports.File | str:
    try:
        return make()
    except ValueError as error:
        return str(error)


class Export(View):
    count = param.Integer(10_000, bounds=(1, 1_000_000), label="Rows", doc="How many new samples to draw.")
    samples = param.Event(label="Download samples", doc="A CSV file of new samples from the fitted model.")
    model = param.Event(
        label="Download model", doc="One file that knothe.load reads. It holds no training rows."
    )
    script = param.Event(label="Download script", doc="A Python program that repeats this fit.")

    uses_pair = plays = False
    slow = True  # the view is its own picture: a file is computed as a frame is, and painted by saving it

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        self.given: dict[str, float] = {}
        self._clicked: str | None = None
        self._saver, self._sheet, self._problem = FileSaver(), Sheet(), Text()
        self._samples = Card(
            "New samples",
            [("soft", HOLDING)],
            caption="Give a column a value to hold it fixed, and the others are drawn given it.",
            body=Box(
                Controls(self, ["count", "samples"], {"count": "number"}, kind="bar"),
                self._problem,
                self._sheet,
            ),
        )
        self._script = Card("Script", controls=Controls(self, ["script"], kind="bar"), body=self._saver)
        model = Card("Model", [("code", LOADING)], controls=Controls(self, ["model"], kind="bar"))
        model.caption = "To save a plot as an image, use the arrow in its corner."
        self.pictures, self.layout = (
            (self,),
            Box(self._samples, Box(model, self._script, kind="headed"), kind="two"),
        )
        self.param.watch(self._click, ["samples", "model", "script"])
        self.cursor.param.watch(self._show, "revision")
        self._show()

    def wants(self) -> Request | None:
        """A click during training is answered when the fit has ended."""
        run = self.cursor.run
        if self._clicked and run and run.finished:
            model, seed = run.last.model, self.experiment.seed
            given = tuple((name, self.given[name]) for name in model.columns if name in self.given)
            make = {
                "samples": partial(exports.samples_file, model, self.count, given, seed),
                "model": partial(exports.model_file, model),
                "script": partial(exports.script_file, run.plan),
            }[self._clicked]
            self._clicked = None
            return Request(_attempt, make)  # equal to no earlier request, so each click saves a file
        return None

    def paint(self, frame: exports.File | str) -> None:
        if isinstance(frame, str):
            self._problem.blocks = [("warn", frame)]
        else:
            self._show()  # an earlier refusal no longer holds
            self._saver.hand_over(*frame)

    def _click(self, event: param.parameterized.Event) -> None:
        self._clicked = event.name

    def _hold(self, name: str, value: float | None) -> None:
        self.given.pop(name, None)
        if value is not None:
            self.given[name] = value
        self._show()

    def _show(self, *_: Any) -> None:
        run = self.cursor.run
        if run is None:
            return
        model = run.last.model
        rows: list[list[str | Cell]] = [["Column", "Held at"]]
        for name in (model.columns[k] for k in model.order):
            rows.append(
                [name, Cell("number", f"Hold {name} at", self.given.get(name), partial(self._hold, name))]
            )
        self._sheet.fill(rows)
        caution = exports.caution(run.dataset, self.given)
        self._problem.blocks = [("warn", caution)] if caution else []
        script: Block = (
            ("code", run.plan.script()) if run.plan else ("soft", "This model was fitted elsewhere.")
        )
        self._script.blocks = [script]
