"""Training as a series of immutable snapshots."""

import copy
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from tqdm import tqdm

from knothe.core.arrays import Array
from knothe.core.model import Model
from knothe.core.stage import Stage

# The default lock is a process-shared semaphore, which a bar drawn by one process does not need.
tqdm.set_lock(threading.RLock())


class ConvergenceWarning(UserWarning):
    """Training ended before it reached an optimum."""


@dataclass(frozen=True)
class Step:
    """One real iterate. Losses are mean negative log densities in the data's own units."""

    model: Model
    loss: float
    validation_loss: float | None = None  # where the trainer itself stops on held-out rows
    note: str = ""  # what this step did, in a few words
    problem: str = ""  # on the last step: why the fit did not converge


class TrainableModel(Model, ABC):
    """A model that holds its samples and can fit itself to them."""

    _train_data: Array | None = None

    @property
    def train_data(self) -> Array:
        if self._train_data is None:
            raise ValueError("A model file holds no training data. Build a new model to train again.")
        return self._train_data

    @abstractmethod
    def steps(self) -> Iterator[Step]:
        """Train, yielding the start and then each iterate. The last is the fitted model.

        To cancel, stop iterating: the model stays at the latest step.
        """

    def train(self, *, progress: bool = True) -> Self:
        """Train to the end. A fit that takes over two seconds shows a progress bar."""
        return self._run(self.steps(), progress)

    def _run(self, steps: Iterator[Step], progress: bool) -> Self:
        problem = ""
        with tqdm(steps, "Training", unit=" steps", delay=2, leave=False, disable=not progress) as bar:
            for step in bar:
                bar.set_postfix_str(f"loss {step.loss:.4f}", refresh=False)
                problem = step.problem
        if problem:
            warnings.warn(problem, ConvergenceWarning, stacklevel=3)
        return self

    def _advance(self, stages: Sequence[Stage]) -> Self:
        """Move on to `stages`, and return a snapshot that later training leaves alone."""
        self.stages = tuple(stages)
        return copy.copy(self)
