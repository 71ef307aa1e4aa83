"""The dashboard as a notebook widget."""

from typing import Any

from knothe.core.arrays import Data
from knothe.core.model import Model
from knothe.experiment import Experiment
from knothe.experiment.sources import as_table
from knothe_app.pages.fit import FitPage


def explore(
    data_or_model: Data | Model | None = None, held_out: Data | None = None, **settings: Any
) -> FitPage:
    """The Fit page as a widget. Its `experiment` holds the settings and the fitted `model`, both ways.

    Give it samples (an array, a DataFrame, a file's path), or a fitted model and, to have that judged,
    `held_out` rows. `settings` are those of `Experiment`, such as `family="tt"` and `rank=4`.
    """
    experiment = Experiment(**settings)
    if isinstance(data_or_model, Model):
        experiment.show(data_or_model, held_out)
    elif held_out is not None:
        raise ValueError("held_out goes with a fitted model. Samples are split for you.")
    elif data_or_model is not None:
        experiment.use(as_table(data_or_model, decimal=experiment.decimal), **settings)
    return FitPage(experiment)
