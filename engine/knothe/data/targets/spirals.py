"""Two arms of an Archimedean spiral, each of one and a quarter turns, plus Gaussian noise."""

import numpy as np

from knothe.data.blobs import Blobs
from knothe.data.target import Target

_angle = 2.5 * np.pi * np.sqrt((np.arange(80) + 0.5) / 80)  # the root spaces the blobs evenly along an arm
_arm = 0.4 * _angle[:, None] * np.column_stack([np.cos(_angle), np.sin(_angle)])
_blobs = Blobs(np.vstack([_arm, -_arm]), noise=0.18)

SPIRALS = Target("Two spirals", "Two thin arms wound around each other.", _blobs.draw, _blobs.log_density)
