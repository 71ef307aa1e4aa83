"""`fit` beside a neural spline flow: held-out loss in nats, no point left out, and seconds.

The real files are read from ../shared/data where that folder exists.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.flow import flow_loss
from benchmarks.measure import header, ratio, row
from knothe import fit, read_samples
from knothe.core.arrays import Array
from knothe.core.splits import split_rows
from knothe.data import TARGETS

SEEDS = range(5)
FILES = sorted((Path(__file__).resolve().parents[2] / "shared" / "data").glob("*.csv"))

Splitter = Callable[[int], list[Array]]


def drawn(name: str, count: int, dim: int | None, seed: int) -> list[Array]:
    return [TARGETS[name].sample(count, 500 + seed, dim), TARGETS[name].sample(10_000, 600 + seed, dim)]


def divided(rows: Array, seed: int) -> list[Array]:
    return [rows[part] for part in split_rows(rows, (0.8, 0.2), 500 + seed)]


def cases() -> Iterator[tuple[str, Splitter]]:
    for name, target in TARGETS.items():
        yield (
            name,
            partial(drawn, name, 2_000, None) if target.logpdf else partial(divided, target.sample(2_000)),
        )
    yield "chain", partial(drawn, "chain", 10_000, 10)
    for path in FILES:
        samples = read_samples(path)
        yield path.name, partial(divided, samples.values)
        if "quality" in samples.columns:  # six values, on which the flow puts spikes and `fit` will not
            rows = np.unique(samples.values[:, :-1], axis=0)
            yield (
                "wine, 11 measures, z-scored",
                partial(divided, (rows - rows.mean(axis=0)) / rows.std(axis=0)),
            )


def our_loss(train: Array, test: Array, seed: int) -> float:
    return -float(fit(train, random_state=seed, progress=False).pullback_logpdf(test).mean())


def timed(loss: Callable[[Array, Array, int], float], split: Splitter, seed: int) -> tuple[float, float]:
    train, test = split(seed)
    start = time.perf_counter()
    return loss(train, test, seed), time.perf_counter() - start


def main() -> None:
    torch.set_num_threads(1)  # the flow is no faster on more, at these sizes
    header(
        "`fit` and the flow, mean of five seeds",
        "Data",
        "rows x d",
        "loss",
        "flow's",
        "gap a dimension",
        "s",
        "flow's",
    )
    gaps, totals = [], np.zeros(2)
    for name, split in cases():
        count, dim = split(0)[0].shape
        results = np.mean(
            [[timed(loss, split, seed) for loss in (our_loss, flow_loss)] for seed in SEEDS], axis=0
        )
        losses, seconds = results.T
        gaps.append((losses[0] - losses[1]) / dim)
        totals += seconds
        row(
            name,
            f"{count} x {dim}",
            *(f"{loss:.3f}" for loss in losses),
            f"{gaps[-1]:+.3f}",
            *(f"{s:.2f}" for s in seconds),
        )
    summary = f"{np.mean(gaps):+.3f}, at worst {max(gaps):+.3f}"
    row("all", "", "", "", summary, f"{totals[0]:.1f}", f"{totals[1]:.1f}, {ratio(totals[1] / totals[0], 5)}")


if __name__ == "__main__":
    main()
