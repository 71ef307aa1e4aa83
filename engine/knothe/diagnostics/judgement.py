"""The verdict on a fit, in plain words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from knothe.core.arrays import Array, Data
from knothe.core.model import Model
from knothe.diagnostics.coordinates import Coordinate, describe
from knothe.diagnostics.likelihood import Likelihood, LogDensity, score_rows
from knothe.diagnostics.normality import Normality, check_normality
from knothe.diagnostics.rows import Redundancy, checked_rows, unrounded
from knothe.diagnostics.scores import scores_of

Grade = Literal["good", "slight", "poor", "untested"]

LEVEL = 0.05
SURE = 0.005  # below this p-value a finding is not put down to chance
SLIGHT_MISFIT = 0.1  # nats, for any two columns: the KL divergence of a shift by 0.45 deviations
NOTABLE_KL = 0.025  # nats; a known truth that is surely this much better is worth a word
FEWEST_ROWS = 15  # with fewer effective rows, finding nothing says nothing
RUNAWAY_REACH = 10  # times as far out as any held-out row
_SAMPLES = 500


@dataclass(frozen=True)
class Figure:
    label: str
    text: str
    help: str


@dataclass(frozen=True)
class Verdict:
    """All text is plain, and may quote column names."""

    grade: Grade
    headline: str
    sentence: str
    advice: str
    figures: tuple[Figure, ...]
    p_value: float
    misfit: float  # in nats: a rough estimate of the KL divergence that needs no truth
    runs_away: bool
    likelihood: Likelihood
    coordinates: tuple[Coordinate, ...]

    @property
    def passed(self) -> bool:
        """Whether no fault was found. A true model passes about 19 times in 20."""
        return self.grade in ("good", "untested")

    def __str__(self) -> str:
        figures = (f"  {figure.label}: {figure.text}" for figure in self.figures)
        return "\n".join([f"{self.headline}. {self.sentence} {self.advice}", *figures])

    def _repr_pretty_(self, printer: Data, cycle: bool) -> None:
        printer.text(str(self))


def verdict(
    model: Model, held_out: Data, true_logpdf: LogDensity | None = None, samples: Data | None = None
) -> Verdict:
    """Judge `model` on rows that neither training, stopping nor selection saw.

    Keep a chain's rows in their order. `samples` are draws from the model, if some are at hand.
    """
    rows = checked_rows(held_out, model.columns)
    smooth = unrounded(rows, model.bounds)
    redundancy = Redundancy.of(smooth)
    likelihood = score_rows(model, rows, redundancy, true_logpdf)
    z = scores_of(model, smooth)
    normality = check_normality(z, redundancy)
    draws = model.sample(_SAMPLES, random_state=0) if samples is None else np.asarray(samples, dtype=float)
    if draws.ndim != 2 or draws.shape[1] != model.dim or not len(draws):
        raise ValueError(f"samples must have shape (rows, {model.dim}), got {draws.shape}.")
    reach, farthest_column = _reach(rows, draws)
    # More draws than rows reach further by right, the more so under heavy tails.
    runs_away = bool(reach > RUNAWAY_REACH * np.sqrt(max(1, len(draws) / likelihood.effective_rows)))

    grade = _grade(normality, likelihood, model.dim)
    headline, sentence, advice = _words(grade, normality, likelihood, model.columns)
    if runs_away:
        name = model.columns[farthest_column]
        escape = f"Some new samples of {name} land {_rounded(reach)} times as far out as any held-out row."
        sentence = f"{escape} {sentence}" if grade == "poor" else escape
        grade, headline, advice = "poor", "Samples run away", _TAME_THE_TAILS
    return Verdict(
        grade=grade,
        headline=headline,
        sentence=sentence,
        advice=advice,
        figures=_figures(normality, likelihood, reach),
        p_value=normality.p_value,
        misfit=normality.misfit,
        runs_away=runs_away,
        likelihood=likelihood,
        coordinates=describe(z, model.columns, normality.coordinate_p_values),
    )


def _reach(rows: Array, draws: Array) -> tuple[float, int]:
    """How far out the draws go, as a multiple of how far the rows do, and in which column."""
    columns = np.ascontiguousarray(rows[:: len(rows) // 1000 + 1].T)
    middle = np.median(columns, axis=1)
    seen = np.maximum(rows.max(axis=0) - middle, middle - rows.min(axis=0))
    drawn = np.nan_to_num(np.abs(draws - middle), nan=np.inf, posinf=np.inf).max(axis=0)
    with np.errstate(over="ignore"):
        ratios = np.divide(drawn, seen, out=np.zeros_like(seen), where=seen > 0)
    return float(ratios.max()), int(np.argmax(ratios))


def _grade(normality: Normality, likelihood: Likelihood, dim: int) -> Grade:
    if not np.isfinite(likelihood.loss):
        return "poor"
    if likelihood.effective_rows < FEWEST_ROWS and normality.p_value >= SURE:
        return "untested"
    if normality.p_value >= LEVEL:
        return "good"
    # A borderline finding overstates its size: it may have been found because chance made it large.
    size = max(normality.worst_misfit, normality.misfit * min(1, 2 / dim)) if normality.p_value < SURE else 0
    return "slight" if max(size, _least_kl(likelihood) * min(1, 2 / dim)) < SLIGHT_MISFIT else "poor"


def _least_kl(likelihood: Likelihood) -> float:
    return (likelihood.kl or 0) - 2 * (likelihood.kl_standard_error or 0)


_TAME_THE_TAILS = "Tame the tails (MapParams.robust), lower the order, or take a skewed column's log."


def _words(
    grade: Grade, normality: Normality, likelihood: Likelihood, columns: tuple[str, ...]
) -> tuple[str, str, str]:
    evidence = f"{likelihood.rows:,} held-out rows"
    if likelihood.effective_rows < 0.75 * likelihood.rows:
        evidence += f" (worth {likelihood.effective_rows:,.0f} independent ones)"
    if grade == "untested":
        return (
            "Too few rows to tell",
            f"{evidence} are too few to judge the fit.",
            "Bring more samples, or a longer chain.",
        )
    if grade == "good":
        sentence = f"{evidence} show no misfit."
        if _least_kl(likelihood) > NOTABLE_KL:
            gap = f"Yet the true density scores {likelihood.kl:.2f} nats better."
            return "No misfit found", f"{sentence} {gap}", "More rows would show where."
        if likelihood.effective_rows < 200:
            return "No misfit found", sentence, "So few rows would show only a large one."
        return "Good fit", sentence, "There is nothing to change."
    if not np.isfinite(likelihood.loss):
        return "Poor fit", "The model gives some held-out rows no density at all.", _TAME_THE_TAILS

    *others, last = (columns[k] for k in normality.worst_columns)
    richer = "Try a richer model, or a simpler one if it overfits."
    if normality.outliers:
        where, advice = f"a few values of {last} that the model all but rules out", _TAME_THE_TAILS
    elif others:
        where, advice = f"how {', '.join(others)} and {last} vary together", richer
    else:
        where, advice = f"the shape of {last}", richer
    size = f"about {_rounded(max(normality.misfit, likelihood.kl or 0))} nats"
    size += f" over {len(columns)} columns" * (len(columns) > 2)
    if grade == "poor":
        return "Poor fit", f"{evidence} show a clear misfit, {size}, worst in {where}.", advice
    if normality.p_value >= SURE:
        sentence = f"{evidence} hint at a misfit in {where}, but it may be chance."
        return "Perhaps slightly off", sentence, f"More rows would tell. {advice}"
    sentence = f"{evidence} show a small misfit, {size}, worst in {where}."
    return "Slightly off", sentence, f"Close enough for most uses. {advice}"


def _figures(normality: Normality, likelihood: Likelihood, reach: float) -> tuple[Figure, ...]:
    p_value = f"p = {normality.p_value:.2g}" if normality.p_value >= 0.001 else "p < 0.001"
    figures = [
        Figure(
            "Held-out loss",
            _with_error(likelihood.loss, likelihood.standard_error),
            "Mean negative log density of all held-out rows, ± its standard error. Lower is better.",
        ),
        Figure(
            "Gaussianity test",
            p_value,
            "How often a true model leaves its rows this far from Gaussian. Under 0.05 is a misfit.",
        ),
        Figure(
            "Farthest sample",
            f"{_rounded(reach)} × the data",
            "How far out new samples reach, against the farthest held-out row. Near 1 is right.",
        ),
    ]
    if likelihood.kl is not None:
        text = _with_error(likelihood.kl, likelihood.kl_standard_error or 0)
        figures.insert(
            1, Figure("KL from the truth", text, "The loss above the true density's. Zero is perfect.")
        )
    return tuple(figures)


def _with_error(value: float, error: float) -> str:
    if not np.isfinite(value):
        return "infinite"
    return f"{value:.3f} ± {error:.3f}" if abs(value) < 1e4 else f"{value:.2g} ± {error:.1g}"


def _rounded(value: float) -> str:
    return f"{value:,.{int(value < 10)}f}" if 0.95 <= value < 1e6 else f"{value:.2g}"
