"""A target drawn with the mouse: round Gaussians along the strokes.

A drawing is text, so that it fits in an address: two letters for each point of a 64 x 64 board.
"""

import string

import numpy as np

from knothe.data import Target
from knothe.data.blobs import Blobs
from knothe.experiment.limits import MAX_DRAWN_POINTS

LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
PATTERN = rf"\A([A-Za-z0-9_-]{{2}}){{0,{MAX_DRAWN_POINTS}}}\Z"
WAVE = "".join(LETTERS[x] + LETTERS[round(32 + 16 * np.sin((x - 32) / 8))] for x in range(8, 57))


def drawn_target(drawing: str) -> Target:
    if not drawing:
        raise ValueError("Draw a shape on the pad, and the model will be fitted to it.")
    cells = np.reshape([LETTERS.index(letter) for letter in drawing], (-1, 2))
    blobs = Blobs((cells - 31.5) / 10, noise=0.16)
    return Target("Drawing", "Drawn with the mouse.", blobs.draw, blobs.log_density)
