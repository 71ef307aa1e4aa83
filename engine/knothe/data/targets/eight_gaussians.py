"""Eight equal Gaussians on a circle."""

import numpy as np

from knothe.data.blobs import Blobs
from knothe.data.target import Target

_angle = np.arange(8) * np.pi / 4
_blobs = Blobs(2 * np.column_stack([np.cos(_angle), np.sin(_angle)]), noise=0.25)

EIGHT_GAUSSIANS = Target(
    "Eight Gaussians", "Eight separate modes on a circle.", _blobs.draw, _blobs.log_density
)
