"""Newton and quasi-Newton descent, one iterate at a time, so that a fit can be watched and cancelled."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from knothe.core.arrays import Array
from knothe.maps.params import OptimizationParams

MEMORY = {"Newton": 0, "BFGS": None, "L-BFGS-B": 20}  # how many past steps correct the Hessian
ROUNDING = 1e-14
NEGLIGIBLE = 1e-7  # nats; a stalled search that expects no more than this has arrived
RUNAWAY = 1e8  # times the largest coefficient at the start; high orders can need that honestly,
RUNAWAY_GAIN = 4.0  # but do not also gain this many nats

Solver: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True)
class Point:
    coefficients: Array
    value: float
    loss: float  # the value without its penalty
    gradient: Array
    solve: Solver | None  # applies a positive definite stand-in for the inverse Hessian


Objective: TypeAlias = Callable[[Array, bool], Point]  # (coefficients, whether `solve` is wanted)


@dataclass(frozen=True)
class Iterate:
    coefficients: Array
    loss: float
    summary: dict[str, Any]
    finished: bool


def inverse_root(matrix: Array) -> Array:
    """W with W'W the inverse of a symmetric matrix, of which the upper triangle is read.

    Negative curvature is flipped, so that a Newton step leaves a saddle instead of seeking it.
    """
    scale = 1 / np.sqrt(np.maximum(np.abs(matrix.diagonal()), 1e-100))
    scaled = matrix.T * scale * scale[:, None]
    scaled.flat[:: len(scaled) + 1] += 1e-14
    factor, failed = lapack.dpotrf(scaled, lower=True)
    if not failed:
        return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0] * scale if len(scale) else factor
    values, vectors = np.linalg.eigh(scaled)
    return vectors.T / np.sqrt(np.maximum(np.abs(values), 1e-12))[:, None] * scale


def descend(
    objective: Objective, start: Array, options: OptimizationParams, optimizer: str
) -> Iterator[Iterate]:
    """Iterates from `start` on. The quasi-Newton methods correct the Hessian found at the start."""
    point = objective(start, True)
    if not np.isfinite(point.value):
        raise ValueError(
            "The training objective is not finite at the start. The reference must have a positive density "
            "at every standardised sample."
        )
    solve, memory = point.solve, deque[tuple[Array, Array]](maxlen=MEMORY[optimizer])
    floor, last_gain = point.value - RUNAWAY_GAIN, np.inf

    def iterate(steps: int, message: str, success: bool = False, finished: bool = True) -> Iterate:
        summary = {
            "success": success,
            "message": message,
            "nit": steps,
            "fun": point.value,
            "grad_norm": largest,
        }
        return Iterate(point.coefficients, point.loss, summary, finished)

    for steps in range(options.maxiter + 1):
        solve = point.solve or solve
        assert solve
        direction = -_corrected_solve(point.gradient, memory, solve)
        gain = -float(point.gradient @ direction)
        # In a long flat valley the gradient is small well before the end, but the gain is not.
        largest = float(np.abs(point.gradient).max())
        level = largest <= options.gtol
        if level and (gain <= options.gtol or steps == options.maxiter):
            yield iterate(steps, "The gradient is within gtol.", success=True)
            return
        if point.value < floor and np.abs(point.coefficients).max() > RUNAWAY * max(np.abs(start).max(), 1):
            yield iterate(steps, "Its coefficients grow without end, as they do on a column of few values.")
            return
        if steps == options.maxiter:
            yield iterate(steps, f"The gradient was still above gtol after maxiter = {steps} steps.")
            return
        yield iterate(steps, "Training has not finished.", finished=False)
        # A step of size s leaves a gradient near s^2, and one more with the same Hessian leaves s^3.
        small = gain < (3 * options.gtol) ** (2 / 3)
        nearly_there = small and (point.solve is not None or gain < 1e-3 * last_gain)
        curvature, last_gain = optimizer == "Newton" and not nearly_there, gain
        following = _line_search(objective, point, direction, gain, curvature)
        if following is None and point.solve is None:  # the Hessian was an old one
            memory.clear()
            point = objective(point.coefficients, True)
        elif following is None:
            message = f"No step lowers the objective; about {gain / 2:.1e} was left to gain."
            yield iterate(steps, message, success=level or gain < NEGLIGIBLE)
            return
        else:
            move, change = following.coefficients - point.coefficients, following.gradient - point.gradient
            if move @ change > 0:
                memory.append((move, change))
            point = following


def _corrected_solve(gradient: Array, memory: deque[tuple[Array, Array]], solve: Solver) -> Array:
    """The BFGS two-loop recursion."""
    shares = []
    for move, change in reversed(memory):
        shares.append(move @ gradient / (move @ change))
        gradient = gradient - shares[-1] * change
    result = solve(gradient)
    for (move, change), share in zip(memory, reversed(shares), strict=True):
        result = result + (share - change @ result / (move @ change)) * move
    return result


def _line_search(
    objective: Objective, point: Point, direction: Array, gain: float, curvature: bool
) -> Point | None:
    length, noise = 1.0, ROUNDING * max(1.0, abs(point.value))
    for _ in range(30):
        trial = objective(point.coefficients + length * direction, curvature)
        rise = trial.value - point.value
        if rise < -1e-4 * length * gain:
            return trial
        if length * gain < 100 * noise:  # the value can no longer tell, but the gradient can
            closer = np.abs(trial.gradient).max() < 0.9 * np.abs(point.gradient).max()
            return trial if closer and rise < 1e4 * noise else None
        parabola = 0.5 * length * gain / (rise + length * gain) if np.isfinite(rise) else 0.0
        length *= min(max(parabola, 0.15), 0.5)
    return None
