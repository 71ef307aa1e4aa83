"""Settings, background fits and frames of plain arrays: the dashboard without its pictures."""

from knothe.experiment.cursor import Cursor
from knothe.experiment.drawing import drawn_target
from knothe.experiment.experiment import Experiment
from knothe.experiment.families import FAMILIES, Family
from knothe.experiment.frames import Axis, Frame, Request
from knothe.experiment.run import Iterate, Plan, Run, fitting
from knothe.experiment.worker import Failure, Heavy, Worker

__all__ = [
    "FAMILIES",
    "Axis",
    "Cursor",
    "Experiment",
    "Failure",
    "Family",
    "Frame",
    "Heavy",
    "Iterate",
    "Plan",
    "Request",
    "Run",
    "Worker",
    "drawn_target",
    "fitting",
]
