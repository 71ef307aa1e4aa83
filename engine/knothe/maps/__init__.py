"""Monotone triangular transport maps, in NumPy."""

from knothe.maps.adaptive import AdaptiveMap
from knothe.maps.bounded import BoundedModel
from knothe.maps.hierarchical import HierarchicalMapParams, HierarchicalTriangularMap
from knothe.maps.params import OPTIMIZERS, BasisSpec, MapParams, OptimizationParams, QuadratureRule
from knothe.maps.triangular import TriangularMap

__all__ = [
    "OPTIMIZERS",
    "AdaptiveMap",
    "BasisSpec",
    "BoundedModel",
    "HierarchicalMapParams",
    "HierarchicalTriangularMap",
    "MapParams",
    "OptimizationParams",
    "QuadratureRule",
    "TriangularMap",
]
