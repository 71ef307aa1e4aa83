"""How the map moves things: displacement, the morph, and where the points land."""

import numpy as np

from knothe.core.arrays import Array
from knothe.core.model import Model
from knothe.core.stage import Standardize
from knothe.experiment.frames.density import SLICE
from knothe.experiment.frames.frame import Frame, arrows, lines, remembered
from knothe.experiment.frames.scene import Pair, Scene
from knothe.experiment.run import Iterate
from knothe.experiment.sources import spread

WHOLE, CHAIN = "all", "chain"
REACH = 3.4
GRID_LINES, LINE_POINTS = 11, 45
ARROW_SPACING, ARROW_SCALE, LONGEST_ARROW = 0.7, 0.35, 0.55  # in standard deviations
RING_MASSES = (0.5, 0.9, 0.99)


def _first_moving(model: Model) -> int:
    """The index of the first stage that is more than a change of units."""
    return int(isinstance(model.stages[0], Standardize) and len(model.stages) > 1)


def stage_choices(model: Model) -> dict[str, str]:
    """Labels and keys for the parts of a model whose displacement can be shown."""
    moving = [(k, stage) for k, stage in enumerate(model.stages) if not isinstance(stage, Standardize)]
    if len(moving) < 2:
        return {"Whole map": WHOLE}
    single = {f"{place}. {stage.name}": str(k) for place, (k, stage) in enumerate(moving, 1)}
    return {"Whole map": WHOLE, "Chain T": CHAIN, **single}


def _span(model: Model, stage: str) -> tuple[int, int, str]:
    """Where a part starts and ends in `model.path`, and its name."""
    if stage == WHOLE or stage not in stage_choices(model).values():
        return _first_moving(model), len(model.stages), "S"
    if stage == CHAIN:
        return _first_moving(model), len(model.stages) - 1, "T"
    return int(stage), int(stage) + 1, "T"


@remembered
def _journeys(iterate: Iterate, pair: Pair, stage: str) -> dict[str, tuple[Array, Array]]:
    """Where the points, the grid and the arrows start and end."""
    model, scene = iterate.model, Scene(iterate.dataset, pair)
    across, along = scene.lattice(GRID_LINES, LINE_POINTS), scene.lattice(LINE_POINTS, GRID_LINES)
    spans = np.array([axis.high - axis.low for axis in (scene.y, scene.x)])
    counts = np.rint(spans / scene.project(scene.train).std(axis=0)[::-1] / ARROW_SPACING).clip(6, 14)
    planes = [np.concatenate([across, along.swapaxes(0, 1)]), scene.lattice(*counts.astype(int))]
    groups = [scene.held_out, spread(scene.train, 500), *(scene.lift(each.reshape(-1, 2)) for each in planes)]
    rows = np.concatenate(groups)
    inside = model.inside(rows)
    path, ends = model.path(rows[inside]), []
    standardised = next((k + 1 for k, each in enumerate(model.stages) if isinstance(each, Standardize)), 1)
    for place in _span(model, stage)[:2]:
        moved = np.full(rows.shape, np.nan)
        moved[inside] = path[place]
        parts = np.split(moved, np.cumsum([len(group) for group in groups[:-1]]))
        if place < standardised:  # still in the data's units, or in their logarithms
            parts = [(part - parts[1].mean(axis=0)) / parts[1].std(axis=0) for part in parts]
        shown = [parts[0]]
        for part, plane in zip(parts[2:], planes, strict=True):
            flat = part[:, scene.pair] if model.dim > 1 else np.column_stack([part, plane[..., 1].ravel()])
            shown.append(flat.reshape(plane.shape))
        ends.append(shown)
    return dict(zip(("points", "grid", "arrows"), zip(*ends, strict=True), strict=True))


def displacement_frame(
    iterate: Iterate, pair: Pair = (0, 1), stage: str = WHOLE, morph: float = 0.0
) -> Frame:
    """Points and grid a share `morph` of the way through the map, and arrows for the rest of the way."""
    scene = Scene(iterate.dataset, pair)
    journeys = _journeys(iterate, pair, stage)
    now = {name: start + morph * (end - start) for name, (start, end) in journeys.items()}
    tails = now["arrows"].reshape(-1, 2)
    rest = ARROW_SCALE * (journeys["arrows"][1].reshape(-1, 2) - tails)
    rest *= LONGEST_ARROW / np.maximum(np.hypot(*rest.T), LONGEST_ARROW)[:, None]
    layers = {
        "grid": lines(np.clip(now["grid"], -1e3, 1e3)),
        "arrows": arrows(tails, tails + rest, head=0.2),
        "held out": scene.coloured(now["points"]),
    }
    symbol = _span(iterate.model, stage)[2]
    if morph == 0:
        caption = f"{symbol}(u) − u for standardised data u, arrows shortened."
    else:
        caption = f"Points and grid, {morph:.0%} of the way from u to {symbol}(u)."
    if iterate.dataset.dim > 2:
        caption += f" The grid is a {SLICE}."
    elif morph == 0:
        caption += " Morph bends the grid."
    return Frame(*scene.reference_axes(REACH, "u"), layers, caption)


def reference_frame(iterate: Iterate, pair: Pair = (0, 1)) -> Frame:
    """S(x) for the held-out points, over the rings of a standard normal."""
    scene, model = Scene(iterate.dataset, pair), iterate.model
    inside, z = model.inside(scene.held_out), np.full(scene.held_out.shape, np.nan)
    z[inside] = model.evaluate(scene.held_out[inside])
    layers = {"held out": scene.coloured(z)}
    caption = f"{'Held-out' if iterate.dataset.unseen else 'The'} points after the map, z = S(x)."
    if model.dim > 1:
        angles = np.linspace(0, 2 * np.pi, 73)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        layers["rings"] = lines([np.sqrt(-2 * np.log1p(-mass)) * circle for mass in RING_MASSES])
        caption += " Rings: 50, 90 and 99% of a Gaussian."
    if model.dim > 2:
        caption = caption.replace("z = S(x)", "marginal of this pair")
    return Frame(*scene.reference_axes(REACH), layers, caption)
