"""Where samples come from: built-in targets, and users' files."""

from knothe.data.target import Target
from knothe.data.targets import TARGETS

__all__ = ["TARGETS", "Target"]
