"""A form made from the parameters of a `Parameterized`, in step with them both ways."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import param

from knothe_app.components.base import Component, one_message, script, styles

Sections: TypeAlias = Mapping[str, Sequence[str]]  # parameter names under each heading; "" for none

LOOKS = {
    param.Event: "button",
    param.Boolean: "switch",
    param.ListSelector: "chain",
    param.Selector: "menu",
    param.Number: "slider",
}


def _options(parameter: param.Selector) -> dict[str, Any]:
    return dict(parameter.get_range())


class Controls(Component):
    """A parameter's type picks its control; its label, doc, bounds and objects fill it in.

    `sections` may be a function, which is asked again after each change. `looks` picks another
    control for a name: "buttons" or "tabs" for a selector, "log", "number" or "position" for a number,
    "pad" for a drawing, "play" for a boolean, "back" or "forward" for an event.
    """

    form = param.Dict(doc="The fields with their values, and the last of the browser's edits that was seen.")
    kind = param.String("column", doc='"column", "bar", "player", or "compact" for a bar with no labels.')

    _esm = script("fields", "controls")
    _stylesheets = styles("controls")

    def __init__(
        self,
        owner: param.Parameterized,
        sections: Sequence[str] | Sections | Callable[[], Sequence[str] | Sections],
        looks: Mapping[str, str] | None = None,
        folded: Sequence[str] = (),
        **params: Any,
    ) -> None:
        super().__init__(**params)
        self._owner, self._sections, self._looks, self._folded = owner, sections, looks or {}, folded
        self._seen, self._problem, self._editing = 0, "", False
        owner.param.watch(self.refresh, list(owner.param))
        self.refresh()

    def refresh(self, *_: Any) -> None:
        """Read the parameters again. Call it after changing only their bounds or objects."""
        if self._editing:
            return
        sections = self._sections() if callable(self._sections) else self._sections
        named = sections if isinstance(sections, Mapping) else {"": sections}
        described = [
            {"heading": heading, "folded": heading in self._folded, "fields": list(map(self._field, names))}
            for heading, names in named.items()
            if names
        ]
        self.form = {"sections": described, "seen": self._seen, "problem": self._problem}
        self._problem = ""

    def _field(self, name: str) -> dict[str, Any]:
        parameter, value = self._owner.param[name], getattr(self._owner, name)
        look = self._looks.get(name) or next(v for kind, v in LOOKS.items() if isinstance(parameter, kind))
        spec: dict[str, Any] = {
            "name": name,
            "look": look,
            "label": parameter.label,
            "help": " ".join((parameter.doc or "").split()),
        }
        if isinstance(parameter, param.Selector):
            options = _options(parameter)
            spec["options"], position = list(options), list(options.values()).index
            value = list(map(position, value)) if look == "chain" else position(value)
        elif isinstance(parameter, param.Number):
            spec["low"], spec["high"] = parameter.get_soft_bounds()
            spec["step"] = parameter.step or (1 if isinstance(parameter, param.Integer) else "any")
        return {"spec": spec, "value": value}

    def _handle_msg(self, edit: dict[str, Any]) -> None:
        with one_message():
            self._apply(edit)

    def _apply(self, edit: dict[str, Any]) -> None:
        self._editing = True
        try:
            shown = [field["spec"]["name"] for part in self.form["sections"] for field in part["fields"]]
            for name, value in edit["values"].items():
                if name in shown:
                    setattr(self._owner, name, self._decoded(name, value))
        except (ValueError, IndexError) as error:
            self._problem = str(error)
        finally:
            self._seen, self._editing = edit["number"], False
            self.refresh()

    def _decoded(self, name: str, value: Any) -> Any:
        parameter = self._owner.param[name]
        if not isinstance(parameter, param.Selector):
            return value
        objects = list(_options(parameter).values())
        return [objects[k] for k in value] if isinstance(value, list) else objects[value]
