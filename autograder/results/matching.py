"""Works out which student of the roster each submission is from. Where in doubt, it matches no one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from autograder.report import Receipt
from autograder.results.roster import Student, id_key
from autograder.results.tables import squashed

T = TypeVar("T")


def index(items: Iterable[T], names: Callable[[T], Iterable[str]]) -> dict[str, list[T]]:
    """Return the items that go by each name, under its `id_key`."""
    found = defaultdict(list)
    for item in items:
        for key in {id_key(name) for name in names(item) if name}:
            found[key].append(item)
    return dict(found)


def names_of(student: Student) -> list[str]:
    """List every name by which a platform or a table may know the student."""
    return [student.id, student.email, student.github, student.canvas, *student.aliases]


def match(
    receipts: Mapping[str, Receipt], roster: Sequence[Student], participants: Mapping[str, Sequence[str]]
) -> dict[str, Student]:
    """Find the student of each submission, by its id. `participants` is from Moodle's worksheet."""
    by_id = index(roster, lambda student: [student.id])
    by_any = index(roster, names_of)
    by_mailbox = index(roster, lambda student: [student.email.partition("@")[0]])
    by_canvas = index(roster, lambda student: [student.canvas])
    by_github = index(roster, lambda student: [student.github])
    by_name = index(roster, _spellings)
    namesakes = Counter(squashed(receipt.name or "") for receipt in receipts.values())

    def candidates(submission: str, receipt: Receipt) -> list[Student]:
        key, name = id_key(submission), squashed(receipt.name or "")
        named = by_name.get(name, []) if namesakes[name] == 1 else []
        if receipt.platform == "moodle":
            # A participant number is no one's id, though it may look like one.
            aliases = participants.get(key, ())
            known = [by_any.get(id_key(alias)) for alias in (f"Participant {key}", *aliases)]
            # A roster's student with another address is a namesake.
            has_address = any("@" in alias for alias in aliases)
            named = [student for student in named if not (has_address and student.email)]
            return next(filter(None, known), named)
        if receipt.platform == "canvas":
            # The roster's ids may be Canvas's, or a university's that equal them by chance.
            numbered = [student for student in by_id.get(key, []) if student in by_name.get(name, [student])]
            return by_canvas.get(key) or [student for student in numbered or named if not student.canvas]
        if receipt.platform == "github":
            return by_github.get(key) or [student for student in by_id.get(key, []) if not student.github]
        return by_id.get(key) or by_any.get(key) or by_mailbox.get(key, [])

    found = {submission: candidates(submission, receipt) for submission, receipt in receipts.items()}
    return {submission: students[0] for submission, students in found.items() if len(students) == 1}


def _spellings(student: Student) -> list[str]:
    """Canvas writes "lovelaceada", Moodle "Ada Lovelace", and a roster either."""
    words = re.split(r"[\s,]+", student.name)
    return [squashed("".join(words[k:] + words[:k])) for k in range(len(words))]
