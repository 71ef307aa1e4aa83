"""The tensor-train layer beside torchTT."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from benchmarks.measure import header, milliseconds, ratio, row
from knothe.tt import GaussianBasis, TTDensityLayer

SIZES = [(2, 10, 5, 40_000), (8, 16, 8, 4_096)]  # dimensions, basis size, rank, points
CASES = ["expand", "shape (P,)", "per point", "per point, with backward"]
BORN_TARGETS = {("expand", 2): 15, ("expand", 8): 15, ("shape (P,)", 8): 30}  # all others: 2
MILLION = 1_000_000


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
    # It warns about its optional C++ part, which the layer does not use.
    with warnings.catch_warnings(action="ignore"):
        from torchtt import functional, nn

    title = "The tensor-train layer: ms, and the ratio to torchTT (float32, one thread)"
    header(title, "d, basis, rank, points", "parameters", "torchTT", "born", "mixture")
    for dim, size, rank, count in SIZES:
        forms = ("born", "mixture")
        layers = [make_layer(TTDensityLayer, GaussianBasis, dim, size, rank, form=form) for form in forms]
        layers.append(make_layer(nn.TTDensityLayer, functional.GaussianBasis, dim, size, rank))
        params = torch.rand(count, layers[0].input_requirement(), requires_grad=True)
        x = torch.rand(count, dim)
        for case in CASES:
            *ours, peer = milliseconds(*(partial(run_case, layer, case, params, x) for layer in layers))
            pairs = zip(ours, (BORN_TARGETS.get((case, dim), 2), 2), strict=True)
            cells = [f"{took:.1f}, {ratio(peer / took, target)}" for took, target in pairs]
            row(f"{dim}, {size}, {rank}, {count}", case, peer, *cells)


def layer_megabytes(dim: int, size: int, rank: int, form: str) -> float:
    """Peak resident memory of a whole fresh process, torch included."""
    layer = make_layer(TTDensityLayer, GaussianBasis, dim, size, rank, form=form)
    layer(torch.rand(layer.input_requirement()).expand(MILLION, -1), torch.rand(MILLION, dim))
    status = Path("/proc/self/status").read_text()  # Linux only; ru_maxrss would count the parent too
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def memory_table() -> None:
    header("A million points through the layer, d = 8", "form", "peak MB of the whole process (target 500)")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for form in ("born", "mixture"):
            row(form, pool.submit(layer_megabytes, *SIZES[-1][:3], form).result())


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with threadpool_limits(1):
        layer_table()
    memory_table()


if __name__ == "__main__":
    main()
