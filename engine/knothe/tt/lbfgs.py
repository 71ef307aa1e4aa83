"""L-BFGS as a generator, so that its caller sees every iterate and decides when to stop."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from knothe.core.arrays import Array


def descend(
    objective: Callable[[Array], tuple[float, Array]], x: Array, first_step: float = 0.25, memory: int = 10
) -> Iterator[tuple[Array, float]]:
    """Yield each new point and its value, until no step lowers the value.

    The objective's latest call is always the one at the point just yielded.
    """
    value, gradient = objective(x)
    history: deque[tuple[Array, Array, float]] = deque(maxlen=memory)
    scale = first_step / max(1.0, float(np.linalg.norm(gradient)))
    while True:
        direction, shares = -gradient, []
        for move, change, curvature in reversed(history):
            shares.append(move @ direction / curvature)
            direction -= shares[-1] * change
        direction *= scale
        for move, change, curvature in history:
            direction += (shares.pop() - change @ direction / curvature) * move
        slope, length = float(gradient @ direction), 1.0
        if not slope < -1e-12:
            return
        for _ in range(15):
            trial = x + length * direction
            with np.errstate(all="ignore"):  # a step that overflows is just too long
                new_value, new_gradient = objective(trial)
            if new_value <= value + 1e-4 * length * slope and np.isfinite(new_value + new_gradient.sum()):
                break
            excess = new_value - value - length * slope
            length *= min(0.5, max(0.1, -0.5 * length * slope / excess)) if excess > 0 else 0.1
        else:
            return
        move, change = trial - x, new_gradient - gradient
        if (curvature := float(move @ change)) > 1e-10 * (change @ change):
            history.append((move, change, curvature))
            scale = curvature / float(change @ change)
        else:
            scale *= 2
        x, value, gradient = trial, new_value, new_gradient
        yield x, value
