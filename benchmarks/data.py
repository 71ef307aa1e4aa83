"""Reading, splitting, diagnostics, saving and loading, each on a small and a ten times larger input.

Every case runs in a fresh process. Memory is the rise of its resident size during the first call.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

import knothe
from benchmarks.measure import Job, header, in_fresh_process, row
from knothe import diagnostics
from knothe.core.splits import split_rows
from knothe.data import TARGETS, read_samples, samples_to_csv


def report(case: str, size: str, ours: Job, peer: Job | None = None) -> None:
    milliseconds, megabytes = in_fresh_process(ours)
    theirs = in_fresh_process(peer)[0] if peer else None
    row(
        case,
        size,
        milliseconds,
        round(megabytes),
        *((theirs, f"{theirs / milliseconds:.1f}x") if theirs else ("", "")),
    )


def reading(folder: Path, count: int) -> None:
    """The peer is pandas, told the dialect and checking nothing."""
    frame = pd.DataFrame(TARGETS["chain"].sample(count, dim=5), columns=list("abcde"))
    text = samples_to_csv(frame)
    middle = text.index("\n", len(text) // 2)
    texts = {
        "CSV": (text, {}),
        "CSV, one stray word": (text[:middle] + "\nlost,1,2,3,4" + text[middle:], {"low_memory": False}),
        "semicolons, decimal commas": (
            text.replace(",", ";").replace(".", ","),
            {"sep": ";", "decimal": ","},
        ),
        "blanks, a comment": ("# note\n" + text.replace(",", "  "), {"sep": r"\s+", "comment": "#"}),
    }
    path = folder / "samples"
    for case, (content, options) in texts.items():
        path.write_text(content)
        size = f"{count:,} x 5, {len(content) / 1e6:.0f} MB"
        report(f"read {case}", size, partial(read_samples, path), partial(pd.read_csv, path, **options))
    binary = [
        ("parquet", frame, pd.DataFrame.to_parquet, pd.read_parquet),
        ("npy", frame, lambda rows, file: np.save(file, rows), np.load),
        ("xlsx", frame[: count // 20], pd.DataFrame.to_excel, partial(pd.read_excel, engine="calamine")),
    ]
    for suffix, rows, write, peer in binary:
        path = folder / f"samples.{suffix}"
        write(rows, path)
        report(f"read {suffix}", f"{len(rows):,} x 5", partial(read_samples, path), partial(peer, path))
    rows = frame[: count // 10]
    report("write CSV", f"{len(rows):,} x 5", partial(samples_to_csv, rows), rows.to_csv)


def splitting(count: int) -> None:
    rows = TARGETS["chain"].sample(count, dim=5)
    chain = np.repeat(signal.lfilter([1], [1, -0.9], rows[::2], axis=0), 2, axis=0)
    for case, values in (("independent rows", rows), ("a chain with repeats", chain)):
        report(f"split {case}", f"{count:,} x 5", partial(split_rows, values, (0.8, 0.2)))


def fitted(dim: int) -> knothe.Model:
    rows = TARGETS["chain"].sample(2000, dim=dim)
    return knothe.TriangularMap(rows, knothe.MapParams.robust(total_order=2)).train()


def judging(dim: int, count: int) -> None:
    model, rows, size = fitted(dim), TARGETS["chain"].sample(count, 1, dim), f"{count:,} x {dim}"
    report("verdict", size, partial(diagnostics.verdict, model, rows))
    report("QQ data", size, partial(diagnostics.qq_data, model.evaluate(rows)))
    report("the four measures", size, partial(diagnostics.map_gaussian_diagnostics, model, rows))


def saving(folder: Path, dim: int) -> None:
    model, path = fitted(dim), folder / "model.knothe"
    report("save", f"{model.n_parameters:,} parameters", partial(model.save, path))
    report("load", f"{model.n_parameters:,} parameters", partial(knothe.load, path))


def main() -> None:
    header(
        "Data, diagnostics and files", "Operation", "Input", "ms", "peak MB", "pandas or NumPy, ms", "ratio"
    )
    with tempfile.TemporaryDirectory() as name:
        for count in (100_000, 1_000_000):
            reading(Path(name), count)
            splitting(count)
        for dim, count in ((2, 200), (2, 2000), (10, 200), (10, 2000), (2, 100_000), (2, 1_000_000)):
            judging(dim, count)
        for dim in (8, 20):
            saving(Path(name), dim)


if __name__ == "__main__":
    main()
