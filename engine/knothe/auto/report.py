"""What `fit` chose, and what came close."""

from collections.abc import Sequence
from dataclasses import dataclass

from knothe.auto.candidates import Candidate
from knothe.core.state import Stateful


@dataclass(frozen=True)
class Entry(Stateful):
    """`loss` is on the validation rows, in nats; `error` is the standard error of its gap to the choice."""

    label: str
    loss: float
    error: float
    n_parameters: int

    kind = "auto.entry"


@dataclass(frozen=True)
class Report(Stateful):
    chosen: Entry
    others: tuple[Entry, ...]  # best first
    notes: tuple[str, ...]

    kind = "auto.report"

    @classmethod
    def of(
        cls, chosen: Candidate, tried: Sequence[Candidate], log_det: float, notes: tuple[str, ...]
    ) -> "Report":
        def entry(one: Candidate) -> Entry:
            return Entry(one.label, one.loss - log_det, one.error_against(chosen), one.n_parameters)

        others = sorted((one for one in tried if one is not chosen), key=lambda one: one.loss)
        return cls(entry(chosen), tuple(map(entry, others)), notes)

    def __str__(self) -> str:
        chosen = self.chosen
        lines = [
            f"Chose {chosen.label}: {chosen.n_parameters:,} parameters, validation loss {chosen.loss:.3f}."
        ]
        if self.others and self.others[0].loss < chosen.loss:
            lines[0] += " Larger models did not do clearly better."
        if self.others:
            lines.append(f"Closest of {len(self.others)} others (loss against it, in nats):")
        lines += [
            f"  {one.loss - chosen.loss:+.3f} ± {one.error:.3f}  {one.label}, {one.n_parameters:,} parameters"
            for one in self.others[:3]
        ]
        return "\n".join([*lines, *self.notes])
