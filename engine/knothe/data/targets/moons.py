"""Two interleaved half circles, plus Gaussian noise."""

import numpy as np

from knothe.data.blobs import Blobs
from knothe.data.target import Target

_angle = np.linspace(0, np.pi, 32)
_upper = np.column_stack([2 * np.cos(_angle) - 1, 2 * np.sin(_angle) - 0.5])
_blobs = Blobs(np.vstack([_upper, -_upper]), noise=0.2)

MOONS = Target("Two moons", "Two crescents that hook into each other.", _blobs.draw, _blobs.log_density)
