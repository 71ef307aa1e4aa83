"""Inside a model: one component's curve and slope, and the arrays that a stage names."""

import numpy as np

from knothe.core.arrays import Array
from knothe.core.model import Model
from knothe.experiment.frames.frame import Axis, Frame, image, lines
from knothe.experiment.frames.scene import Scene
from knothe.experiment.run import Iterate

LEVELS = {"low": 0.05, "middle": 0.5, "high": 0.95}
CURVE_POINTS = 200
MAX_ARRAYS = 3

# How to present the arrays that stages are known to name: axis labels and a caption.
GUIDES = {
    "coefficients": ("term", "coefficient", "The weight of each term of this component."),
    "multi-indices": ("term", "input", "The degree of each input in each term: the deeper, the higher."),
    "basis": ("input of this stage", "height", "The bumps that this core combines."),
    "core": (
        "basis function",
        "pair of rank indices",
        "Entries of the core: teal is positive, orange negative.",
    ),
    "singular values": (
        "rank",
        "singular value",
        "Values near zero are rank that is not needed.",
    ),
    "weights": ("cluster", "weight", "Each cluster's share. The first is a broad one behind the rest."),
    "means": ("cluster", "mean", "Where each cluster lies in this column, standardised."),
    "parameters": ("parameter", "value", "The numbers in this stage's formula."),
}


def _curves(iterate: Iterate, column: int) -> tuple[Axis, dict[str, Array], dict[str, str]]:
    """Rows along `column`, at three values of the column that the model takes before it."""
    model = iterate.model
    place = model.order.index(column)
    scene = Scene(iterate.dataset, (column, model.order[place - 1]))
    along, held = scene.x.centres(CURVE_POINTS), scene.train[:, scene.pair[-1]]
    levels = LEVELS if place or (model.dim > 1 and not model.triangular) else {"middle": 0.5}
    values = {name: np.quantile(held, level) for name, level in levels.items()}
    rows = {name: scene.lift(np.column_stack([along, np.full_like(along, v)])) for name, v in values.items()}
    labels = {
        name: f"{scene.y.label[:24]} = {value:.3g}" for name, value in values.items() if len(values) > 1
    }
    return scene.x, {name: each[model.inside(each)] for name, each in rows.items()}, labels


def _others(model: Model) -> str:
    return " A slice at the other columns' medians." if model.dim > 2 else ""


def component_frame(iterate: Iterate, column: int = 0) -> Frame:
    """S_k along its own column."""
    model, (axis, curves, labels) = iterate.model, _curves(iterate, column)
    layers = {
        name: {"x": rows[:, column], "y": model.evaluate(rows)[:, column]} for name, rows in curves.items()
    }
    caption = (
        "It always rises, so it can be inverted." if model.triangular else "The chain mixes the columns."
    )
    return Frame(axis, Axis(f"S{column + 1}", -5, 5), layers, caption + _others(model), labels)


def slope_frame(iterate: Iterate, column: int = 0) -> Frame:
    """dS_k / dx_k along the same lines."""
    model, (axis, curves, labels) = iterate.model, _curves(iterate, column)
    layers = {}
    for name, rows in curves.items():
        if model.triangular:
            slope = np.exp(model.log_slopes(rows)[:, column])
        else:
            slope = np.gradient(model.evaluate(rows)[:, column], rows[:, column])
        layers[name] = {"x": rows[:, column], "y": slope}
    slopes = np.concatenate([layer["y"] for layer in layers.values()])
    top = 2 ** np.ceil(np.log2(1.1 * np.quantile(np.abs(slopes), 0.98)))
    y = Axis(f"slope of S{column + 1}", -top if slopes.min() < 0 else 0, top)
    return Frame(
        axis, y, layers, "Where it is steep, the map spreads out dense points." + _others(model), labels
    )


def _array_frame(kind: str, values: Array, abscissae: Array | None) -> Frame:
    across, up, caption = GUIDES.get(kind, ("column", kind, ""))
    values = np.where(np.isfinite(values), values, 0.0)
    y = Axis.around(up, min(values.min(), 0), max(values.max(), 0), 0.05)
    if abscissae is not None:
        paths = np.stack(np.broadcast_arrays(abscissae, values), axis=-1)
        return Frame(Axis(across, abscissae.min(), abscissae.max()), y, {"curves": lines(paths)}, caption)
    if values.ndim == 1:
        bars = {"x": np.arange(len(values)) + 1.0, "y": values, "width": np.full(len(values), 0.8)}
        return Frame(Axis(across, 0.5, len(values) + 0.5, whole=True), y, {"bars": bars}, caption)
    cells = values.T if values.ndim == 2 else np.moveaxis(values, 1, -1).reshape(-1, values.shape[1])
    x, y = (
        Axis(name, 0.5, size + 0.5, whole=True)
        for name, size in zip((across, up), cells.shape[::-1], strict=True)
    )
    return Frame(x, y, {"cells": image(cells / (np.abs(cells).max() or 1))}, caption)


def array_frames(iterate: Iterate, stage: int = -1, column: int = 0) -> dict[str, Frame]:
    """A stage's arrays that concern `column`, by title.

    An array "name k" belongs to component k, and row k of "name grid" holds the abscissae of "name".
    """
    model = iterate.model
    k, arrays = model.order.index(column), model.stages[min(stage, len(model.stages) - 1)].internals()
    chosen: dict[str, str] = {}
    for name in arrays:
        kind, _, number = name.rpartition(" ")
        if not number.isdigit():
            if number != "grid" and (arrays[name].ndim == 1 or f"{name} grid" in arrays):
                chosen[name] = name
        elif int(number) <= k + 1:  # the last component has no bond after it, and shows the one before
            chosen[kind] = name
    frames = {}
    for kind, name in list(chosen.items())[:MAX_ARRAYS]:
        grid = arrays.get(f"{kind} grid")
        frames[name.capitalize()] = _array_frame(kind, arrays[name], None if grid is None else grid[k])
    return frames
