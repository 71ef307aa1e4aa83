"""Objects that can be taken apart into plain values and built again from them."""

import dataclasses
from typing import Any, ClassVar, Self, TypeAlias

# Values are None, booleans, numbers, strings, NumPy arrays, other `Stateful` objects, and
# tuples and string-keyed dicts of those. Lists come back from a file as tuples.
State: TypeAlias = dict[str, Any]

KINDS: dict[str, type["Stateful"]] = {}


class Stateful:
    """A class that names a `kind` can be saved. A dataclass needs nothing more.

    Kinds and field names are part of the file format. A file may come from anyone, so
    `from_state` (for a dataclass, `__post_init__`) checks shapes and limits and raises `ValueError`.
    Kinds that live in `knothe.tt` start with "tt.", which tells the loader to import it.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in cls.__dict__:
            KINDS[cls.kind] = cls

    def state(self) -> State:
        assert dataclasses.is_dataclass(self)
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.init}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)
