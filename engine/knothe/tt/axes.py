"""Where the knots lie along each axis, and the broad density that backs the tensor train up."""

from dataclasses import dataclass, fields

import numpy as np

from knothe.core.arrays import Array
from knothe.core.state import Stateful

FAR = 1e150  # points beyond this are treated as if they were here, so that squares stay finite
LOGISTIC_SCALE = 0.65  # of the deviation; 0.55 would match it
BLUR = 3.0  # twice the variance of the kernel that stands in for the basis, in knot spacings
UNEVEN = 0.005  # nats that a warp must gain, for each halving of its scale
HEAVIEST_TAIL = 0.5  # the broad density falls at least like |u|^-(1 + 1 / this), so samples do not run away


def check_array(what: str, values: object, shape: tuple[int | None, ...]) -> None:
    """Refuse anything but finite float64 numbers of a shape, in which None stands for any length."""
    if not (
        isinstance(values, np.ndarray)
        and values.dtype == np.float64
        and values.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, values.shape, strict=True))
        and np.isfinite(values).all()
    ):
        got = f"{values.dtype} {values.shape}" if isinstance(values, np.ndarray) else type(values).__name__
        raise ValueError(f"{what} must be finite float64 numbers of shape {shape}, got {got}.")


@dataclass(frozen=True, eq=False)
class Axes(Stateful):
    """Knot coordinates t = offset + gain asinh((u - centre) / scale), in which the knots are 0, 1, 2, ...

    A large scale spaces the knots evenly in u; a small one spreads them out into heavy tails.
    The broad density is logistic in each t, so in u it has the tails of a power law.
    """

    centre: Array
    scale: Array
    offset: Array
    gain: Array
    broad_centre: Array
    broad_scale: Array

    kind = "tt.axes"

    def __post_init__(self) -> None:
        for field in fields(self):
            check_array(f"The axes' {field.name}", getattr(self, field.name), (np.size(self.centre),))
        if not ((self.scale > 0) & (self.gain > 0) & (self.broad_scale > 0)).all():
            raise ValueError("The axes' scales and gains must be positive.")

    @classmethod
    def around(cls, rows: Array, size: int, tail_power: float) -> "Axes":
        """Axes whose `size` knots cover the rows, far outliers aside.

        The broad density's tails are lighter by as much as the chain in front may make them heavier.
        """
        heaviest = HEAVIEST_TAIL / tail_power
        return cls(*np.array([_place_knots(np.sort(column), size, heaviest) for column in rows.T]).T.copy())

    def select(self, columns: list[int]) -> "Axes":
        return Axes(*(getattr(self, field.name)[columns] for field in fields(self)))

    def to_knots(self, u: Array) -> tuple[Array, Array]:
        """t and log dt/du, each (d, n), from rows (n, d)."""
        ratio = np.subtract(u.T.clip(-FAR, FAR), self.centre[:, None], order="C")
        ratio /= self.scale[:, None]
        size = np.minimum(np.abs(ratio), FAR)
        root = np.sqrt(1 + size * size)
        t = np.copysign(np.log(size + root), ratio)  # asinh, at a third of the cost given the root
        t *= self.gain[:, None]
        t += self.offset[:, None]
        return t, np.log(self.gain / self.scale)[:, None] - np.log(root)

    def from_knots(self, t: Array) -> Array:
        """Rows (n, d) from t of shape (d, n)."""
        limit = np.asinh(FAR)
        return self.centre + self.scale * np.sinh(((t.T - self.offset) / self.gain).clip(-limit, limit))

    def pull_gradient(self, u: Array, grad_t: Array) -> Array:
        """The gradient in u, (n, d), of grad_t . t + log dt/du."""
        gap = u.clip(-FAR, FAR) - self.centre
        root = np.sqrt(gap * gap + self.scale**2)
        return (grad_t.T * self.gain - gap / root) / root

    def broad_logpdf(self, t: Array) -> Array:
        """The broad density's factors, (d, n), per unit of t."""
        return logistic_logpdf(t, self.broad_centre[:, None], self.broad_scale[:, None])

    def broad_score(self, t: Array) -> Array:
        return logistic_score(t, self.broad_centre[:, None], self.broad_scale[:, None])


def logistic_score(t: Array, centre: Array | float, scale: Array | float) -> Array:
    return np.tanh((centre - t) / (2 * scale)) / scale


def logistic_logpdf(t: Array, centre: Array | float, scale: Array | float) -> Array:
    exponent = np.abs(t - centre) / -scale
    return exponent - 2 * np.log(1 + np.exp(exponent)) - np.log(scale)


def _place_knots(ordered: Array, size: int, heaviest: float) -> tuple[float, ...]:
    """One axis from its sorted values: of a few warps, the one that loses least to the blur of a bump."""
    count = len(ordered)
    trim = min(2, count // 8) + count // 1000
    sample = ordered[np.linspace(trim, count - 1 - trim, min(count, 200)).round().astype(int)]
    spread = np.minimum(sample.std(), 2 * np.abs(sample - np.median(sample)).mean()) or 1.0
    # Knots drawn into a spike would leave so few for the rest that the outer bumps reach far past the data.
    core = max(np.subtract(*np.quantile(sample, [0.84, 0.16])) / 2, spread / 4)
    centres = sample[(np.array([0.02, 0.15, 0.3, 0.5, 0.7, 0.85, 0.98]) * len(sample)).astype(int)]
    scales = np.array([4 * spread, 2 * spread, 2 * core, core, core / 2, core / 4])
    ratios = (sample - centres[:, None, None]) / scales[:, None]
    warped = np.asinh(ratios)
    span = warped[..., -1:] - warped[..., :1] + 1e-300
    grid = np.arange(2 * size - 1) / 2
    cells = np.rint((warped - warped[..., :1]) / span * (len(grid) - 1)).astype(int)
    cells += len(grid) * np.arange(span.size).reshape(span.shape)
    counts = np.bincount(cells.ravel(), minlength=span.size * len(grid)).reshape(-1, len(grid))
    blurred = (counts @ np.exp(-np.minimum((grid[:, None] - grid) ** 2 / BLUR, 50))).ravel()[cells]
    cost = np.log(span * scales[:, None] * np.sqrt(1 + ratios * ratios) / blurred).mean(axis=2)
    cost += UNEVEN * np.arange(len(scales))
    cost[3, 0] -= UNEVEN  # centred on the median and nearly even, unless another warp is clearly better
    best = np.unravel_index(np.argmin(cost), cost.shape)
    centre, scale, inner = centres[best[0]], scales[best[1]], warped[best]
    t = np.asinh((ordered - centre) / scale)
    margin = 0.25 * (inner[-1] - inner[0])
    low, high = t[
        [np.searchsorted(t, inner[0] - margin - 1e-9), np.searchsorted(t, inner[-1] + margin + 1e-9) - 1]
    ]
    gain = (size - 1) / (high - low or 1.0)
    broad_scale = max(gain * min(LOGISTIC_SCALE * (1 + 10 / count) * inner.std(), heaviest), 0.1)
    return centre, scale, -gain * low, gain, gain * (inner.mean() - low), broad_scale
