"""What every component shares, and the one layout container."""

from pathlib import Path
from typing import Any

import param
from panel.custom import Children, JSComponent

HERE = Path(__file__).parent


def script(*names: str) -> str:
    """A component's module: the shared helpers, then its own files."""
    return "\n".join((HERE / f"{name}.js").read_text("utf-8") for name in ("dom", *names))


def styles(*names: str) -> list[str]:
    return ["\n".join((HERE / f"{name}.css").read_text("utf-8") for name in ("base", *names))]


class Component(JSComponent):
    """Sized by its style sheet, not by Bokeh."""

    def __init__(self, **params: Any) -> None:
        super().__init__(margin=0, **params)

    @classmethod
    def _patch_datamodel_ref(cls, props: Any, ref: str) -> None:
        """Panel would search all descendants, at each level of nesting. Each of ours tags itself."""
        props.tags.append(f"__ref:{ref}")


class Box(Component):
    """Lays its children out in one of the ways that box.css names."""

    objects = Children()
    kind = param.String("stack", doc="Class names from box.css.")

    _esm = script("box")
    _stylesheets = styles("box")

    def __init__(self, *objects: Any, kind: str = "stack", **params: Any) -> None:
        super().__init__(objects=list(objects), kind=kind, **params)
