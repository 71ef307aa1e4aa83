"""Functions from an iterate to what a plot shows. None of them asks which family it holds."""

from knothe.experiment.frames.density import density_frame
from knothe.experiment.frames.frame import Axis, Frame, Request
from knothe.experiment.frames.quality import judge, loss_frame, qq_frame
from knothe.experiment.frames.transport import displacement_frame, reference_frame

__all__ = [
    "Axis",
    "Frame",
    "Request",
    "density_frame",
    "displacement_frame",
    "judge",
    "loss_frame",
    "qq_frame",
    "reference_frame",
]
