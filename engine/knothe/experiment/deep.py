"""The deep view: a network turns one context value into a whole density."""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from knothe.experiment.frames.density import shading
from knothe.experiment.frames.frame import Axis, Frame, xy
from knothe.experiment.frames.workbench import lattice
from knothe.tt import family

X, Y = Axis("x1", -4.8, 4.8), Axis("x2", -3, 3)  # the shape of a card, so that a turn looks like one
PIXELS, SHOWN_POINTS, JUDGING_POINTS = 150, 300, 2000
PEAK = 0.3  # one colour scale for both densities and every context
FRESH_SEED = 1  # training used 0

_training = threading.Lock()


@dataclass(frozen=True)
class Context:
    value: float
    shared: ClassVar[bool] = True  # its frames are the same for every visitor


@cache
def _trained() -> tuple[Any, Axis]:
    from knothe.tt.deep import trained_network  # loads torch, which no other page needs

    network = trained_network()
    values = np.array([_emitted(network, context) for context in np.linspace(*family.CONTEXT_RANGE)])
    return network, Axis("value", min(float(values.min()), -1), float(values.max()), whole=True)


def _network() -> tuple[Any, Axis]:
    """The process's one network, and an axis that holds all the numbers it emits."""
    with _training:
        return _trained()


def _emitted(network: Any, context: float) -> list[float]:
    return network.emit(network.biases.new_tensor(context)).tolist()


def _shaded(log_density: Any) -> dict[str, Any]:
    return shading(np.exp(log_density).reshape(PIXELS, PIXELS), PEAK)


def numbers_frame(context: Context) -> Frame:
    """The flat vector that the network hands to the layer."""
    network, y = _network()
    values = np.array(_emitted(network, context.value))
    places, cores = np.arange(len(values)) + 1.0, len(values) - network.layer.transform.input_requirement()
    layers = {
        name: {"x": places[part], "y": values[part], "width": np.full(len(values), 0.8)[part]}
        for name, part in (("cores", slice(cores)), ("transform", slice(cores, None)))
    }
    caption = f"The network turns the context into {len(values)} numbers: the layer's parameters."
    x = Axis("place in the vector", 0, len(values) + 1, whole=True)
    return Frame(x, y, layers, caption)


def emitted_frame(context: Context) -> Frame:
    """The density that those numbers stand for."""
    network = _network()[0]
    fresh = family.sample(np.array([context.value]), JUDGING_POINTS, FRESH_SEED)[0]
    gap = np.mean(family.logpdf(context.value, fresh) - network.logpdf(context.value, fresh))
    caption = f"The layer turns those numbers into a density. KL from the truth: {gap:.3f} nats."
    return Frame(X, Y, {"density": _shaded(network.logpdf(context.value, lattice(X, Y, PIXELS)))}, caption)


def truth_frame(context: Context) -> Frame:
    """The density that the network should have learnt, with samples of it."""
    layers = {
        "density": _shaded(family.logpdf(context.value, lattice(X, Y, PIXELS))),
        "samples": xy(family.sample(np.array([context.value]), SHOWN_POINTS, FRESH_SEED)[0]),
    }
    return Frame(X, Y, layers, "The network never saw this density, only samples such as these.")
