"""Softplus, which is where evaluating a map spends its time."""

from functools import cache

import numpy as np
from numpy.lib.introspect import opt_func_info

from knothe.core.arrays import Array

RANGE = 36.0  # past it, softplus(u) is 0 or u to rounding
SAFE = 80  # up to here exp stays in range, in single precision too
STEPS = 2048  # of the table, in a unit of u
_ROUNDER = 1.5 * 2.0**52 / STEPS  # adding this leaves round(u * STEPS) in the last bits of the sum


def softplus(u: Array) -> Array:
    """May overwrite u."""
    if u.min(initial=0) > -SAFE and u.max(initial=0) < SAFE:
        return _unguarded_softplus(u)
    values = _unguarded_softplus(u.clip(-RANGE - 9, RANGE))
    return np.maximum(values, u, out=values)


def _unguarded_softplus(u: Array) -> Array:
    np.exp(u, out=u)
    u += 1
    return np.log(u, out=u)  # log1p costs more, for digits that the floor hides


def softplus_and_slope(u: Array) -> tuple[Array, Array]:
    slopes = u.clip(-RANGE - 9, RANGE)
    values = np.exp(slopes, out=slopes) + 1
    slopes /= values
    return np.maximum(np.log(values, out=values), u, out=values), slopes


def softplus_bend(slopes: Array) -> Array:
    """The second derivative, from the first."""
    bends = 1 - slopes
    bends *= slopes
    return bends


def tabulated_softplus(u: Array) -> Array:
    """From the nearest of a table of parabolas: right to 3e-13."""
    rounded = u.clip(-RANGE, RANGE)
    rounded += _ROUNDER
    places = rounded.view(np.int64)
    places -= np.float64(_ROUNDER - RANGE).view(np.int64)
    constant, linear, square = _parabolas()
    values = square.take(places, mode="clip")  # "clip" spares a check
    values *= u
    values += linear.take(places, mode="clip")
    values *= u
    values += constant.take(places, mode="clip")
    return values


@cache
def _parabolas() -> Array:
    u = np.arange(-RANGE * STEPS, RANGE * STEPS + 1) / STEPS
    value, first = softplus_and_slope(u)
    second = softplus_bend(first)
    table = np.array([value - u * (first - u * second / 2), first - u * second, second / 2])
    table[:, 0], table[:, -1] = (0, 0, 0), (0, 1, 0)
    return table


def _has_vector_log() -> bool:
    used = opt_func_info("^log$", "float64").get("log", {}).get("dd", {}).get("current", "")
    return used.startswith(("X86_V4", "AVX512"))


# NumPy's float64 exp and log are five times faster with AVX-512. The table lies halfway.
quickest_softplus = softplus if _has_vector_log() else tabulated_softplus
