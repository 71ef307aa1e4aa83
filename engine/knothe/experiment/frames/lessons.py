"""Pictures that only the lessons need."""

from dataclasses import replace

import numpy as np

from knothe.experiment.frames.conditional import conditional_frame
from knothe.experiment.frames.density import shading
from knothe.experiment.frames.frame import Axis, Frame, image, remembered, xy
from knothe.experiment.frames.inside import array_frames
from knothe.experiment.frames.scene import GRID, SHOWN_POINTS, Scene, window
from knothe.experiment.frames.transport import REACH, displacement_frame
from knothe.experiment.run import Iterate

FULL_STRETCH = 10
LARGE_PIXELS = 200


def grid_frame(iterate: Iterate, morph: float) -> Frame:
    """The points and a grid on their way through the map, with no arrows."""
    frame = displacement_frame(iterate, morph=morph)
    caption = {0.0: "The samples, centred and scaled, on a straight grid.", 1.0: "After the map S."}.get(
        morph, f"{morph:.0%} of the way through the map S."
    )
    return replace(frame, caption=caption, layers={name: frame.layers[name] for name in ("grid", "held out")})


@remembered
def large_density_frame(iterate: Iterate) -> Frame:
    """The fitted density for a large, square plot. Few training rows are shown apart from the held-out."""
    scene = Scene(iterate.dataset, (0, 1))
    scene.x = window(scene.x.label, scene.train[:, 0])
    density = iterate.model.pullback_pdf(scene.lattice(LARGE_PIXELS, LARGE_PIXELS).reshape(-1, 2))
    points = {"held out": scene.coloured(scene.held_out)}
    if len(scene.train) < SHOWN_POINTS:
        points = {"train": xy(scene.train), "unseen": xy(scene.held_out)}
    layers = {"density": shading(density.reshape(LARGE_PIXELS, LARGE_PIXELS)), **points}
    return Frame(scene.x, scene.y, layers, "Samples over the fitted density.")


def known_line_frame(iterate: Iterate, x1: float) -> Frame:
    frame = large_density_frame(iterate)
    line = xy([(x1, frame.y.low), (x1, frame.y.high)])
    return replace(frame, layers={**frame.layers, "line": line}, caption=f"Drag the line. {frame.caption}")


def known_density_frame(iterate: Iterate, x1: float) -> Frame:
    """The density of x2 on that line."""
    across = Scene(iterate.dataset, (0, 1)).x
    frame = conditional_frame(iterate, place=(x1 - across.low) / (across.high - across.low))
    return replace(frame, caption=f"The density of x2, given x1 = {x1:g}.")


def known_map_frame(iterate: Iterate, x1: float) -> Frame:
    """S2 on that line."""
    axis = Scene(iterate.dataset, (0, 1)).y
    along = axis.centres(LARGE_PIXELS)
    z = iterate.model.evaluate(np.column_stack([np.full_like(along, x1), along]))
    caption = "It is steep at a peak, and almost flat across a gap."
    return Frame(axis, Axis("S2", -4, 4), {"curves": {"x": along, "y": z[:, 1]}}, caption)


def stretch_frame(iterate: Iterate) -> Frame:
    """|det grad S| on a log scale, under the points."""
    scene = Scene(iterate.dataset, (0, 1))
    log_det = iterate.model.log_det(scene.lattice(*GRID).reshape(-1, 2)).reshape(GRID)
    layers = {"density": image(0.7 * np.clip(log_det / np.log(FULL_STRETCH), -1, 1))}
    caption = f"Teal is stretched and orange squeezed; the deepest colour is {FULL_STRETCH} times or more."
    return Frame(scene.x, scene.y, layers | {"held out": scene.coloured(scene.held_out)}, caption)


def weights_frame(iterate: Iterate) -> Frame:
    """The singular values of a tensor train in the plane."""
    frame = array_frames(iterate)["Singular values 1"]
    x = Axis("product", 0.5, max(frame.x.high, 8.5), whole=True)
    caption = "How much each product counts in the sum: its singular value."
    return replace(frame, x=x, y=Axis("weight", 0, 1.05), caption=caption)


def handed_frame(iterate: Iterate) -> Frame:
    """The held-out points as they reach the last stage."""
    scene = Scene(iterate.dataset, (0, 1))
    points = scene.coloured(iterate.model.path(scene.held_out)[-2])
    caption = "The standardised points after the transforms."
    if len(iterate.model.stages) == 2:
        caption = "With no transform, these are just the standardised points."
    return Frame(*scene.reference_axes(REACH, "u"), {"held out": points}, caption)
