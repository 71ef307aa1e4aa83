"""The settings of a tensor-train fit."""

from dataclasses import dataclass

from knothe.core.limits import MAX_BASIS_SIZE, MAX_RANK, check_count
from knothe.core.state import Stateful
from knothe.tt.transforms import transform_named

MAX_TRANSFORMS = 16
MAX_STEPS = 100_000
MAX_CORE_PARAMETERS = 5_000_000
MAX_CHAIN_PARAMETERS = 20_000


@dataclass(frozen=True)
class TTParams(Stateful):
    """How large a `TTDensity` is, and how long it may train.

    rank: the most that each bond may carry; rank 1 makes the columns independent.
    basis_size: bumps along each axis.
    transforms: names from `TRANSFORMS`, applied in order to the standardised data.
    max_steps: training normally stops well before this, on held-out likelihood.
    patience: rounds (a few steps each) without a better held-out likelihood before it stops.
    """

    rank: int = 8
    basis_size: int = 16
    transforms: tuple[str, ...] = ()
    max_steps: int = 500
    patience: int = 2

    kind = "tt.params"

    def __post_init__(self) -> None:
        if not isinstance(self.transforms, tuple | list):
            raise ValueError(f"transforms must be a tuple of names, got {self.transforms!r}.")
        check_count("The number of transforms", len(self.transforms), 0, MAX_TRANSFORMS)
        for name in self.transforms:
            transform_named(name)
        object.__setattr__(self, "transforms", tuple(self.transforms))
        ranges = {
            "rank": (1, MAX_RANK),
            "basis_size": (2, MAX_BASIS_SIZE),
            "max_steps": (0, MAX_STEPS),
            "patience": (1, MAX_STEPS),
        }
        for name, (low, high) in ranges.items():
            object.__setattr__(self, name, check_count(name, getattr(self, name), low, high))

    def ranks(self, dim: int) -> list[int]:
        """All dim + 1 ranks. Near either end a bond has less to carry than `rank`."""
        return [min(self.rank, self.basis_size ** min(k, dim - k)) for k in range(dim + 1)]
