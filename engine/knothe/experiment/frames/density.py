"""Data space: the samples over a density."""

import numpy as np
from scipy.ndimage import gaussian_filter

from knothe.core.arrays import Array
from knothe.core.model import Model
from knothe.experiment.frames.frame import Frame, Layer, image, xy
from knothe.experiment.frames.scene import GRID, SHOWN_POINTS, Pair, Scene
from knothe.experiment.run import Iterate
from knothe.experiment.sources import spread

SHOWS = {
    "Fitted": "fitted",
    "Slice": "slice",
    "True": "true",
    "Difference": "difference",
    "New samples": "samples",
}
MARGINAL_SAMPLES = 10_000
SLICE = "slice at the other columns' medians"


def shading(density: Array, peak: float | None = None) -> Layer:
    """The root shows thin regions too."""
    return image(np.sqrt(density / (peak or bright(density))))


def bright(density: Array) -> float:
    """The level above which 3% of the mass lies, so that one spike cannot darken the rest."""
    levels = np.sort(density, axis=None)
    mass = np.cumsum(levels)
    return float(levels[np.searchsorted(mass, 0.97 * mass[-1])]) or 1.0


def _on_grid(log_density: Array) -> Array:
    return np.exp(np.minimum(log_density, 300)).reshape(GRID)


def _marginal(model: Model, scene: Scene, points: Array) -> tuple[Array, str]:
    try:
        return _on_grid(model.marginal_logpdf(points, scene.pair)), "exact marginal of this pair"
    except ValueError:  # this model cannot integrate the other columns out
        x, y = model.sample(MARGINAL_SAMPLES, 0)[:, scene.pair].T
        window = [(scene.y.low, scene.y.high), (scene.x.low, scene.x.high)]
        counts = np.histogram2d(y, x, GRID, window)[0]
        return gaussian_filter(
            counts, np.divide(GRID, 45)
        ), "marginal of this pair, smoothed from its samples"


def density_frame(iterate: Iterate, pair: Pair = (0, 1), show: str = "fitted") -> Frame:
    """`show` is one of `SHOWS`."""
    dataset, model, scene = iterate.dataset, iterate.model, Scene(iterate.dataset, pair)
    points = scene.lattice(*GRID).reshape(-1, 2)
    cut = f" ({SLICE})" if dataset.dim > 2 else ""
    layers = {"held out": scene.coloured(scene.held_out)}
    # A thousand held-out points show the data well, but few training rows are the story.
    if dataset.unseen and (len(dataset.train) <= SHOWN_POINTS or len(dataset.held_out) < SHOWN_POINTS):
        layers["train"] = xy(scene.project(spread(dataset.train, SHOWN_POINTS)))
    if show == "samples":
        layers["new"] = xy(scene.project(model.sample(2 * SHOWN_POINTS, 0)))
        layers.pop("train", None)
        return Frame(
            scene.x, scene.y, layers, "New samples from the model, among the data. They should mingle."
        )
    if show in ("true", "difference"):
        if dataset.true_logpdf is None:
            raise ValueError("The true density of real data is not known.")
        true = _on_grid(dataset.true_logpdf(scene.lift(points)))
        if show == "true":
            return Frame(scene.x, scene.y, layers | {"density": shading(true)}, f"The true density{cut}.")
        gap = (_on_grid(model.pullback_logpdf(scene.lift(points))) - true) / bright(true)
        caption = (
            f"Fitted minus true{cut}: teal is too much, orange too little; full colour is half the peak."
        )
        return Frame(scene.x, scene.y, {"density": image(2 * gap)}, caption)
    if dataset.dim > 2 and show == "fitted":
        density, how = _marginal(model, scene, points)
        cut = f" ({how})"
    else:
        density = _on_grid(model.pullback_logpdf(scene.lift(points)))
    caption = f"Samples over the fitted density{cut}."
    return Frame(scene.x, scene.y, layers | {"density": shading(density)}, caption)
