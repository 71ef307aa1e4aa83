"""What the workbench shows: how its chain moves the plane, and the density before and after."""

import numpy as np

from knothe.core.arrays import Array
from knothe.experiment.frames.density import bright
from knothe.experiment.frames.frame import Axis, Frame, Layer, arrows, image, lines
from knothe.tt.workbench import Workbench

Window = tuple[float, float, float]  # the centre of a square, and half its side

PIXELS, ARROWS = 128, 13
GRID_LINES, LINE_POINTS = 6, 60
MOSTLY_IN_VIEW = 0.85
QUADRATURE_ERROR = 0.02


def lattice(x: Axis, y: Axis, count: int = PIXELS) -> Array:
    """The centres of count x count cells, lowest row first."""
    return np.stack(np.meshgrid(x.centres(count), y.centres(count)), axis=-1).reshape(-1, 2)


def _axes(window: Window) -> tuple[Axis, Axis]:
    x, y, half = window
    return Axis("x1", x - half, x + half), Axis("x2", y - half, y + half)


def _unit_grid() -> Array:
    """Lines across the square that the knots span, shape (lines, points, 2)."""
    level = np.stack(np.meshgrid(np.linspace(0, 1, LINE_POINTS), np.linspace(0, 1, GRID_LINES)), axis=-1)
    return np.concatenate([level, level[..., ::-1]])


def _shaded(density: Array, least_peak: float = 0.0) -> Layer:
    """In proportion to the density: a root would flatten the gentle lumps of random cores."""
    return image(density / max(bright(density), least_peak))


def field_frame(workbench: Workbench, window: Window) -> Frame:
    """Arrows along T(x) - x. Their lengths keep their order, and level off before they would cross."""
    (x, y), half = _axes(window), window[2]
    tails, spacing = lattice(x, y, ARROWS), 2 * half / ARROWS
    moves = workbench.transform(tails) - tails
    lengths = np.hypot(*moves.T)
    shafts = moves * (1.1 * spacing / (lengths + 0.4 * half))[:, None]
    caption = f"T(x) − x: how each point moves. Arrows are shortened; the longest is {lengths.max():.3g}."
    if not lengths.any():
        caption = "The chain is the identity, so no point moves. Drag a slider, or add a transform."
    return Frame(x, y, {"arrows": arrows(tails - shafts / 2, tails + shafts / 2, 0.33 * spacing)}, caption)


def pullback_frame(workbench: Workbench, window: Window) -> Frame:
    """p(x), under the reference's grid carried back through the chain."""
    (x, y), area, grid = _axes(window), 4 * window[2] ** 2, _unit_grid()
    density = workbench.pdf(lattice(x, y)).reshape(PIXELS, PIXELS)
    bent = workbench.inverse(grid.reshape(-1, 2)).reshape(grid.shape)
    layers = {
        # A far tail must not look like the bulk when that has left the window.
        "density": _shaded(density, 1 / area),
        "grid": lines(np.clip(bent, -1e6, 1e6)),
    }
    caption = "p(x) = q(T(x)) |det ∇T(x)|. The grid is the reference's, bent by the chain."
    if density.mean() * area < MOSTLY_IN_VIEW:
        caption = "Some of the density has left the picture. Press “Find the density”."
    return Frame(x, y, layers, caption)


def base_frame(workbench: Workbench) -> Frame:
    """The tensor train's own density q(z), with no transform."""
    margin = max(0.3, 2.5 / (min(workbench.basis_sizes) - 1))
    x, y = Axis.around("z1", 0, 1, margin), Axis.around("z2", 0, 1, margin)
    density = workbench.reference_pdf(lattice(x, y)).reshape(PIXELS, PIXELS)
    caption = "q(z): a tensor train with random cores. The chain never changes it."
    return Frame(x, y, {"density": _shaded(density), "grid": lines(_unit_grid())}, caption)


def integral_line(workbench: Workbench) -> str:
    """The measured integral of p, in words."""
    integral = workbench.integral()
    if abs(integral - 1) > QUADRATURE_ERROR:
        return f"Integral of p: too thin a thread to measure (got {integral:.3g})"
    return f"Integral of p, measured: {integral:.3f}"
