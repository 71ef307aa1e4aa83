"""Which candidates to try: a round of fresh ones, then rounds that extend the leaders while that pays."""

from collections.abc import Iterator, Sequence

import numpy as np
from joblib import Parallel, delayed

from knothe.auto.candidates import Candidate, Rows, extend
from knothe.auto.links import Clusters, Linear, Link, Map, Train, Warp
from knothe.auto.warp import ColumnWarp
from knothe.core.arrays import Array

MAX_ROUNDS = 8
TRAIN_COLUMNS = 5  # past this, a tensor train needs more rows than a map to say the same
CLUSTER_COLUMNS = 30
LEAST_GAIN = 0.002  # nats, for another round
CLOSE_CORRELATION = 1e-2  # the share of a column's variance below which a ridge would hold a map back


def search(train: Array, validation: Array, seed: int) -> Iterator[Candidate]:
    """Every candidate, as it is fitted. The jobs of a round are independent, and joblib runs them."""
    rows = Rows(train), Rows(validation)
    plans = [(Candidate(), links) for links in _openings(train)]
    tried: list[Candidate] = []
    for _ in range(MAX_ROUNDS):
        images = {parent: [part.through(parent.stages) for part in rows] for parent in dict(plans)}
        jobs = [delayed(extend)(parent, links, *images[parent], seed) for parent, links in plans]
        gained = []
        for (parent, _), candidate in zip(plans, Parallel(return_as="generator")(jobs), strict=True):
            tried.append(candidate)
            yield candidate
            if not parent.links or parent.score - candidate.score > max(
                LEAST_GAIN, candidate.error_against(parent)
            ):
                gained.append(candidate)
        plans = _sequels(gained, tried, *train.shape)
        if not plans:
            return


def choose(candidates: Sequence[Candidate]) -> Candidate:
    """The smallest model that the best does not beat by more than half a standard error."""
    best = min(candidates, key=lambda candidate: candidate.score)
    close = [one for one in candidates if one.score - best.score <= 0.5 * one.error_against(best)]
    return min(close, key=lambda candidate: (candidate.n_parameters, candidate.loss))


def _openings(train: Array) -> list[tuple[Link, ...]]:
    count, dim = train.shape
    fronts: list[tuple[Link, ...]] = [(), (Warp(),)] if ColumnWarp.of(train).n_parameters else [()]
    openings: list[tuple[Link, ...]] = [(*front, Map()) for front in fronts]
    if 1 < dim <= 200:
        unexplained = np.linalg.cholesky(np.corrcoef(train.T) + 1e-14 * np.eye(dim)).diagonal() ** 2
        if unexplained.min() < CLOSE_CORRELATION:
            openings.append((Linear(), Map()))
        openings.append((*fronts[-1], Linear()))
    if 1 < dim <= CLUSTER_COLUMNS:
        openings += [(*front, Clusters()) for front in fronts]
    if dim <= TRAIN_COLUMNS:
        openings += [(link,) for link in _trains(count, dim)]
    return openings


def _sequels(
    gained: list[Candidate], tried: list[Candidate], count: int, dim: int
) -> list[tuple[Candidate, tuple[Link, ...]]]:
    if not gained:
        return []
    leader = min(gained, key=lambda candidate: candidate.loss)
    plans: list[tuple[Candidate, tuple[Link, ...]]] = []
    if leader.loss <= min(candidate.loss for candidate in tried) + 0.05 * dim:
        plans.append((leader, (Map(),)))
    maps = [one for one in gained if not any(isinstance(link, Train) for link in one.links)]
    if maps and dim <= TRAIN_COLUMNS:
        parent = min(maps, key=lambda candidate: candidate.loss)
        if parent.loss <= leader.loss + 0.1 * dim:
            plans.append((parent, (_trains(count, dim)[0],)))
    return plans


def _trains(count: int, dim: int) -> list[Train]:
    """A coarse, a middling and a fine one, for about as much detail as the rows can show."""
    middle = 4.5 * count ** (1 / (dim + 3))
    sizes = [round(middle * factor) for factor in (0.6, 1.0, 1.5)][: 3 if dim <= 3 else 2]
    return [Train(max(2, min(size // 2, 24 if dim == 2 else 8)), size) for size in sizes]
