"""The pieces that candidates are made of. Each is fitted to what the pieces before it put out."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from knothe.auto.clustering import best_mixture, refitted
from knothe.auto.mixture import Mixture
from knothe.auto.warp import ColumnWarp
from knothe.core.arrays import Array
from knothe.core.stage import Stage, Standardize
from knothe.core.training import TrainableModel
from knothe.maps import AdaptiveMap, MapParams, OptimizationParams, TriangularMap
from knothe.maps.stage import MonotoneMap
from knothe.tt import TTDensity, TTParams

Stages: TypeAlias = tuple[Stage, ...]

# Held-out likelihood cannot tell a looser optimum from an exact one.
MAP_PARAMS = MapParams.robust(total_order=10, optimization=OptimizationParams(gtol=5e-3, maxiter=20))


def _trained(model: TrainableModel) -> Stages:
    deque(model.steps(), maxlen=0)
    return model.stages


class Link(ABC):
    label: str
    needs_validation = False  # even once its shape has been chosen

    @abstractmethod
    def fit(self, train: Array, validation: Array, seed: int) -> Stages: ...

    def refit(self, chosen: Sequence[Stage], train: Array, validation: Array, seed: int) -> Stages:
        """The same shape as `chosen`, on more rows."""
        return self.fit(train, validation, seed)


@dataclass(frozen=True)
class Warp(Link):
    label = "warp"

    def fit(self, train: Array, validation: Array, seed: int) -> Stages:
        return (ColumnWarp.of(train),)

    def refit(self, chosen: Sequence[Stage], train: Array, validation: Array, seed: int) -> Stages:
        """Unchanged, since the links after it go on from where they were."""
        return tuple(chosen)


@dataclass(frozen=True)
class Linear(Link):
    label = "linear map"

    def fit(self, train: Array, validation: Array, seed: int) -> Stages:
        return _trained(TriangularMap(train, MapParams(1, OptimizationParams(reg_cst=1e-16, gtol=1.0))))


@dataclass(frozen=True)
class Map(Link):
    label = "adaptive map"

    def fit(self, train: Array, validation: Array, seed: int) -> Stages:
        # Past this, a second map or a tensor train gains more for the time.
        most = min(3 + 4 * train.shape[1], 30)
        return _trained(
            AdaptiveMap(train, MAP_PARAMS, validation=validation, max_terms=most, random_state=seed)
        )

    def refit(self, chosen: Sequence[Stage], train: Array, validation: Array, seed: int) -> Stages:
        assert isinstance(chosen[-1], MonotoneMap)
        return _trained(TriangularMap(train, MAP_PARAMS.with_multi_index_sets(chosen[-1].basis.index_sets)))


@dataclass(frozen=True)
class Clusters(Link):
    label = "Gaussian clusters"

    def fit(self, train: Array, validation: Array, seed: int) -> Stages:
        standardize = Standardize.of(train)
        train, validation = (standardize.forward(part)[0] for part in (train, validation))
        return standardize, best_mixture(train, validation, np.random.default_rng(seed))

    def refit(self, chosen: Sequence[Stage], train: Array, validation: Array, seed: int) -> Stages:
        standardize, mixture = chosen
        assert isinstance(mixture, Mixture)
        return standardize, refitted(mixture, standardize.forward(train)[0])


@dataclass(frozen=True)
class Train(Link):
    rank: int
    basis_size: int

    needs_validation = True

    @property
    def label(self) -> str:  # type: ignore[override]
        return f"tensor train (rank {self.rank}, {self.basis_size} bumps)"

    def fit(self, train: Array, validation: Array, seed: int) -> Stages:
        params = TTParams(rank=self.rank, basis_size=self.basis_size)
        return _trained(TTDensity(train, params, validation=validation, random_state=seed))
