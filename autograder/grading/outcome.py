"""The outcome of one suite on one program."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class CheckOutcome:
    """One check's outcome."""

    id: str
    title: str
    weight: float
    hint: str
    supporting: bool
    message: str = ""
    location: tuple[int, int] | None = None
    evidence: dict[str, Any] | None = None  # None where the check passed

    @property
    def passed(self) -> bool:
        return self.evidence is None

    @property
    def wants_hint(self) -> bool:
        """A hint is about the check's subject. It would mislead where the code never got that far."""
        evidence = self.evidence or {}
        never_ran = evidence.get("raised") in ("Blank", "SyntaxError", "IndentationError", "NameError")
        return not (self.passed or never_ran or "stopped" in evidence)

    @property
    def raised(self) -> bool:
        return self.evidence is not None and "raised" in self.evidence

    @property
    def reached_blank(self) -> bool:
        return self.evidence is not None and self.evidence.get("raised") == "Blank"


@dataclass(frozen=True)
class SuiteOutcome:
    verdicts: tuple[CheckOutcome, ...]

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    @property
    def total_weight(self) -> float:
        return sum(verdict.weight for verdict in self.verdicts)

    @property
    def share(self) -> float:
        """The part of the exercise's points that this earns."""
        return sum(verdict.weight for verdict in self.verdicts if self.earns(verdict)) / self.total_weight

    def earns(self, verdict: CheckOutcome) -> bool:
        if not verdict.passed or not verdict.supporting:
            return verdict.passed
        return any(other.passed and not other.supporting for other in self.verdicts)

    def to_json(self) -> str:
        return json.dumps([vars(verdict) for verdict in self.verdicts])

    @staticmethod
    def from_json(text: str) -> "SuiteOutcome":
        rows = json.loads(text)
        return SuiteOutcome(
            tuple(
                CheckOutcome(**row | {"location": row["location"] and tuple(row["location"])}) for row in rows
            )
        )
