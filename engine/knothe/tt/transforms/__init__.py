"""Changes of variables that go in front of a tensor-train density."""

from knothe.tt.transforms.affine import AffineTransform
from knothe.tt.transforms.base import Parameter, Transform
from knothe.tt.transforms.composed import ComposedTransform
from knothe.tt.transforms.poly import TriangularPolyShear
from knothe.tt.transforms.shear import Rank1Shear
from knothe.tt.transforms.warp import SinhArcsinhWarp

# The names are what `TTParams`, model files and the dashboard use.
TRANSFORMS: dict[str, type[Transform]] = {
    "affine": AffineTransform,
    "shear": Rank1Shear,
    "warp": SinhArcsinhWarp,
    "poly": TriangularPolyShear,
}

__all__ = [
    "TRANSFORMS",
    "AffineTransform",
    "ComposedTransform",
    "Parameter",
    "Rank1Shear",
    "SinhArcsinhWarp",
    "Transform",
    "TriangularPolyShear",
    "transform_named",
]


def transform_named(name: str) -> type[Transform]:
    if not isinstance(name, str) or name not in TRANSFORMS:
        raise ValueError(f"A transform must be one of {list(TRANSFORMS)}, got {name!r}.")
    return TRANSFORMS[name]
