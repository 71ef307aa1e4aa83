"""Every trainer and every query on a small and a ten times larger input, with peak memory.

The data are a four-column mixture that no other benchmark or test uses.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

import knothe
from benchmarks.measure import Job, header, in_fresh_process, milliseconds, row
from knothe import MapParams, Model, OptimizationParams, Reference, TriangularMap
from knothe.core.arrays import Array
from knothe.data import TARGETS
from knothe.tt import TTDensity, TTParams

ROWS = 3_000
POINTS = 20_000


def mixture(count: int, seed: int = 0) -> Array:
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.standard_normal((4, count))
    side = rng.choice([-1.5, 1.0], count)
    return np.column_stack([0.7 * a + side, np.sin(a) + 0.6 * b, c * np.exp(0.3 * b), d + side * c])


def robust(rows: Array, optimizer: str = "Newton", reference: Reference | None = None) -> TriangularMap:
    return TriangularMap(
        rows, MapParams.robust(3, optimization=OptimizationParams(optimizer)), reference=reference
    )


def train(name: str, rows: Array) -> Model:
    fidelities = knothe.HierarchicalMapParams([MapParams.robust(1), MapParams.robust(3)])
    builders: dict[str, Callable[[], Model]] = {
        "published map": lambda: TriangularMap(rows, MapParams(3)).train(progress=False),
        "robust map": lambda: robust(rows).train(progress=False),
        "robust map, BFGS": lambda: robust(rows, "BFGS").train(progress=False),
        "robust map, L-BFGS-B": lambda: robust(rows, "L-BFGS-B").train(progress=False),
        "all at once, t reference": lambda: robust(
            rows, reference=Reference.from_scipy(stats.multivariate_t(np.zeros(4), df=10))
        ).train(progress=False),
        "adaptive map": lambda: knothe.AdaptiveMap(rows).train(progress=False),
        "tensor train": lambda: TTDensity(rows).train(progress=False),
        "tensor train, warp and poly": lambda: TTDensity(rows, TTParams(transforms=("warp", "poly"))).train(
            progress=False
        ),
        "fit": lambda: knothe.fit(rows, progress=False),
    }
    if name in builders:
        return builders[name]()
    return knothe.HierarchicalTriangularMap([rows[::20], rows], fidelities).train(name, progress=False)


TRAINERS = (
    "published map", "robust map", "robust map, BFGS", "robust map, L-BFGS-B", "all at once, t reference",
    "adaptive map", "fixed_reference", "changing_reference", "tensor train", "tensor train, warp and poly",
    "fit",
)  # fmt: skip


def queries(model: Model, count: int) -> dict[str, Job]:
    x = mixture(count, 1)
    return {
        "evaluate": partial(model.evaluate, x),
        "log density": partial(model.pullback_logpdf, x),
        "sample": partial(model.sample, count, 0),
        "conditional sample": partial(model.conditional_sample, count, [0], [0.5], 0),
        "conditional log density": partial(model.conditional_pullback_logpdf, x, [0]),
    }


def compare(label: str, small: Job, large: Job) -> None:
    (short, _), (long, megabytes) = in_fresh_process(small), in_fresh_process(large)
    row(label, short, long, f"{long / short:.1f}x", round(megabytes))


def main() -> None:
    names = "ms", "ms, ten times the rows", "growth", "peak MB"
    header(f"Training on {ROWS:,} rows of 4 columns", "Trainer", *names)
    for name in TRAINERS:
        compare(name, *(partial(train, name, mixture(count)) for count in (ROWS, 10 * ROWS)))
    rows = TARGETS["chain"].sample(1_000_000, 0, 10)
    compare(
        "order 2, d = 10, 100,000 rows", *(partial(fit_order_two, part) for part in (rows[:100_000], rows))
    )
    compare(
        "adaptive map, d = 50, 5,000 rows",
        *(partial(train, "adaptive map", TARGETS["chain"].sample(count, 0, 50)) for count in (5_000, 50_000)),
    )
    header(f"Queries at {POINTS:,} points", "Query", *names)
    for name in ("robust map", "tensor train", "fit"):
        model = train(name, mixture(ROWS))
        small, large = queries(model, POINTS), queries(model, 10 * POINTS)
        for query in small:
            compare(f"{name}: {query}", small[query], large[query])
    header("Starting Python and importing", "Statement", "ms")
    for statement in (
        "pass",
        "import knothe",
        "from knothe.tt import TTDensityLayer",
        "from knothe_app import explore",
    ):
        row(
            f"`{statement}`",
            *milliseconds(partial(subprocess.run, [sys.executable, "-c", statement], check=True)),
        )


def fit_order_two(rows: Array) -> Model:
    return TriangularMap(rows, MapParams.robust(2)).train(progress=False)


if __name__ == "__main__":
    main()
