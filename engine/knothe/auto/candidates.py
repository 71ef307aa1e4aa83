"""One candidate model, and the self-contained job that fits it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from knothe.auto.links import Link, Stages
from knothe.auto.tails import guard_after
from knothe.core.arrays import Array
from knothe.core.autocorrelation import mean_inflation
from knothe.core.parallel import serial_blas
from knothe.core.stage import row_sums

OPTIMISM = 2.0  # nats over all validation rows


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows as some stages leave them, with the log-determinant gathered on the way."""

    values: Array
    log_det: Array | float = 0.0

    def through(self, stages: Stages) -> "Rows":
        values, log_det = self.values, self.log_det
        for stage in stages:
            values, log_slopes = stage.forward(values)
            log_det = log_det + row_sums(log_slopes)
        return Rows(values, log_det)

    def losses(self, stages: Stages) -> Array:
        """Of the model that `stages`, which the rows have been through, make up."""
        return -guard_after(stages).normal_pullback(self.values) - self.log_det


@dataclass(frozen=True, eq=False)
class Candidate:
    links: tuple[Link, ...] = ()
    parts: tuple[Stages, ...] = ()  # the stages of each link
    losses: Array = field(default_factory=lambda: np.empty(0))  # of each validation row

    @property
    def stages(self) -> Stages:
        return sum(self.parts, ())

    @property
    def label(self) -> str:
        return " → ".join(link.label for link in self.links)

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    @property
    def score(self) -> float:
        """The loss, less flattering to links that picked their best step on these same rows."""
        return self.loss + OPTIMISM * sum(link.needs_validation for link in self.links) / len(self.losses)

    @property
    def n_parameters(self) -> int:
        return sum(stage.n_parameters for stage in self.stages)

    def error_against(self, other: "Candidate") -> float:
        """The standard error of the difference in loss, on the same rows."""
        gaps = self.losses - other.losses
        return float(np.sqrt(gaps.var() * mean_inflation(gaps) / len(gaps))) if np.ptp(gaps) else 0.0


def extend(parent: Candidate, links: Sequence[Link], train: Rows, validation: Rows, seed: int) -> Candidate:
    """`parent` followed by `links`. The rows have been through the parent already."""
    parts: list[Stages] = []
    with serial_blas():
        for link in links:
            train = train.through(parts[-1]) if parts else train
            parts.append(link.fit(train.values, validation.values, seed))
            validation = validation.through(parts[-1])
    return Candidate(
        (*parent.links, *links), (*parent.parts, *parts), validation.losses(sum(parts, parent.stages))
    )


def refit(chosen: Candidate, train: Rows, validation: Rows, seed: int) -> Stages:
    stages: Stages = ()
    for link, part in zip(chosen.links, chosen.parts, strict=True):
        fitted = link.refit(part, train.values, validation.values, seed)
        stages, train, validation = stages + fitted, train.through(fitted), validation.through(fitted)
    return stages
