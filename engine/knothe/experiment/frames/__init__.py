"""Functions from an iterate to what a plot shows. None of them asks which family it holds."""

from knothe.experiment.frames.conditional import conditional_frame, line_frame
from knothe.experiment.frames.density import density_frame
from knothe.experiment.frames.frame import Axis, Frame, Request
from knothe.experiment.frames.inside import array_frames, component_frame, slope_frame
from knothe.experiment.frames.pairs import coordinates, pairs_frame
from knothe.experiment.frames.quality import judge, loss_frame, qq_frame
from knothe.experiment.frames.transport import displacement_frame, reference_frame

__all__ = [
    "Axis",
    "Frame",
    "Request",
    "array_frames",
    "component_frame",
    "conditional_frame",
    "coordinates",
    "density_frame",
    "displacement_frame",
    "judge",
    "line_frame",
    "loss_frame",
    "pairs_frame",
    "qq_frame",
    "reference_frame",
    "slope_frame",
]
