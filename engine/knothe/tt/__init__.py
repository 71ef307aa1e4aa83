"""Squared tensor-train densities. Only the layer and the network built on it load torch."""

from typing import TYPE_CHECKING, Any

from knothe.tt.basis import GaussianBasis
from knothe.tt.density import TTDensity
from knothe.tt.params import TTParams
from knothe.tt.transforms import (
    TRANSFORMS,
    AffineTransform,
    ComposedTransform,
    Rank1Shear,
    SinhArcsinhWarp,
    Transform,
    TriangularPolyShear,
)

if TYPE_CHECKING:
    from knothe.tt.layer import TTDensityLayer

__all__ = [
    "TRANSFORMS",
    "AffineTransform",
    "ComposedTransform",
    "GaussianBasis",
    "Rank1Shear",
    "SinhArcsinhWarp",
    "TTDensity",
    "TTDensityLayer",
    "TTParams",
    "Transform",
    "TriangularPolyShear",
]


def __getattr__(name: str) -> Any:
    if name != "TTDensityLayer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from knothe.tt.layer import TTDensityLayer

    return TTDensityLayer
