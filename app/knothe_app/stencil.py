"""Copies of a rendered figure. HoloViews renders a plot once for the process, not for each visitor."""

from dataclasses import replace
from typing import Any

from bokeh.core.property.vectorization import Field
from bokeh.model import Model
from bokeh.models import Plot


class Stencil:
    """The settings of a Bokeh model and of all that it refers to, from which to build it again."""

    def __init__(self, root: Model) -> None:
        self._root = root
        self._settings = {
            model: model.properties_with_values(include_defaults=False) for model in root.references()
        }

    def copy(self) -> dict[Model, Any]:
        """A new model for each original one. No two copies share anything that can change."""
        copies: dict[Model, Any] = {}

        def copied(value: Any) -> Any:
            if isinstance(value, Model):
                if value not in copies:
                    # A `figure` would add axes of its own, so its plain base class stands in.
                    kind = Plot if isinstance(value, Plot) else type(value)
                    copies[value] = kind(**copied(self._settings[value]))
                return copies[value]
            if isinstance(value, Field):
                return replace(value, transform=copied(value.transform))
            if isinstance(value, dict):
                return {key: copied(each) for key, each in value.items()}
            return [copied(each) for each in value] if isinstance(value, list) else value

        copied(self._root)
        return copies
