"""How well does a model describe rows that it has not seen?"""

from knothe.diagnostics.coordinates import QQ, Coordinate, coordinate_figures, qq_data
from knothe.diagnostics.judgement import Figure, Verdict, verdict
from knothe.diagnostics.likelihood import Likelihood, held_out_likelihood
from knothe.diagnostics.measures import (
    first_moment_error,
    forstner_distance,
    gaussian_diagnostics,
    map_gaussian_diagnostics,
    second_moment_error,
    squared_mmd_gaussian_kernel,
)
from knothe.diagnostics.scores import normal_scores

__all__ = [
    "QQ",
    "Coordinate",
    "Figure",
    "Likelihood",
    "Verdict",
    "coordinate_figures",
    "first_moment_error",
    "forstner_distance",
    "gaussian_diagnostics",
    "held_out_likelihood",
    "map_gaussian_diagnostics",
    "normal_scores",
    "qq_data",
    "second_moment_error",
    "squared_mmd_gaussian_kernel",
    "verdict",
]
