"""Learn a probability density from samples, with triangular maps and tensor trains."""

from knothe import diagnostics
from knothe.auto import fit
from knothe.core.compose import compose
from knothe.core.model import Model
from knothe.core.reference import Reference
from knothe.core.training import ConvergenceWarning
from knothe.data import read_samples
from knothe.loading import load
from knothe.maps import (
    AdaptiveMap,
    BasisSpec,
    BoundedModel,
    HierarchicalMapParams,
    HierarchicalTriangularMap,
    MapParams,
    OptimizationParams,
    QuadratureRule,
    TriangularMap,
)

__all__ = [
    "AdaptiveMap",
    "BasisSpec",
    "BoundedModel",
    "ConvergenceWarning",
    "HierarchicalMapParams",
    "HierarchicalTriangularMap",
    "MapParams",
    "Model",
    "OptimizationParams",
    "QuadratureRule",
    "Reference",
    "TriangularMap",
    "compose",
    "diagnostics",
    "fit",
    "load",
    "read_samples",
]
