"""The first screen: the fit from six sides."""

from typing import Any

from knothe.diagnostics import Verdict
from knothe.experiment import Run, frames
from knothe_app import plots
from knothe_app.components import Block, Box, Controls
from knothe_app.pictures import PlotPicture, TextPicture, link_selection
from knothe_app.views.view import View

TONES = {"good": "good", "slight": "", "poor": "warn", "untested": "soft"}


def _judged(run: Run) -> tuple[Run, Verdict | None]:
    return run, frames.judge(run) if run.finished else None


def verdict_blocks(judged: tuple[Run, Verdict | None]) -> list[Block]:
    run, verdict = judged
    size = ("Parameters", f"{run.last.model.n_parameters:,}", "How many numbers training chose.")
    if not run.finished:
        return [("lead soft", "Training…"), ("", run.last.note), ("figures", [size])]
    if verdict is None:
        why = "The model may have seen these rows. Pass held-out ones, as in explore(model, held_out=rows)."
        return [("lead soft", "Not judged"), ("", why), ("figures", [size])]
    figures = [(figure.label, figure.text, figure.help) for figure in verdict.figures]
    blocks: list[Block] = [
        (f"lead {TONES[verdict.grade]}", verdict.headline),
        ("warn", run.problem),
        ("finding", f"{verdict.sentence} {verdict.advice}"),
        ("figures", [*figures, size]),
    ]
    return [(kind, content) for kind, content in blocks if content]


class Overview(View):
    morphs = True

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        cursor = self.cursor
        stages = Controls(
            cursor, lambda: ["stage"] if len(cursor.param.stage.objects) > 1 else [], kind="compact"
        )
        self.density = PlotPicture(
            "Data and density",
            plots.DENSITY,
            lambda: self.of_iterate(frames.density_frame, cursor.pair, cursor.show),
            hint="Drag a box to find points in the other plots.",
            controls=Controls(cursor, ["show"], kind="compact"),
        )
        self.displacement = PlotPicture(
            "Displacement",
            plots.DISPLACEMENT,
            lambda: self.of_iterate(frames.displacement_frame, cursor.pair, cursor.stage, cursor.morph),
            controls=stages,
        )
        self.reference = PlotPicture(
            "Reference space", plots.REFERENCE, lambda: self.of_iterate(frames.reference_frame, cursor.pair)
        )
        self.loss = PlotPicture("Training", plots.LOSS, lambda: self.of_run(frames.loss_frame, cursor.step))
        self.qq = PlotPicture("Gaussianity", plots.QQ, lambda: self.of_iterate(frames.qq_frame, cursor.pair))
        self.verdict = TextPicture("Verdict", verdict_blocks, lambda: self.of_run(_judged), slow=True)
        cursor.param.watch(self._dim_verdict, "revision")
        link_selection([self.density, self.displacement, self.reference], "held out")
        shown = self.density, self.displacement, self.reference, self.loss, self.qq, self.verdict
        self.pictures, self.layout = shown, Box(*(picture.card for picture in shown), kind="three tall-first")

    def _dim_verdict(self, _: Any) -> None:
        """It follows the plots by a moment, and should not seem to speak of them meanwhile."""
        self.verdict.card.stale = True
