"""The lessons. A new one is an entry in `LESSONS`, and a test of what it says one will see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Lesson:
    tab: str
    title: str
    paragraphs: tuple[str, ...]
    preset: Mapping[str, Any]  # settings of an `Experiment`; the others keep their defaults
    task: str
    controls: tuple[str, ...]  # more settings, or "morph" and "x1"
    outcome: str
    pictures: tuple[str, ...]  # of three, the first is drawn large
    formula: str = ""


LESSONS = {
    "variables": Lesson(
        "Change of variables",
        "A density from a change of variables",
        (
            "We have samples and want their density p. The trick is to learn a map S that moves them until "
            "they look like a round Gaussian, whose density N we know.",
            "Moving points keeps probability but changes areas. So the density is the Gaussian's, times the "
            "stretch: how much S enlarges a small patch at x.",
        ),
        preset={"target": "funnel", "order": 3},
        task="Drag Morph from 0 to 1, and watch the grid cells.",
        controls=("morph",),
        outcome="The funnel becomes a round cloud. Cells in its crowded neck are stretched, and cells in its "
        "wide mouth are squeezed.",
        pictures=("grid", "small density", "stretch"),
        formula="p(x) = N(S(x)) × |det ∇S(x)|",
    ),
    "triangular": Lesson(
        "Triangular maps",
        "Why triangular, and why monotone",
        (
            "Triangular means that S1 reads only x1, while S2 reads x1 and x2. The stretch is then just the "
            "product of two slopes.",
            "Monotone means that each part always rises along its own coordinate. No two points land in the "
            "same place, so S can be undone: a Gaussian draw, sent backwards, is a new sample.",
        ),
        preset={"target": "moons", "order": 5},
        task="Drag Morph to 1. Then try any Order, from 1 to 10.",
        controls=("morph", "order"),
        outcome="Upright grid lines stay straight and upright, since S1 ignores x2. The curves of S2 bend, "
        "but never turn down: their slope stays above zero.",
        pictures=("grid", "component", "slope"),
        formula="S(x) = (S1(x1), S2(x1, x2))",
    ),
    "overfitting": Lesson(
        "Overfitting",
        "Order, overfitting and tails",
        (
            "A map is built from polynomials, and its order is their highest degree. A higher order bends "
            "more, so it can also chase the accidents of these 100 training rows.",
            "To catch that, we score rows that were held out of training. The loss is the mean of −log p: "
            "lower is better.",
        ),
        preset={"target": "banana", "n_samples": 100, "seed": 3, "order": 2, "robust": False},
        task="Raise Order from 2 to 8. Then tick Tame the tails.",
        controls=("order", "robust"),
        outcome="Training loss falls while held-out loss explodes: beyond the data the polynomials run wild. "
        "Taming straightens them there, and held-out loss is back near 3, though still above order 2's.",
        pictures=("large density", "loss", "verdict"),
    ),
    "diagnostics": Lesson(
        "Diagnostics",
        "Reading the diagnostics",
        (
            "With real data nobody knows the true density. But if the map is right, it turns held-out rows "
            "into a Gaussian cloud, and that we can check.",
            "The Gaussianity plot sorts each coordinate and sets it against a true Gaussian's values. Chance "
            "alone stays inside the grey band. The verdict also tests the coordinates together.",
        ),
        preset={"target": "heavy_tails", "order": 1},
        task="Order 1 is a plain Gaussian fit. Find its fault, then raise Order to 4.",
        controls=("order",),
        outcome="At order 1 the curves are too flat in the middle and shoot out of the band at the ends: the "
        "mark of heavy tails. At order 4 they follow the diagonal, and the fit is no longer poor.",
        pictures=("reference", "qq", "density", "verdict"),
    ),
    "conditioning": Lesson(
        "Conditioning",
        "Conditioning: what if x1 is known?",
        (
            "Once x1 is known, only one upright line of the picture matters. The density along it, scaled to "
            "an area of 1, is the conditional density of x2.",
            "A triangular map gives it with no new fit. Hold x1 fixed, and S2 alone is a map from x2 to a "
            "Gaussian. This is how such maps make predictions, with their uncertainty.",
        ),
        preset={"target": "ring", "order": 5},
        task="Drag the line from the middle of the ring out to its rim.",
        controls=("x1",),
        outcome="In the middle there are two peaks. Their average lies in the hole, so one number would be a "
        "poor prediction. At the rim, near x1 = 2, they merge into one.",
        pictures=("line", "conditional", "map on the line"),
    ),
    "rank": Lesson(
        "TT rank",
        "The rank of a tensor train",
        (
            "A tensor train (TT) builds a density from products: a curve in x1 times a curve in x2. It adds "
            "up several such products and squares the sum. The rank is how many it adds.",
            "One product can only describe coordinates that are independent. Each further one can describe "
            "more of how they go together, and costs more parameters.",
        ),
        preset={"target": "eight_gaussians", "seed": 2, "family": "tt", "rank": 1},
        task="Raise Rank from 1 to 3, a step at a time. Then go on to 8.",
        controls=("rank",),
        outcome="Rank 1 can only draw rows and columns of blobs, with a ghost in the empty centre. Rank 3 "
        "draws the circle. More gains nothing: the extra products get almost no weight.",
        pictures=("large density", "weights", "verdict"),
        formula="p(x) ∝ (f1(x1) g1(x2) + f2(x1) g2(x2) + …)²",
    ),
    "transforms": Lesson(
        "Transforms",
        "Transforms in place of rank",
        (
            "A tensor train needs rank to follow a bend. A transform can take the bend out first, with a "
            "handful of parameters that are learnt along with the rest.",
            "A shear slides points along one direction, by an amount that depends on where they are along "
            "the other. If that leaves the coordinates independent, rank 1 is enough.",
        ),
        preset={"target": "banana", "family": "tt", "rank": 1},
        task="Note the held-out loss at Rank 8. Go back to 1, and add a Rank-1 shear.",
        controls=("rank", "transforms"),
        outcome="Rank 1 alone cannot bend. With the shear, the tensor train sees a straight blob, and fits "
        "as well as rank 8 with under a fifth of the parameters.",
        pictures=("large density", "handed", "verdict"),
    ),
}
