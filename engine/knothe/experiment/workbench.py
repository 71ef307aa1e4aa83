"""The settings of the transforms workbench: a chain with a slider for each number, and a window on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import param

from knothe.experiment.address import Entry
from knothe.experiment.limits import MAX_CHAIN
from knothe.tt import TRANSFORMS
from knothe.tt.workbench import PRESETS, Link, Workbench

OWN = "own"
PRESET_KEYS = {label: label.lower().replace(" ", "-") for label in PRESETS}
PRESET_CHAINS = {key: PRESETS[label] for label, key in PRESET_KEYS.items()}
FIRST_PRESET = "tilted-banana"
NARROWEST, WIDEST = 0.01, 1e4


def _check_chain(chain: Sequence[Link]) -> None:
    if len(chain) > MAX_CHAIN:
        raise ValueError(f"A chain holds at most {MAX_CHAIN} transforms. Remove one first.")
    for link in chain:
        for slider, value in zip(link.parameters, link.values, strict=True):
            if not slider.low <= value <= slider.high:
                raise ValueError(
                    f"{slider.name} must lie in [{slider.low:g}, {slider.high:g}], got {value:g}."
                )


class _ChainParameter(param.Parameter):
    """A tuple of links, within the limits."""

    def _validate(self, chain: Any) -> None:
        if not isinstance(chain, tuple) or not all(isinstance(link, Link) for link in chain):
            raise ValueError(f"chain must be a tuple of Links, got {chain!r}.")
        _check_chain(chain)


class Knobs(param.Parameterized):
    """One transform of the chain. `knobs_for` adds a parameter for each of its numbers."""

    earlier = param.Event(label="Move earlier", doc="Swap this transform with the one before it.")
    reset = param.Event(label="Reset", doc="Back to the identity, which moves nothing.")
    remove = param.Event(label="Remove", doc="Take this transform out of the chain.")

    transform: str
    sliders: tuple[str, ...]

    @property
    def link(self) -> Link:
        return Link(self.transform, tuple(getattr(self, name) for name in self.sliders))

    def show(self, link: Link) -> None:
        self.param.update(dict(zip(self.sliders, link.values, strict=True)))

    @param.depends("reset", watch=True)
    def _reset(self) -> None:
        self.show(Link(self.transform))


@cache
def knobs_for(transform: str) -> type[Knobs]:
    sliders = {
        f"value_{k}": param.Number(
            each.identity,
            bounds=(each.low, each.high),
            step=0.01,
            label=each.name,
            doc=f"{each.name} in {TRANSFORMS[transform].formula}. The identity has {each.identity:g}.",
        )
        for k, each in enumerate(Link(transform).parameters)
    }
    return type("Knobs", (Knobs,), {**sliders, "transform": transform, "sliders": tuple(sliders)})


class Bench(param.Parameterized):
    """A slider changes `chain` and leaves the `window` where it is. Any other new chain is framed anew.

    >>> bench = Bench(chain=(Link("warp"),))
    >>> bench.knobs[0].value_0 = 0.5
    >>> bench.workbench.chain
    (Link(name='warp', values=(0.5, 0.0, 0.0, 0.0)),)
    """

    preset: Any = param.Selector(
        default=FIRST_PRESET,
        objects={**PRESET_KEYS, "Your own": OWN},
        label="Preset",
        doc="A chain to start from.",
    )
    add: Any = param.Selector(
        objects={"Choose…": "", **{transform.label: name for name, transform in TRANSFORMS.items()}},
        label="Add",
        doc="Put another transform at the end of the chain. It starts as the identity.",
    )
    chain = _ChainParameter(PRESET_CHAINS[FIRST_PRESET], doc="The transforms, first applied first.")
    knobs = param.List(item_type=Knobs, doc="The sliders of each transform. They follow `chain`.")

    rank = param.Integer(5, bounds=(1, 24), label="Rank", doc="How many products of curves are summed.")
    basis_1 = param.Integer(10, bounds=(3, 48), label="Bumps along z1", doc="The size of the first basis.")
    basis_2 = param.Integer(11, bounds=(3, 48), label="Bumps along z2", doc="The size of the second basis.")
    form: Any = param.Selector(
        objects={"Born": "born", "Mixture": "mixture"},
        label="Form",
        doc="Born squares the sum of bumps, so terms can cancel. Mixture squares each bump's weight.",
    )
    signed = param.Boolean(
        label="Signed cores", doc="Draw the cores from [−1, 1], not [0, 1]. The density gets more lumps."
    )
    seed = param.Integer(0, bounds=(0, 10**6), label="Seed", doc="Decides the random cores.")

    window = param.NumericTuple((0, 0, 1), doc="The centre of the square that is shown, and half its side.")
    recentre = param.Event(label="Find the density", doc="Move the axes to where the density now lies.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._sliding = False
        if "chain" not in settings:
            self._use_preset()
        self._follow_chain()

    @property
    def workbench(self) -> Workbench:
        sizes = self.basis_1, self.basis_2
        return _workbench(self.chain, self.rank, sizes, self.form, self.seed, self.signed)

    def entries(self) -> dict[str, Entry]:
        """For the address. The window comes last, as the others move it."""
        return {
            "preset": Entry(self, "preset", written=self.preset != OWN),
            "chain": _ChainEntry(self, "chain", written=self.preset == OWN),
            "core_rank": Entry(self, "rank"),
            "basis_1": Entry(self, "basis_1"),
            "basis_2": Entry(self, "basis_2"),
            "form": Entry(self, "form"),
            "signed": Entry(self, "signed"),
            "core_seed": Entry(self, "seed"),
            "window": _WindowEntry(self, "window", written=self._framed != (self.chain, self.window)),
        }

    @param.depends("preset", watch=True)
    def _use_preset(self) -> None:
        if self.preset != OWN and self.chain != PRESET_CHAINS[self.preset]:
            self.chain = PRESET_CHAINS[self.preset]

    @param.depends("add", watch=True)
    def _add(self) -> None:
        if name := self.add:
            self.add = ""
            self.chain = (*self.chain, Link(name))

    @param.depends("chain", watch=True)
    def _follow_chain(self) -> None:
        self.preset = next((key for key, chain in PRESET_CHAINS.items() if chain == self.chain), OWN)
        if not self._sliding:
            self.knobs = [self._knobs(link) for link in self.chain]
            self._frame()

    @param.depends("recentre", "basis_1", "basis_2", watch=True)
    def _frame(self) -> None:
        # The cores are left out, so that another rank or seed never moves the axes.
        ends = np.array(Workbench(self.chain, basis_sizes=(self.basis_1, self.basis_2)).window(0.98))
        half = np.clip(np.ptp(ends, axis=1).max() / 2, NARROWEST, WIDEST)
        x, y = ends.mean(axis=1).clip(-WIDEST, WIDEST)
        self._framed = self.chain, tuple(round(float(each), 2) for each in (x, y, half))
        self.window = self._framed[1]
        self.param.trigger("window")  # the address drops it, even if it has not moved

    def _knobs(self, link: Link) -> Knobs:
        knobs = knobs_for(link.name)()
        knobs.show(link)
        knobs.param.watch(self._slide, list(knobs.sliders))
        knobs.param.watch(self._rearrange, ["earlier", "remove"])
        return knobs

    def _slide(self, *_: Any) -> None:
        self._sliding = True
        try:
            self.chain = tuple(knobs.link for knobs in self.knobs)
        finally:
            self._sliding = False

    def _rearrange(self, event: param.parameterized.Event) -> None:
        if event.obj in self.knobs:  # a second click may come from a card that is gone
            links, place = list(self.chain), self.knobs.index(event.obj)
            link = links.pop(place)
            if event.name == "earlier":
                links.insert(max(place - 1, 0), link)
            self.chain = tuple(links)


_workbench = lru_cache(64)(Workbench)  # every picture asks for it, many times a second


def _words(*numbers: float) -> list[str]:
    return [repr(float(number)).removesuffix(".0") for number in numbers]


@dataclass(frozen=True)
class _ChainEntry(Entry):
    """As in `warp_0.5_0_0_0,shear`. A name alone is the identity."""

    owner: Bench

    def text(self) -> str | None:
        links = ("_".join([link.name, *_words(*link.values)]) for link in self.owner.chain)
        return (",".join(links) or "none") if self.written else None

    def read(self, text: str) -> None:
        links = [] if text in ("", "none") else [each.split("_") for each in text.split(",", MAX_CHAIN)]
        try:
            self.owner.chain = tuple(Link(name, tuple(map(float, values))) for name, *values in links)
        except ValueError as error:
            raise ValueError(
                f"up to {MAX_CHAIN} of {', '.join(TRANSFORMS)}, each alone or with a value within reach "
                "of each of its sliders, as in warp_0.5_0_0_0,shear"
            ) from error


@dataclass(frozen=True)
class _WindowEntry(Entry):
    owner: Bench

    def text(self) -> str | None:
        return ",".join(_words(*self.owner.window)) if self.written else None

    def read(self, text: str) -> None:
        expected = f"x,y,half: a square's centre and half its side, from {NARROWEST:g} to {WIDEST:,g}"
        try:
            x, y, half = map(float, text.split(","))
        except ValueError as error:
            raise ValueError(expected) from error
        if not (abs(x) <= WIDEST and abs(y) <= WIDEST and NARROWEST <= half <= WIDEST):
            raise ValueError(expected)
        self.owner.window = x, y, half
