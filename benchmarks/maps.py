"""Triangular maps beside TransportMaps, which runs here, and MParT, whose times are stated.

MParT 2.2.2 (C++, 2 threads) was timed on a 2-core AMD EPYC beside TransportMaps 3.2. Its times are scaled by
how TransportMaps does here against how it did there, as a geometric mean over the cases.
"""

import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import header, milliseconds, ratio, row
from knothe import MapParams, TriangularMap
from knothe.core.arrays import Array
from knothe.data import TARGETS

POINTS = 100_000
PASSES = 3  # over all cases, so that a busy few seconds decide neither side's time
# (d, rows, order): milliseconds for the TransportMaps fit, and MParT's fit, evaluate and inverse
STATED = {
    (2, 600, 2): (11, 4.7, 20, 476),
    (2, 2_000, 5): (69, 204, 74, 1_750),
    (2, 20_000, 5): (1_319, 1_789, 48, 1_139),
    (5, 5_000, 3): (1_119, 572, 111, 2_634),
    (10, 10_000, 2): (2_051, 1_097, 208, 4_692),
    (20, 10_000, 2): (10_576, 6_242, 996, 24_391),
}
FIT_TARGETS = (2, 8, 20, 20, 20, 20)
EVALUATE_TARGETS = (2, 3, 3, 3, 3, 3)
INVERSE_TARGET = 15
# (target, rows, order). On the chain a fit starts near its optimum; on these it has far to go.
CURVED = (("funnel", 20_000, 5), ("spirals", 20_000, 5), ("ring", 2_000, 5), ("moons", 20_000, 3))


def fit_peer(rows: Array, order: int) -> None:
    with warnings.catch_warnings(action="ignore"):
        from TransportMaps import KL, Distributions, Maps, TransportMapDistributions

        rows, dim = (rows - rows.mean(axis=0)) / rows.std(axis=0), rows.shape[1]
        transport = Maps.assemble_IsotropicIntegratedSquaredTriangularTransportMap(dim, order, "total")
        normal = Distributions.StandardNormalDistribution(dim)
        pulled = TransportMapDistributions.PullBackParametricTransportMapDistribution(transport, normal)
        samples = Distributions.DistributionFromSamples(rows)
        KL.minimize_kl_divergence(
            samples, pulled, qtype=0, qparams=len(rows), tol=1e-4, ders=1, precomp_type="multi"
        )


def peer_milliseconds(rows: Array, order: int, threads: int) -> float:
    with threadpool_limits(threads):
        return milliseconds(partial(fit_peer, rows, order), budget=1, rounds=1)[0]


def fit_ours(rows: Array, params: MapParams) -> TriangularMap:
    return TriangularMap(rows, params).train(progress=False)


def time_case(dim: int, count: int, order: int) -> list[float]:
    """The peer's fit, and then fit, evaluate, log density and inverse for each of our models."""
    rows, x = TARGETS["chain"].sample(count, 0, dim), TARGETS["chain"].sample(POINTS, 1, dim)
    z = np.random.default_rng(2).standard_normal(x.shape)
    times = [min(peer_milliseconds(rows, order, threads) for threads in (1, 2))]
    for params in (MapParams(order), MapParams.robust(order)):
        model = fit_ours(rows, params)
        assert all(summary["success"] for summary in model.optimization_diagnostics()["components"])
        queries = partial(model.evaluate, x), partial(model.pullback_logpdf, x), partial(model.inverse, z)
        times += milliseconds(partial(fit_ours, rows, params), *queries)
    return times


def curved_targets() -> None:
    title = "Fitting curved 2-D targets: ms, and the ratio to TransportMaps"
    header(title, "target, rows, order", "TransportMaps", "published", "robust")
    for case in CURVED:
        rows, order = TARGETS[case[0]].sample(case[1], 0), case[2]
        peer = min(peer_milliseconds(rows, order, threads) for threads in (1, 2))
        ours = milliseconds(*(partial(fit_ours, rows, make(order)) for make in (MapParams, MapParams.robust)))
        row(", ".join(map(str, case)), peer, *(f"{took:.1f}, {peer / took:.1f}x" for took in ours))


def stated_cases() -> None:
    best = np.min([[time_case(*case) for case in STATED] for _ in range(PASSES)], axis=0)
    peer, ours = {}, {}
    for case, times in zip(STATED, best.tolist(), strict=True):
        peer[case], ours[case, "published"], ours[case, "robust"] = times[0], times[1:5], times[5:]
    scale = geometric_mean(peer[case] / stated[0] for case, stated in STATED.items())
    title = f"Triangular maps: ms, and the ratio to the faster peer (MParT's times scaled by {scale:.2f})"
    header(title, "d, rows, order", "TransportMaps fit", "model", "fit", "evaluate", "log density", "inverse")
    for (case, stated), fit_target, target in zip(STATED.items(), FIT_TARGETS, EVALUATE_TARGETS, strict=True):
        fit, evaluate, inverse = (scale * took for took in stated[1:])
        rivals = (
            (min(fit, peer[case]), fit_target),
            (evaluate, target),
            (evaluate, target),
            (inverse, INVERSE_TARGET),
        )
        for name in ("published", "robust"):
            pairs = zip(ours[case, name], rivals, strict=True)
            cells = [f"{took:.1f}, {ratio(rival / took, goal)}" for took, (rival, goal) in pairs]
            row(", ".join(map(str, case)), peer[case], name, *cells)


if __name__ == "__main__":
    stated_cases()
    curved_targets()
