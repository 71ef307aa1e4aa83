"""Data space: the samples over a density."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.ndimage import gaussian_filter, zoom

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


@cache
def _doubling(cells: int) -> Array:
    """The matrix of cubic interpolation from the centres of `cells` cells to those of twice as many."""
    return zoom(np.eye(cells), (2, 1), order=3, mode="nearest", grid_mode=True)


def on_grid(logpdf: Callable[[Array], Array], scene: Scene, smooth: bool = True) -> Array:
    """A density at every pixel, from a function of points of the plane.

    A smooth one is asked at a quarter of them, and its root interpolated: this is most of a frame's cost.
    """
    shape = (GRID[0] // 2, GRID[1] // 2) if smooth else GRID
    root = np.exp(np.minimum(logpdf(scene.lattice(*shape).reshape(-1, 2)) / 2, 150)).reshape(shape)
    return np.maximum(_doubling(shape[0]) @ root @ _doubling(shape[1]).T, 0) ** 2 if smooth else root**2


def _marginal(model: Model, scene: Scene) -> tuple[Array, str]:
    try:
        return on_grid(
            partial(model.marginal_logpdf, indices=scene.pair), scene
        ), "exact marginal of this pair"
    except ValueError:  # this model cannot integrate the other columns out
        x, y = model.sample(MARGINAL_SAMPLES, 0)[:, scene.pair].T
        window = [(scene.y.low, scene.y.high), (scene.x.low, scene.x.high)]
        smoothed = gaussian_filter(np.histogram2d(y, x, GRID, window)[0], np.divide(GRID, 45))
        return smoothed, "marginal of this pair, smoothed from its samples"


def sliced(model: Model, scene: Scene) -> Array:
    return on_grid(lambda points: model.pullback_logpdf(scene.lift(points)), scene)


def density_frame(iterate: Iterate, pair: Pair = (0, 1), show: str = "fitted") -> Frame:
    """`show` is one of `SHOWS`."""
    dataset, model, scene = iterate.dataset, iterate.model, Scene(iterate.dataset, pair)
    cut = f" ({SLICE})" if dataset.dim > 2 else ""
    layers = {"held out": scene.coloured(scene.held_out)}
    # A thousand held-out points show the data well, but few training rows are the story.
    if dataset.unseen and (len(dataset.train) <= SHOWN_POINTS or len(dataset.held_out) < SHOWN_POINTS):
        layers["train"] = xy(scene.project(spread(dataset.train, SHOWN_POINTS)))
    labels = {"held out": "held-out rows"} if "train" in layers else {}
    if show == "samples":
        layers["new"] = xy(scene.project(model.sample(2 * SHOWN_POINTS, 0)))
        layers.pop("train", None)
        return Frame(
            scene.x, scene.y, layers, "New samples from the model, among the data. They should mingle."
        )
    if show in ("true", "difference"):
        if (true_logpdf := dataset.true_logpdf) is None:
            raise ValueError("The true density of real data is not known.")
        true = on_grid(lambda points: true_logpdf(scene.lift(points)), scene, smooth=False)
        if show == "true":
            return Frame(
                scene.x, scene.y, layers | {"density": shading(true)}, f"The true density{cut}.", labels
            )
        gap = (sliced(model, scene) - true) / bright(true)
        caption = (
            f"Fitted minus true{cut}: teal is too much, orange too little; full colour is half the peak."
        )
        return Frame(scene.x, scene.y, {"density": image(2 * gap)}, caption)
    if dataset.dim > 2 and show == "fitted":
        density, how = _marginal(model, scene)
        cut = f" ({how})"
    else:
        density = sliced(model, scene)
    caption = f"Samples over the fitted density{cut}."
    return Frame(scene.x, scene.y, layers | {"density": shading(density)}, caption, labels)
