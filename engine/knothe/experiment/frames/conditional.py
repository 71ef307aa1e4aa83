"""The density of one column along a line where another is held fixed."""

from dataclasses import replace

import numpy as np

from knothe.core.arrays import Array
from knothe.core.model import Model
from knothe.experiment.frames.density import density_frame
from knothe.experiment.frames.frame import Axis, Frame, remembered, xy
from knothe.experiment.frames.scene import Pair, Scene
from knothe.experiment.run import Iterate

CURVE_POINTS = 601
NEAR = 0.04  # of the window, on either side of the line
BINS = 20

_density = remembered(density_frame)


def _held_at(scene: Scene, place: float) -> float:
    return scene.x.low + place * (scene.x.high - scene.x.low)


def line_frame(iterate: Iterate, pair: Pair = (0, 1), place: float = 0.5) -> Frame:
    """The fitted density, with a vertical line a share `place` of the way across it."""
    frame, at = _density(iterate, pair), _held_at(Scene(iterate.dataset, pair), place)
    if iterate.model.dim == 1:
        return frame
    layers = {**frame.layers, "line": xy([(at, frame.y.low), (at, frame.y.high)])}
    return replace(frame, layers=layers, caption=f"Drag the line, now at {at:.4g}. {frame.caption}")


def _normalised(log_density: Array, along: Array) -> Array:
    if not np.isfinite(log_density).any():
        return np.zeros_like(along)
    density = np.exp(log_density - log_density.max())
    return density / np.trapezoid(density, along)


def _fitted(model: Model, scene: Scene, points: Array) -> tuple[Array, str]:
    try:
        given = model.marginal_logpdf(points[:1, :1], scene.pair[:1])
        if not np.isfinite(given).all():
            return np.zeros(len(points)), "Outside the bounds there is no density"
        others = ", other columns integrated out" if model.dim > 2 else ""
        return np.exp(model.marginal_logpdf(points, scene.pair) - given), f"Exact conditional{others}"
    except ValueError:  # the model is not triangular in this order
        others = " at the other columns' medians" if model.dim > 2 else ""
        return _normalised(
            model.pullback_logpdf(scene.lift(points)), points[:, 1]
        ), f"Normalised slice{others}"


def conditional_frame(iterate: Iterate, pair: Pair = (0, 1), place: float = 0.5) -> Frame:
    """The density along the line of `line_frame`, over a histogram of the rows near it."""
    dataset, model, scene = iterate.dataset, iterate.model, Scene(iterate.dataset, pair)
    axis, at = scene.y if model.dim > 1 else scene.x, _held_at(scene, place)
    # A slice is normalised well beyond the window, where a tail may still hold mass.
    along = Axis.around("", axis.low, axis.high, 0.75).centres(CURVE_POINTS)
    points, near = np.column_stack([np.full_like(along, at), along]), scene.project(scene.train)
    if model.dim == 1:
        density, values = model.pullback_pdf(along), near[:, 0]
        caption = "A single column has nothing to hold fixed, so this is its density."
    else:
        density, how = _fitted(model, scene, points)
        values = near[np.abs(near[:, 0] - at) <= NEAR * (scene.x.high - scene.x.low), 1]
        caption = f"{how}: {scene.y.label} given {scene.x.label} = {at:.4g}."
    layers = {"fitted": {"x": along, "y": density}}
    if dataset.true_logpdf and model.dim == 2:
        layers["true"] = {"x": along, "y": _normalised(dataset.true_logpdf(scene.lift(points)), along)}
    width = (axis.high - axis.low) / BINS
    top = max(layer["y"].max() for layer in layers.values()) or 1 / width
    if len(values) >= 10:
        shares = np.histogram(values, BINS, (axis.low, axis.high))[0] / len(values)
        top = max(top, shares.max() / width)
        layers["near"] = {"x": axis.centres(BINS), "y": shares / width, "width": np.full(BINS, 0.92 * width)}
    # Steps of a factor root two keep the axis still through most of a drag.
    return Frame(axis, Axis("density", 0, 2 ** (np.ceil(2 * np.log2(1.05 * top)) / 2)), layers, caption)
