"""The Knothe dashboard, served or in a notebook."""

from importlib import import_module
from typing import Any

__all__ = ["explore"]


def __getattr__(name: str) -> Any:
    # Panel takes seconds to import, and the launcher's --help does not need it.
    if name == "explore":
        return import_module("knothe_app.notebook").explore
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
