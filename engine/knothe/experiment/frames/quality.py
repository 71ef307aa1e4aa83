"""How good the fit is: the loss curve, the QQ plot and the verdict."""

import numpy as np

from knothe.core.arrays import Array
from knothe.diagnostics import Verdict, normal_scores, qq_data, verdict
from knothe.experiment.frames.frame import Axis, Frame, xy
from knothe.experiment.frames.scene import Pair
from knothe.experiment.run import CURVE_ROWS, Iterate, Run
from knothe.experiment.sources import spread

VERDICT_ROWS = 20_000


def loss_frame(run: Run, position: int = -1) -> Frame:
    """The whole run, with a mark on the iterate at `position`."""
    steps, train, held_out = np.array([(i.number, i.loss, i.held_out_loss) for i in run.iterates]).T
    entropy, shown = run.dataset.entropy, run.iterates[position]
    losses = np.array([*train, *held_out, *([] if entropy is None else [entropy])])
    low, top = losses[np.isfinite(losses)].min(), train[np.isfinite(train)].max()
    # A held-out loss that blows up leaves the plot, and the caption gives it.
    high = losses[losses <= top + max(top - low, 1.0)].max()
    # While a fit streams, the axis grows in doublings.
    last = max(steps[-1], 1) if run.finished else 2 ** np.ceil(np.log2(max(steps[-1], 16)))
    y = Axis.around("loss, −log p", low, high, 0.08)
    held_out = np.minimum(held_out, y.high + 10 * (y.high - y.low))
    layers = {"train": {"x": steps, "y": train}, "mark": xy([(shown.number, train[position])])}
    note = f": {shown.note}" if shown.note else ""
    total = f"{run.last.number}" if run.finished else f"{run.last.number} so far"
    caption = f"Step {shown.number} of {total}{note}. Train {shown.loss:.3f}"
    if run.dataset.unseen:
        layers |= {
            "held out": {"x": steps, "y": held_out},
            "held-out mark": xy([(shown.number, held_out[position])]),
        }
        caption += (
            f", held out {shown.held_out_loss:.3f}"
            if shown.held_out_loss < 1e4
            else ", held out off the scale"
        )
    if entropy is not None:
        layers["entropy"] = xy([(-last, entropy), (2 * last, entropy)])
    if run.plan is None:
        return Frame(
            Axis("step", -1, 1), y, {}, "This model was fitted elsewhere, so it has no steps to show."
        )
    caption += "; lower is better."
    return Frame(Axis.around("step", 0, last, 0.04), y, layers, caption)


def held_out_scores(iterate: Iterate) -> Array:
    """The held-out rows in reference space: standard normal if the model is right."""
    return normal_scores(iterate.model, spread(iterate.dataset.held_out, CURVE_ROWS))


def qq_frame(iterate: Iterate, pair: Pair = (0, 1)) -> Frame:
    """Quantiles of two coordinates of S(x) against a Gaussian's."""
    qq = qq_data(held_out_scores(iterate), max_points=100)
    layers = {"band": {"x": qq.expected, "y": qq.lower, "top": qq.upper}, "diagonal": xy([(-5, -5), (5, 5)])}
    columns = dict(zip(("first", "second"), pair[: iterate.model.dim], strict=False))
    labels = {name: f"z{k + 1}" for name, k in columns.items()}
    for name, k in columns.items():
        layers[name] = {"x": qq.expected, "y": qq.observed[:, k]}
    caption = "Each coordinate of z against a Gaussian. A good fit stays inside the band."
    return Frame(
        Axis("Gaussian quantile", -3.5, 3.5), Axis("quantile of z", -4.5, 4.5), layers, caption, labels
    )


def judge(run: Run) -> Verdict | None:
    """The verdict on a finished run. None where no row is known to be unseen."""
    dataset = run.dataset
    if not dataset.unseen:
        return None
    return verdict(run.last.model, spread(dataset.held_out, VERDICT_ROWS), dataset.true_logpdf)
