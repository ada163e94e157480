"""Takes a lab from the first release, which kept its marks in nbgrader's gradebook, into the log."""

import hashlib
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from autograder.platforms.nbgrader.database import Database
from autograder.platforms.nbgrader.entered import AUTHOR, LEFT_OPEN
from autograder.platforms.nbgrader.gradebook import Gradebook
from autograder.results.entries import Entry, Filing, Mark, Move, Upgrade
from autograder.results.first_release import PREFIX, assumed_provenance
from autograder.results.nbgrader_dates import WHOLE_LAB
from autograder.results.records import Records
from autograder.results.shelf import summarise

COPY = "gradebook.db.before-upgrade"
_ANSWERS = "SELECT student, name, digest, current, manual_score, extra_credit, comment FROM autograder_answer"


def needs_upgrade(db: Database, lab: str) -> bool:
    """Tell whether the gradebook still has the first release's bookkeeping for a lab."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'autograder_import'").fetchall():
        return False
    return bool(db.execute("SELECT 1 FROM autograder_import WHERE lab = ?", (lab,)).fetchall())


def upgrade(book: Gradebook, records: Records) -> None:
    """Append all of the lab's marks to the log in one transaction, and then drop the old bookkeeping."""
    records.course.remember_releases(book.lab)
    with records.writing() as entries:
        if not records.log.is_upgraded:
            entries += [*_entries(book, records), Upgrade(author=AUTHOR)]
    _note_dates(book, records)
    for table in ("autograder_import", "autograder_answer"):
        book.db.execute(f"DELETE FROM {table} WHERE lab = ?", (book.lab,))


def _entries(book: Gradebook, records: Records) -> Iterator[Entry]:
    rows = book.rows()
    versions: dict[str, dict[str, str]] = {}
    set_aside = set()
    # Marks on earlier versions of an answer come first, so that each answer's present mark is its latest.
    answers = book.db.execute(f"{_ANSWERS} WHERE lab = ? ORDER BY current, rowid", (book.lab,)).fetchall()
    for student, name, digest, is_current, score, extra, comment in answers:
        row, doubt = rows.get(student, {}).get(name), None
        if is_current and row:
            versions.setdefault(student, {})[name] = PREFIX + digest
            score, extra, is_open, comment = row.boxes
            if is_open and score is not None:
                if (student, name) in set_aside and name in records.lab.names:
                    continue  # an override that was given to earlier code, and waits for a person
                doubt = LEFT_OPEN
        elif score is not None or extra:
            set_aside.add((student, name))
        is_marked = score is not None or extra or comment
        # An entry without points shows that no override waits.
        if is_marked or (is_current and (student, name) in set_aside and name in records.lab.names):
            yield Mark(
                author=AUTHOR,
                submission=unquote(student),
                name=name,
                version=PREFIX + digest,
                out_of=row.max_score if row else records.maxima.get(name, 0),
                score=score,
                extra_credit=extra,
                comment=comment or "",
                doubt=doubt,
            )
    present = {name for own in rows.values() for name in own}
    for name in sorted({name for _, name in set_aside} - present):
        yield Move(author=AUTHOR, old=name, new=None, reason="It had left the lab before the upgrade.")
    yield from _filings(book, records, versions)


def _filings(book: Gradebook, records: Records, versions: Mapping[str, dict[str, str]]) -> Iterator[Filing]:
    """Yield a filing for each report.

    Only a report that the gradebook had imported gets a digest, and counts.
    """
    query = "SELECT student, report FROM autograder_import WHERE lab = ?"
    imported = dict(book.db.execute(query, (book.lab,)).fetchall())
    provenance = assumed_provenance(records.course, records.lab)
    for student, digest in imported.items():
        submission, summary = unquote(student), None
        if records.shelf.path(submission).exists():
            report, content = records.shelf.read(submission)
            if hashlib.sha256(report.model_dump_json(exclude_defaults=True).encode()).hexdigest() == digest:
                summary = summarise(report, content)
        yield Filing(
            author=AUTHOR,
            submission=submission,
            digest=summary.digest if summary else "",
            file=summary.file if summary else "",
            submitted_at=summary.report.receipt.submitted_at if summary else None,
            versions=versions.get(student, {}),
            provenance=provenance,
        )


def _note_dates(book: Gradebook, records: Records) -> None:
    """Note the gradebook's dates as the engine's own, where course.toml has such dates.

    The first release copied them from there.
    """
    settings = records.course.settings.of_lab(book.lab)
    dates = {WHOLE_LAB: book.due()} if settings.due else {}
    if settings.extensions:
        dates |= {unquote(student): row.extension for student, row in book.submissions().items()}
    book.note_dates(dates)
