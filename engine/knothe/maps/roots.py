"""Invert the rising part of a component, for all rows at once."""

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.quadrature import Rule
from knothe.maps.rectifier import Integrand, Rectifier

MAX_GUESS_STEPS = 5
MAX_STEPS = 200  # halving alone gets from the widest bracket to rounding in fewer
RESIDUAL = 1e-10


def solve(rectifier: Rectifier, rule: Rule, weights: Array, target: Array) -> Array:
    """The x at which the integral from 0 reaches `target`, by Newton's method inside a bracket."""
    # The slope is at least epsilon, so the root lies between 0 and target / epsilon.
    near, far, reached = np.zeros_like(target), target / rectifier.epsilon, np.zeros_like(target)
    x = _guess(rectifier, rule, weights, target)
    x = np.where(_between(x, near, far), x, target)
    roots, rows = np.empty_like(target), np.arange(len(target))
    last_move = np.full_like(target, np.inf)
    for iteration in range(MAX_STEPS):
        integrand = Integrand(rectifier, weights)
        # Starting from the near end never subtracts a huge overshoot, and the stretch keeps shrinking.
        value, slope = integrand.integrate(rule, x, near if iteration else None)
        value += reached
        residual = value - target
        step = residual / slope
        size = np.abs(step)
        bend = np.abs(integrand.argument_slope(x.clip(rectifier.low, rectifier.high)))
        predictable = (size < 1e-4) & (bend * size * size < RESIDUAL * np.minimum(slope, 1))
        roots[rows] = x - step * predictable
        left = np.flatnonzero(~predictable & (np.minimum(size, np.abs(far - near)) > 2e-16 * np.abs(x)))
        if not len(left):
            break
        weights, rows = weights[:, left], rows[left]
        x, target, value, step, near, far, reached, last_move = (
            array[left] for array in (x, target, value, step, near, far, reached, last_move)
        )
        short = np.abs(value) < np.abs(target)
        near, reached, far = (
            np.where(short, x, near),
            np.where(short, value, reached),
            np.where(short, far, x),
        )
        trusted = _between(x - step, near, far) & (np.abs(step) < 0.5 * last_move)
        following = np.where(trusted, x - step, _middle(near, far))
        last_move, x = np.where(trusted, np.abs(step), np.inf), following
    return roots


def _guess(rectifier: Rectifier, rule: Rule, weights: Array, target: Array) -> Array:
    """Unguarded Newton steps in float32, a third of the cost. Most rows then need one exact step."""
    with np.errstate(all="ignore"):
        integrand, goal = Integrand(rectifier, weights.astype(np.float32)), target.astype(np.float32)
        at_zero = integrand.argument(np.zeros((1, len(goal)), np.float32))[0]
        x = np.divide(goal, rectifier(at_zero), dtype=np.float32)
        for _ in range(MAX_GUESS_STEPS if rectifier.factors.order > 1 else 0):
            value, slope = integrand.estimate(rule, x)
            step = (value - goal) / slope
            # Cutting a step short of zero breaks the cycles that Newton's method has on steps and ledges.
            x *= (1 - step / x).clip(0.4, 2.5)
            if np.count_nonzero(np.abs(step) > 5e-3) < 0.05 * len(x):
                break
    return x.astype(np.float64)


def _between(x: Array, one: Array, other: Array) -> np.ndarray:
    return (x >= np.minimum(one, other)) & (x <= np.maximum(one, other))


def _middle(near: Array, far: Array) -> Array:
    """Halfway, on a log scale while the bracket spans orders of magnitude."""
    wide = np.abs(far) > 4 * np.abs(near) + 4
    return np.where(wide, np.sinh((np.arcsinh(near) + np.arcsinh(far)) / 2), (near + far) / 2)
