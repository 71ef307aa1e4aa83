"""The built-in targets. A new one is a file in this folder and an entry in this table."""

from knothe.data.target import Target
from knothe.data.targets import (
    chain,
    checkerboard,
    eight_gaussians,
    funnel,
    heavy_tails,
    moons,
    penguins,
    ring,
    spirals,
)

TARGETS: dict[str, Target] = {
    "banana": chain.BANANA,
    "funnel": funnel.FUNNEL,
    "ring": ring.RING,
    "moons": moons.MOONS,
    "spirals": spirals.SPIRALS,
    "eight_gaussians": eight_gaussians.EIGHT_GAUSSIANS,
    "checkerboard": checkerboard.CHECKERBOARD,
    "heavy_tails": heavy_tails.HEAVY_TAILS,
    "chain": chain.CHAIN,
    "penguins": penguins.PENGUINS,
}
