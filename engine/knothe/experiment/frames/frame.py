"""A frame is all that one plot shows, as plain arrays that are cheap to send."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from knothe.core.arrays import Array
from knothe.experiment.cache import FRAMES

Layer: TypeAlias = dict[str, NDArray[Any]]
Result = TypeVar("Result")

FAR = 1e30  # float32 ends soon after


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    whole: bool = False  # ticks at whole numbers only
    ticks: tuple[str, ...] = ()  # names of the cells from 0 to 1, 1 to 2, ..., in place of numbers

    @classmethod
    def around(cls, label: str, low: float, high: float, margin: float) -> "Axis":
        pad = margin * (high - low) if high > low else max(abs(low) * 1e-6, 0.5)
        return cls(label, float(low - pad), float(high + pad))

    def centres(self, count: int) -> Array:
        """The middles of `count` equal cells."""
        return self.low + (np.arange(count) + 0.5) * (self.high - self.low) / count

    def stored(self, values: ArrayLike) -> NDArray[np.floating]:
        """float32, unless the axis is so narrow for its place that float32 would move the points."""
        coarse = self.high - self.low > 1e-3 * max(abs(self.low), abs(self.high)) > 1e-30
        return np.clip(values, -FAR, FAR).astype(np.float32 if coarse else np.float64)


@dataclass(frozen=True, eq=False)
class Frame:
    """Named layers over two axes. A layer that a plot knows and the frame lacks is not drawn.

    Points and lines have columns x and y, with NaN between lines; points may have a uint8 `shade`.
    A band has x, y and `top`; bars have x, y and `width`. An image has one uint8 `image` that fills
    the axes, first row lowest, with 128 for zero.
    """

    x: Axis
    y: Axis
    layers: Mapping[str, Layer]
    caption: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)  # legend entries that depend on the data

    def __post_init__(self) -> None:
        axes = {"x": self.x, "width": self.x, "y": self.y, "top": self.y}
        packed = {
            name: {key: axes[key].stored(v) if key in axes else v for key, v in layer.items()}
            for name, layer in self.layers.items()
        }
        object.__setattr__(self, "layers", packed)


def xy(points: ArrayLike, **columns: NDArray[Any]) -> Layer:
    """A layer of rows (x, y)."""
    x, y = np.reshape(points, (-1, 2)).T
    return {"x": x, "y": y, **columns}


def lines(paths: Iterable[ArrayLike] | Array) -> Layer:
    """Paths of equal length, shape (paths, points, 2), as one line with gaps."""
    stacked = np.asarray(paths, dtype=float)
    return xy(np.concatenate([stacked, np.full_like(stacked[:, :1], np.nan)], axis=1))


def arrows(tails: Array, tips: Array, head: float) -> Layer:
    """Arrows as one line. A head is at most `head` long."""
    shaft = (tips - tails) @ [1, 1j]
    back = -np.exp(1j * np.angle(shaft)) * np.minimum(head, 0.5 * np.abs(shaft))
    left, right = (
        tips + np.column_stack([barb.real, barb.imag]) for barb in (back * np.exp([[0.45j], [-0.45j]]))
    )
    return lines(np.stack([tails, tips, left, tips, right], axis=1))


def image(values: Array) -> Layer:
    """An image of values from -1 to 1."""
    return {"image": (128.5 + 127 * np.clip(values, -1, 1)).astype(np.uint8)}


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep the last result for each iterate, while that lives: a drag asks for it again and again."""
    results: WeakKeyDictionary[Any, tuple[Any, Result]] = WeakKeyDictionary()

    @wraps(function)
    def recalling(iterate: Any, *arguments: Hashable) -> Result:
        known = results.get(iterate)
        if known is None or known[0] != arguments:
            known = results[iterate] = arguments, function(iterate, *arguments)
        return known[1]

    return recalling


@dataclass(frozen=True, init=False)
class Request:
    """A call that gives a frame. Equal requests give equal frames.

    When the first argument says it is `shared`, the result is kept for other visitors.
    """

    function: Callable[..., Any]
    arguments: tuple[Hashable, ...]

    def __init__(self, function: Callable[..., Any], *arguments: Hashable) -> None:
        object.__setattr__(self, "function", function)
        object.__setattr__(self, "arguments", arguments)

    def cached(self) -> Any:
        return FRAMES.get(self)

    def compute(self) -> Any:
        result = self.cached()
        if result is None:
            result = self.function(*self.arguments)
            if self.arguments and getattr(self.arguments[0], "shared", False):
                FRAMES.put(self, result)
        return result
