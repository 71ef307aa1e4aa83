"""The plots, and functions that give each as a HoloViews object."""

import holoviews as hv

from knothe.core.arrays import Column, column_indices
from knothe.core.model import Model
from knothe.experiment import Experiment, Iterate, frames
from knothe_app.marks import BLUE, GREY, ORANGE, SHADES, TEAL, Band, Bars, Dots, Image, Line, Plot, ShadedDots

DENSITY = Plot(
    {
        "density": Image(),
        "train": Dots("training rows", color=GREY, size=3.5),
        "new": Dots("new samples", color=BLUE, size=3.5, alpha=0.55),
        "held out": ShadedDots(size=3.5),
        "line": Line(color=BLUE, line_width=3),
    }
)
DISPLACEMENT = Plot(
    {
        "grid": Line(color=GREY, line_width=1, alpha=0.45),
        "arrows": Line(color=BLUE, line_width=1.3, alpha=0.85),
        "held out": ShadedDots(size=3.5, alpha=0.7),
    },
    equal=True,
)
REFERENCE = Plot({"held out": ShadedDots(size=3.5), "rings": Line(color=GREY, line_width=1.3)}, equal=True)
LOSS = Plot(
    {
        "entropy": Line("true density", color=GREY, line_dash="dashed", line_width=1.5),
        "train": Line("train", color=BLUE),
        "held out": Line("held out", color=ORANGE),
        "mark": Dots(color=BLUE, size=9),
        "held-out mark": Dots(color=ORANGE, size=9),
    },
    grid=True,
)
QQ = Plot(
    {
        "band": Band("95% band", color=GREY),
        "diagonal": Line(color=GREY, line_width=1),
        "first": Line(color=BLUE),
        "second": Line(color=ORANGE),
    }
)
CONDITIONAL = Plot(
    {
        "near": Bars("rows near the line", color=TEAL, alpha=0.3),
        "true": Line("true", color=GREY, line_dash="dashed"),
        "fitted": Line("fitted", color=BLUE, line_width=3),
    }
)
CURVES = Plot(
    {"low": Line(color=SHADES[0]), "middle": Line(color=TEAL), "high": Line(color=ORANGE)}, grid=True
)
ARRAY = Plot({"cells": Image(), "bars": Bars(color=BLUE), "curves": Line(color=BLUE, line_width=1.3)})
PAIRS = Plot(
    {
        "cells": Line(color=GREY, line_width=1, alpha=0.4),
        "data": Dots(color=ORANGE, size=3, alpha=0.7),
        "model": Dots(color=BLUE, size=3, alpha=0.55),
        "data histogram": Line("data", color=ORANGE, line_width=1.5),
        "model histogram": Line("model samples", color=BLUE, line_width=1.5),
    }
)

Subject = Experiment | Model
Columns = tuple[Column, Column]


def _chosen(subject: Subject, pair: Columns) -> tuple[Iterate, tuple[int, int]]:
    experiment = subject if isinstance(subject, Experiment) else Experiment()
    if experiment is not subject:
        experiment.show(subject)
    iterate = experiment.wait().last
    indices = column_indices(pair[: iterate.model.dim], iterate.model.columns)
    return iterate, (indices[0], indices[-1])


def density(subject: Subject, pair: Columns = (0, 1), show: str = "fitted") -> hv.Overlay:
    """Samples over the density. `show` is "fitted", "slice", "true", "difference" or "samples"."""
    return DENSITY(frames.density_frame(*_chosen(subject, pair), show))


def displacement(
    subject: Subject, pair: Columns = (0, 1), stage: str = "all", morph: float = 0
) -> hv.Overlay:
    """Arrows of the map, and the grid a share `morph` of the way through it."""
    return DISPLACEMENT(frames.displacement_frame(*_chosen(subject, pair), stage, morph))


def reference(subject: Subject, pair: Columns = (0, 1)) -> hv.Overlay:
    """The points in reference space."""
    return REFERENCE(frames.reference_frame(*_chosen(subject, pair)))


def qq(subject: Subject, pair: Columns = (0, 1)) -> hv.Overlay:
    """Quantiles in reference space against a Gaussian's."""
    return QQ(frames.qq_frame(*_chosen(subject, pair)))


def conditional(subject: Subject, pair: Columns = (0, 1), place: float = 0.5) -> hv.Overlay:
    """The second column's density, with the first held a share `place` of the way across its window."""
    return CONDITIONAL(frames.conditional_frame(*_chosen(subject, pair), place))


def pairs(subject: Subject, first: int = 0) -> hv.Overlay:
    """Data against the model's samples, for up to six columns from `first` on."""
    return PAIRS(frames.pairs_frame(_chosen(subject, (0, 1))[0], first))


def loss(experiment: Experiment) -> hv.Overlay:
    """Train and held-out loss over the steps of the fit."""
    return LOSS(frames.loss_frame(experiment.wait()))
