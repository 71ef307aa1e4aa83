"""The tensor-train layer beside torchTT, and the fitted model at two sizes. One thread."""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from knothe.data import TARGETS
from knothe.tt import GaussianBasis, TTDensity, TTDensityLayer, TTParams

SIZES = [(2, 10, 5, 40_000), (8, 16, 8, 4_096)]  # dimensions, basis size, rank, points
CASES = ["expand", "shape (P,)", "per point", "per point, with backward"]
BORN_TARGETS = {("expand", 2): 15, ("expand", 8): 15, ("shape (P,)", 8): 30}  # all others: 2
MILLION = 1_000_000


def milliseconds(*calls: Callable[[], Any], budget: float = 0.6) -> list[float]:
    """The least time of each call. They take turns, so that drift in the machine hits all alike."""
    best = [np.inf] * len(calls)
    for _ in range(3):
        for k, call in enumerate(calls):
            end = time.perf_counter() + budget / 3
            while (start := time.perf_counter()) < end:
                call()
                best[k] = min(best[k], 1e3 * (time.perf_counter() - start))
    return best


def make_layer(layer: Any, basis: Any, dim: int, size: int, rank: int, **options: str) -> Any:
    bases = [basis(torch.linspace(0, 1, size), delta_overlap=1) for _ in range(dim)]
    return layer([size] * dim, [1, *[rank] * (dim - 1), 1], bases, **options)


def run_case(layer: Any, case: str, params: torch.Tensor, x: torch.Tensor) -> None:
    if case == "per point, with backward":
        torch.autograd.grad(layer(params, x).log().sum(), params)
        return
    with torch.no_grad():
        layer({"expand": params[0].expand(len(x), -1), "shape (P,)": params[0]}.get(case, params), x)


def layer_table() -> None:
    with warnings.catch_warnings(
        action="ignore"
    ):  # about its optional C++ part, which the layer does not use
        from torchtt import functional, nn

    print("| d, basis, rank, points | parameters | form | ours, ms | torchTT, ms | ratio | target |")
    print("|---|---|---|---|---|---|---|")
    for dim, size, rank, count in SIZES:
        forms = ("born", "mixture")
        layers = [make_layer(TTDensityLayer, GaussianBasis, dim, size, rank, form=form) for form in forms]
        layers.append(make_layer(nn.TTDensityLayer, functional.GaussianBasis, dim, size, rank))
        params = torch.rand(count, layers[0].input_requirement(), requires_grad=True)
        x = torch.rand(count, dim)
        for case in CASES:
            *ours, peer = milliseconds(*(partial(run_case, layer, case, params, x) for layer in layers))
            for form, took in zip(forms, ours, strict=True):
                target = BORN_TARGETS.get((case, dim), 2) if form == "born" else 2
                print(
                    f"| {dim}, {size}, {rank}, {count} | {case} | {form} | {took:.2f} | {peer:.1f} "
                    f"| {peer / took:.1f}x | {target}x |"
                )


def model_times(name: str, dim: int, params: TTParams, count: int) -> list[float]:
    rows = TARGETS[name].sample(count, 0, dim)

    def fit() -> TTDensity:
        return TTDensity(rows, params).train(progress=False)

    model, given = fit(), 0 if params.transforms else dim - 1
    return milliseconds(
        fit,
        partial(model.pullback_logpdf, rows),
        partial(model.evaluate, rows),
        partial(model.sample, count, 0),
        partial(model.conditional_sample, count, [given], rows[0, [given]], 0),
        partial(model.marginal_logpdf, rows[:, [given]], [given]),
        budget=0.15,
    )


def model_table() -> None:
    print("| TTDensity, ms | rows | fit | density | Rosenblatt | sample | conditional sample | marginal |")
    print("|---|---|---|---|---|---|---|---|")
    for name, dim, params in [
        ("moons", 2, TTParams()),
        ("spirals", 2, TTParams(16, 32)),
        ("banana", 2, TTParams(transforms=("warp", "poly"))),
        ("chain", 10, TTParams()),
    ]:
        label = (
            f"{name}, d = {dim}, rank {params.rank}, basis {params.basis_size} {' '.join(params.transforms)}"
        )
        for count in (2_000, 20_000):
            times = " | ".join(f"{took:.1f}" for took in model_times(name, dim, params, count))
            print(f"| {label.strip()} | {count} | {times} |")


def layer_megabytes(dim: int, size: int, rank: int, form: str) -> float:
    """Peak resident memory of a whole fresh process, torch included."""
    layer = make_layer(TTDensityLayer, GaussianBasis, dim, size, rank, form=form)
    layer(torch.rand(layer.input_requirement()).expand(MILLION, -1), torch.rand(MILLION, dim))
    status = Path("/proc/self/status").read_text()  # Linux only; ru_maxrss would count the parent too
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def memory_table() -> None:
    print("| A million points | MB | target |\n|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for form in ("born", "mixture"):
            peak = pool.submit(layer_megabytes, *SIZES[-1][:3], form).result()
            print(f"| layer, d = 8, {form}: whole process | {peak:.0f} | 500 |")
    rows = TARGETS["chain"].sample(MILLION, 0, 5)
    model = TTDensity(rows[:2_000]).train(progress=False)
    for call in (model.pullback_logpdf, model.evaluate):
        tracemalloc.start()
        call(rows)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        print(f"| TTDensity.{call.__name__}, d = 5: its arrays | {peak:.0f} | 500 |")
        tracemalloc.stop()


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with threadpool_limits(1):
        for table in (layer_table, model_table, memory_table):
            table()
            print()


if __name__ == "__main__":
    main()
