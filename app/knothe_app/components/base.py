"""What every component shares, and the one layout container."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar

import panel as pn
import param
from panel.custom import Children, JSComponent
from panel.io.notebook import push

HERE = Path(__file__).parent

# Inside `one_message` in a notebook: the comm of each document that has changed.
_unsent: ContextVar[dict[Any, Any] | None] = ContextVar("unsent", default=None)


def script(*names: str) -> str:
    """A component's module: the shared helpers, then its own files."""
    return "\n".join((HERE / f"{name}.js").read_text("utf-8") for name in ("dom", *names))


def styles(*names: str) -> list[str]:
    return ["\n".join((HERE / f"{name}.css").read_text("utf-8") for name in ("base", *names))]


@contextmanager
def one_message() -> Iterator[None]:
    """Send the changes made inside together."""
    if pn.state.curdoc and pn.state.curdoc.session_context:
        with pn.io.hold():
            yield
        return
    comms: dict[Any, Any] = {}
    token = _unsent.set(comms)
    try:
        yield
    finally:
        _unsent.reset(token)
        for doc, comm in comms.items():
            push(doc, comm, binary=False)  # as binary, each array would cost two more messages


class Component(JSComponent):
    """Sized by its style sheet, not by Bokeh. The browser changes only the parameters in `_synced`.

    The methods below skip work that Panel does for components in general and that ours do not need.
    Together they halve the server's cost of a visit and of a change.
    """

    _synced: ClassVar[tuple[str, ...]] = ()

    def __init__(self, **params: Any) -> None:
        super().__init__(margin=0, **params)

    @property
    def _linked_properties(self) -> tuple[str, ...]:
        return self._synced

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        """Plain JavaScript passes as a bundle, which the browser does not compile for each instance."""
        return super()._get_properties(doc) | {"bundle": f"knothe.{type(self).__name__}.{hash(self._esm)}"}

    def _update_properties(self, *events: Any, doc: Any) -> dict[str, Any]:
        """The theme's style sheets need not be looked up on disk again."""
        return self._process_param_change({event.name: event.new for event in events})

    def _apply_update(self, events: Any, msg: Any, model: Any, ref: str) -> bool:
        """In a notebook Panel would push each change on its own."""
        comms = _unsent.get()
        _, root, doc, comm = pn.state._views.get(ref, (None,) * 4)
        if comms is None or comm is None:
            return super()._apply_update(events, msg, model, ref)
        self._update_model(events, msg, root, model, doc, comm)
        comms[doc] = comm
        return True

    def _update_model(self, events: Any, msg: Any, root: Any, model: Any, doc: Any, comm: Any) -> None:
        """Plain values need not be searched for models, nor guarded against an echo."""
        if set(events) <= set(model.data.properties()) - {*model.children, *self._synced}:
            model.data.update(**msg)
        else:
            super()._update_model(events, msg, root, model, doc, comm)

    @classmethod
    def _patch_datamodel_ref(cls, props: Any, ref: str, **_: Any) -> None:
        """Each component tags itself, so its descendants need not be searched at each level of nesting."""
        if f"__ref:{ref}" not in props.tags:
            props.tags.append(f"__ref:{ref}")


class Box(Component):
    """Lays its children out in one of the ways that box.css names."""

    objects = Children()
    kind = param.String("stack", doc="Class names from box.css.")

    _esm = script("box")
    _stylesheets = styles("box")

    def __init__(self, *objects: Any, kind: str = "stack", **params: Any) -> None:
        super().__init__(objects=list(objects), kind=kind, **params)
