"""The Compare page: two models on the same data, and a sweep over the size of one."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

import param
from bokeh.events import Tap

from knothe.experiment import Cursor, Experiment, Request, Run, frames
from knothe.experiment.address import Entry
from knothe.experiment.compare import Rival, gap_frame, model_name, nats, outcome
from knothe.experiment.sweep import Sweep, sweep_frame
from knothe_app import plots
from knothe_app.components import Block, Box, Controls
from knothe_app.components.files import FilePicker
from knothe_app.live import Live, Picture, Source
from knothe_app.pages.page import Page
from knothe_app.pages.sweep_plot import SWEEP
from knothe_app.pictures import PlotPicture, TextPicture
from knothe_app.settings import model_controls, target_controls
from knothe_app.views.overview import TONES, Overview
from knothe_app.views.view import pair_picker


def _outcome_blocks(one: Run, other: Run) -> list[Block]:
    result = outcome(one, other)
    if result is None:
        return [("lead soft", "Training…")]
    scores = [verdict.likelihood for verdict in result.verdicts]
    rows = [["", "A", "B"], ["Held-out loss", *(nats(score.loss) for score in scores)]]
    if gaps := [nats(score.kl) for score in scores if score.kl is not None]:
        rows.append(["KL from truth", *gaps])
    rows.append(["Parameters", *(f"{size:,}" for size in result.sizes)])
    problems = [("warn", f"{name}: {run.problem}") for name, run in (("A", one), ("B", other)) if run.problem]
    verdicts = [
        (TONES[verdict.grade], f"{name}: {verdict.headline}")
        for name, verdict in zip("AB", result.verdicts, strict=True)
    ]
    return [("lead", result.headline), ("", result.sentence), *verdicts, ("table", rows), *problems]


class _Named(PlotPicture):
    """A plot of a run's last iterate, whose caption starts with the model's name."""

    def paint(self, frame: Any) -> None:
        name, frame = frame
        super().paint(frame)
        self.card.caption = f"{name}. {frame.caption}"


def _named_density(run: Run, *arguments: Hashable) -> tuple[str, frames.Frame]:
    return model_name(run), Request(frames.density_frame, run.last, *arguments).compute()


class _SideBySide:
    def __init__(self, cursor: Cursor, rival: Rival) -> None:
        def of_both(request: Callable[[Run, Run], Request]) -> Callable[[], Request | None]:
            return lambda: request(*rival.runs) if rival.runs else None

        def side(k: int) -> tuple[PlotPicture, PlotPicture]:
            density = of_both(lambda *runs: Request(_named_density, runs[k], cursor.pair, cursor.show))
            reference = of_both(lambda *runs: Request(frames.reference_frame, runs[k].last, cursor.pair))
            return (
                _Named(f"Model {'AB'[k]}", plots.DENSITY, density),
                PlotPicture(f"{'AB'[k]} in reference space", plots.REFERENCE, reference),
            )

        self.densities, self.references = zip(side(0), side(1), strict=True)
        self.gap = PlotPicture(
            "Where they differ",
            plots.DENSITY,
            of_both(lambda one, other: Request(gap_frame, one.last, other.last, cursor.pair)),
        )
        self.outcome = TextPicture(
            "Head to head", list, of_both(lambda *runs: Request(_outcome_blocks, *runs)), slow=True
        )
        self.pictures: list[Any] = [*self.densities, self.outcome, *self.references, self.gap]
        self.source: Source = rival
        self.settings = [model_controls(rival.first, "Model A"), model_controls(rival.experiment, "Model B")]
        self.bar = Controls(cursor, ["show"], kind="bar")
        self.layout = Box(*(picture.card for picture in self.pictures), kind="three")
        for each in (rival.first, rival.experiment):
            each.param.watch(lambda _: self.outcome.card.param.update(stale=True), "run")


class _SweepView:
    def __init__(self, cursor: Cursor, sweep: Sweep) -> None:
        self.curve = PlotPicture(
            "Loss against size",
            SWEEP,
            lambda: sweep.results and Request(sweep_frame, sweep.results, sweep.opened),
            controls=Controls(sweep, ["opened"], kind="bar"),
        )
        self.curve.live.figure.on_event(Tap, lambda event: sweep.open_nearest(event.x, event.y))
        self.density = _Named(
            "The open model",
            plots.DENSITY,
            lambda: Request(_named_density, cursor.run, cursor.pair, "fitted") if cursor.run else None,
        )
        self.verdict = Overview(cursor).verdict
        self.pictures: list[Picture] = [self.curve, self.density, self.verdict]
        self.source: Source = sweep
        self.settings = [model_controls(sweep.experiment)]
        self.bar = Controls(sweep, ["over"], {"over": "buttons"}, kind="bar")
        self.layout = Box(self.curve.card, self.density.card, self.verdict.card, kind="hero")


class ComparePage(Page):
    """Model A is the page's `experiment`, and model B is `rival.experiment`."""

    view: Any = param.Selector(objects={"Side by side": "pair", "Sweep": "sweep"}, label="View")

    def __init__(self, experiment: Experiment | None = None, **params: Any) -> None:
        super().__init__(experiment, **params)
        experiment = self.experiment
        self.cursor, self.rival, self.sweep = Cursor(experiment), Rival(experiment), Sweep(experiment)
        self._data = [target_controls(experiment), FilePicker(experiment.load)]
        self._sidebar, self._bar, self._stage = Box(kind="sidebar"), Box(kind="bar"), Box(kind="cell")
        self._pair = pair_picker(self.cursor)
        top = Box(Controls(self, ["view"], {"view": "tabs"}, kind="bar"), self._bar, kind="bar")
        self._layout = Box(self._sidebar, Box(top, self._stage, kind="headed"))
        self._show_view()
        self._show_controls()
        watched: list[param.Parameterized] = [
            self,
            experiment,
            self.cursor,
            self.rival.experiment,
            self.sweep,
        ]
        self.live = Live(self._layout, lambda: self.shown.pictures, watched, [experiment, _InFront(self)])

    @cached_property
    def _side_by_side(self) -> _SideBySide:
        return _SideBySide(self.cursor, self.rival)

    @cached_property
    def _sweep_view(self) -> _SweepView:
        return _SweepView(self.cursor, self.sweep)

    @property
    def shown(self) -> _SideBySide | _SweepView:
        return self._sweep_view if self.view == "sweep" else self._side_by_side

    def address(self) -> Mapping[str, Entry]:
        over = Entry(self.sweep, "over", written=self.view == "sweep" and self.experiment.family == "auto")
        looks = {name: Entry(self.cursor, name) for name in ("show", "x", "y")}
        return {"view": Entry(self, "view"), "over": over, **looks, **self.rival.entries()}

    @param.depends("view", watch=True)
    def _show_view(self) -> None:
        self.rival.stop()
        self.sweep.stop()
        self._sidebar.objects = [*self._data, *self.shown.settings]
        self._bar.objects, self._stage.objects = [self._pair, self.shown.bar], [self.shown.layout]

    @param.depends("controls", watch=True)
    def _show_controls(self) -> None:
        self._layout.kind = "page" if self.controls else "page bare"


class _InFront:
    """The background work of the view in front. The other view's waits."""

    def __init__(self, page: ComparePage) -> None:
        self._page = page

    @property
    def error(self) -> str:
        return self._page.shown.source.error

    def poll(self) -> bool:
        return self._page.shown.source.poll()

    def stop(self) -> None:
        self._page.shown.source.stop()
