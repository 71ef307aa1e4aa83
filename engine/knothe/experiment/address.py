"""Settings as the query of an address, so that a link gives the same picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import param

from knothe.data import TARGETS
from knothe.experiment.experiment import Experiment
from knothe.experiment.families import FAMILIES

TRUTHS = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class Entry:
    """A parameter that has a key in the address. It is left out while it has its `default`."""

    owner: param.Parameterized
    name: str
    default: Any = None  # None for the parameter's own
    written: bool = True  # False while the parameter has no effect

    def text(self) -> str | None:
        value = getattr(self.owner, self.name)
        default = type(self.owner).param[self.name].default if self.default is None else self.default
        if value == default or not self.written:
            return None
        if isinstance(value, list):
            return ",".join(map(str, value))
        return str(int(value) if isinstance(value, bool) else value)

    def read(self, text: str) -> None:
        """Set the parameter, or raise ValueError saying what it takes."""
        parameter = self.owner.param[self.name]
        try:
            setattr(self.owner, self.name, _parsed(parameter, text))
        except (KeyError, ValueError) as error:
            raise ValueError(_expected(parameter)) from error


def _parsed(parameter: param.Parameter, text: str) -> Any:
    if isinstance(parameter, param.Selector):
        known = {str(each).lower(): each for each in parameter.objects}
        if isinstance(parameter, param.ListSelector):
            return [known[word] for word in text.lower().split(",") if word]
        return known[text.lower()]
    if isinstance(parameter, param.Boolean):
        return TRUTHS[text.lower()]
    if isinstance(parameter, param.Number):
        return int(text) if isinstance(parameter, param.Integer) else float(text)
    return text


def _expected(parameter: param.Parameter) -> str:
    if isinstance(parameter, param.Selector):
        amount = "any" if isinstance(parameter, param.ListSelector) else "one"
        return f"{amount} of {', '.join(map(str, parameter.objects))}"
    if isinstance(parameter, param.Number) and parameter.bounds and None not in parameter.bounds:
        kind = "a whole number" if isinstance(parameter, param.Integer) else "a number"
        return f"{kind} from {parameter.bounds[0]:,} to {parameter.bounds[1]:,}"
    return "1 or 0" if isinstance(parameter, param.Boolean) else "another value"


def experiment_entries(experiment: Experiment) -> dict[str, Entry]:
    """The target comes first, since it decides which settings are suggested. An upload is never in a link."""
    target, suggested = TARGETS.get(experiment.target), experiment.suggested()
    entries = {
        "target": Entry(experiment, "target", written=experiment.target != "data"),
        "drawing": Entry(experiment, "drawing", written=experiment.target == "draw"),
        "dim": Entry(experiment, "dim", written=bool(target and target.any_dim)),
        "samples": Entry(experiment, "n_samples"),
        "seed": Entry(experiment, "seed"),
        "model": Entry(experiment, "family"),
    }
    for key, family in FAMILIES.items():
        for name in family.settings:
            entries[name] = Entry(experiment, name, suggested.get(name), written=key == experiment.family)
    return entries


def read_query(entries: Mapping[str, Entry], query: Mapping[str, str]) -> list[str]:
    """Apply each value on its own. Return a notice for each that was refused, and so kept its default."""
    notices = []
    for key, entry in entries.items():
        if key in query:
            try:
                entry.read(query[key])
            except ValueError as error:
                notices.append(f"Ignored {key}={query[key][:40]} in the address: it takes {error}.")
    return notices


def write_query(entries: Mapping[str, Entry]) -> str:
    texts = {key: entry.text() for key, entry in entries.items()}
    return urlencode({key: text for key, text in texts.items() if text is not None}, safe=",")
