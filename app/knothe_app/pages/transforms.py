"""The Transforms page: a workbench for the chain, and a network that emits densities."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import param

from knothe.experiment import Experiment, Request, deep
from knothe.experiment.address import Entry
from knothe.experiment.frames.workbench import base_frame, field_frame, integral_line, pullback_frame
from knothe.experiment.workbench import Bench, Knobs
from knothe.tt import TRANSFORMS
from knothe.tt.family import CONTEXT_RANGE
from knothe_app.components import Box, Card, Controls, Text
from knothe_app.live import Live, Picture
from knothe_app.marks import BLUE, ORANGE, Bars, Dots, Image, Line, Plot
from knothe_app.pages.page import Page
from knothe_app.pictures import PlotPicture

FIELD = Plot({"arrows": Line(color=BLUE, line_width=1.4)})
PLANE = Plot(
    {
        "density": Image(),
        "grid": Line(color=ORANGE, line_width=1.2),
        "samples": Dots(color=ORANGE, size=3.5, alpha=0.8),
    }
)
NUMBERS = Plot({"cores": Bars("cores", color=BLUE), "transform": Bars("affine transform", color=ORANGE)})

BENCH_SECTIONS = {
    "Chain T": ["preset", "add"],
    "Reference density": ["form", "rank", "basis_1", "basis_2", "signed", "seed"],
}
BENCH_NOTE = "Nothing is fitted here. A chain of transforms T bends a random density q into p."
DEEP_NOTES = (
    "A tensor-train density is a list of numbers, so a neural network can produce it.",
    "This network reads one value, the context. It learnt from samples of a blob that splits and turns "
    "as the context rises.",
    "Whatever numbers come out, the density is never negative and integrates to 1.",
)


def _link_card(place: int, knobs: Knobs) -> Card:
    transform, buttons = TRANSFORMS[knobs.transform], ["earlier"] * (place > 1) + ["reset", "remove"]
    return Card(
        f"{place}. {transform.label}",
        caption=transform.formula,
        controls=Controls(knobs, buttons, {name: name for name in buttons}, kind="compact"),
        body=Controls(knobs, knobs.sliders, kind="knobs"),
    )


class _Integral:
    slow = True

    def __init__(self, bench: Bench) -> None:
        self._bench, self.text = bench, Text()

    def wants(self) -> Request:
        return Request(integral_line, self._bench.workbench)

    def paint(self, frame: str) -> None:
        self.text.blocks = [("strong", frame)]


class _WorkbenchView:
    def __init__(self, bench: Bench) -> None:
        self.field = PlotPicture(
            "Displacement", FIELD, lambda: Request(field_frame, bench.workbench, bench.window)
        )
        self.density = PlotPicture(
            "Density", PLANE, lambda: Request(pullback_frame, bench.workbench, bench.window)
        )
        self.base = PlotPicture("Reference density", PLANE, lambda: Request(base_frame, bench.workbench))
        self.integral, self._links = _Integral(bench), Box(kind="strip chain")
        self.pictures: list[Picture] = [self.density, self.field, self.base, self.integral]
        settings = Controls(bench, BENCH_SECTIONS, {"form": "buttons", "seed": "number"})
        self._notes = Text()
        self.sidebar = [settings, self._notes]
        self.bar = [self.integral.text, Controls(bench, ["recentre"], kind="bar")]
        plots = Box(self.density.card, self.field.card, self.base.card, kind="strip")
        self.layout = Box(plots, self._links, kind="bench")
        bench.param.watch(lambda event: self._show_links(event.new), "knobs")
        self._show_links(bench.knobs)

    def _show_links(self, chain: list[Knobs]) -> None:
        used = dict.fromkeys(TRANSFORMS[knobs.transform] for knobs in chain)
        notes = [BENCH_NOTE, *(f"{each.label}. {each.explanation}" for each in used)]
        self._notes.blocks = [("soft", note) for note in notes]
        cards = [_link_card(place, knobs) for place, knobs in enumerate(chain, 1)]
        self._links.objects = cards or [Card("No transforms", [("", "So p is q. Add one to bend it.")])]


class _DeepView:
    def __init__(self, page: "TransformsPage") -> None:
        def picture(heading: str, plot: Plot, function: Callable[..., Any]) -> PlotPicture:
            # Slow only at first, while the network trains. The workbench must not wait for that.
            return PlotPicture(
                heading,
                plot,
                lambda: Request(function, deep.Context(page.context)),
                slow=True,
                caption="Training the network. It takes a few seconds, once.",
            )

        self.numbers = picture("The network's output", NUMBERS, deep.numbers_frame)
        self.emitted = picture("The network's density", PLANE, deep.emitted_frame)
        self.truth = picture("The true density", PLANE, deep.truth_frame)
        self.pictures: list[Picture] = [self.numbers, self.emitted, self.truth]
        self.sidebar = [Text([("lead", "A deep tensor train"), *(("", note) for note in DEEP_NOTES)])]
        self.bar: list[Any] = []
        plots = Box(self.numbers.card, Box(self.emitted.card, self.truth.card, kind="two"), kind="low-first")
        self.layout = Box(Controls(page, ["context"], kind="player"), plots, kind="headed")


class TransformsPage(Page):
    """Its `bench` holds the workbench's settings."""

    view: Any = param.Selector(objects={"Workbench": "workbench", "Network": "network"}, label="View")
    context = param.Number(
        0.3, bounds=CONTEXT_RANGE, step=0.01, label="Context", doc="The one value that the network reads."
    )

    def __init__(self, experiment: Experiment | None = None, **params: Any) -> None:
        super().__init__(experiment, **params)
        self.bench = Bench()
        self._sidebar, self._bar, self._stage = Box(kind="sidebar"), Box(kind="bar"), Box(kind="cell")
        top = Box(Controls(self, ["view"], {"view": "tabs"}, kind="bar"), self._bar, kind="bar")
        self._layout = Box(self._sidebar, Box(top, self._stage, kind="headed"))
        self._show_view()
        self._show_controls()
        self.live = Live(self._layout, lambda: self.shown.pictures, [self, self.bench])

    @cached_property
    def workbench(self) -> _WorkbenchView:
        return _WorkbenchView(self.bench)

    @cached_property
    def network(self) -> _DeepView:
        return _DeepView(self)

    @property
    def shown(self) -> _WorkbenchView | _DeepView:
        return getattr(self, self.view)

    def address(self) -> Mapping[str, Entry]:
        return {"view": Entry(self, "view"), "context": Entry(self, "context"), **self.bench.entries()}

    @param.depends("view", watch=True)
    def _show_view(self) -> None:
        shown = self.shown
        self._sidebar.objects, self._bar.objects, self._stage.objects = (
            shown.sidebar,
            shown.bar,
            [shown.layout],
        )

    @param.depends("controls", watch=True)
    def _show_controls(self) -> None:
        self._layout.kind = "page" if self.controls else "page bare"
