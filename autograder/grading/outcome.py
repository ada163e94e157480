"""How each check of one suite ended on one program."""

import json
from dataclasses import dataclass
from typing import Any

_LABEL_WIDTH = 10
_NEVER_RAN = ("Blank", "SyntaxError", "IndentationError", "NameError", "ModuleNotFoundError")


@dataclass(frozen=True)
class Failure:
    """Why a check failed: the parts that a student reads, and the evidence that identifies the mistake."""

    headline: str
    evidence: dict[str, Any]
    call: str | None = None
    got: str | None = None
    expected: str | None = None
    line: str | None = None  # the text of the line at `location`
    location: tuple[int, int] | None = None  # the student's cell, and the line in it

    @property
    def message(self) -> str:
        """Lay out the parts as plain text."""
        rows = {"Line:": self.line, "Called:": self.call, "Got:": self.got, "Expected:": self.expected}
        lines = [
            label.ljust(_LABEL_WIDTH) + text.replace("\n", "\n" + " " * _LABEL_WIDTH)
            for label, text in rows.items()
            if text is not None
        ]
        return "\n".join([self.headline, *lines])


@dataclass(frozen=True)
class CheckOutcome:
    """How one check ended, with the title, weight and hint that its suite gives it."""

    id: str
    title: str
    weight: float
    hint: str
    supporting: bool
    failure: Failure | None = None
    hidden: bool = False  # the check uses hidden data, so its failure quotes no value
    metric: str | None = None  # what the suite measured, as text

    @property
    def passed(self) -> bool:
        """Whether the check ran to its end without a failure."""
        return self.failure is None

    @property
    def evidence(self) -> dict[str, Any]:
        """What the failure saw. Empty where the check passed."""
        return self.failure.evidence if self.failure else {}

    @property
    def wants_hint(self) -> bool:
        """Whether the check failed on its subject. A hint would mislead where the code never got that far."""
        return not (self.passed or self.evidence.get("raised") in _NEVER_RAN or "stopped" in self.evidence)

    @property
    def raised(self) -> bool:
        """Whether the check failed because the answer raised an error."""
        return "raised" in self.evidence

    @property
    def reached_blank(self) -> bool:
        """Whether the check failed because it ran into a `???`."""
        return self.evidence.get("raised") == "Blank"


@dataclass(frozen=True)
class Selection:
    """Which of a suite's checks to run, by their ids. By default, all."""

    only: str | None = None
    first: tuple[str, ...] | None = None  # begin with these, and stop at the first check that fails


@dataclass(frozen=True)
class SuiteOutcome:
    """How the checks of one suite ended, in the order of the suite's file."""

    checks: tuple[CheckOutcome, ...]

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks)

    def to_json(self) -> str:
        """Return the outcome as text for the cache."""
        return json.dumps(self.checks, default=vars)

    @staticmethod
    def from_json(text: str) -> "SuiteOutcome":
        """Return the outcome that `to_json` wrote."""
        checks = []
        for fields in json.loads(text):
            if failure := fields["failure"]:
                failure["location"] = failure["location"] and tuple(failure["location"])
                fields["failure"] = Failure(**failure)
            checks.append(CheckOutcome(**fields))
        return SuiteOutcome(tuple(checks))
