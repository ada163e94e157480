"""Copies the notebook that counts from a student's repository, with a receipt for it."""

import hashlib
import shutil
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import Path

from autograder.errors import Refused
from autograder.intake.entries import Entry, folder_entries
from autograder.intake.work import MAX_NOTEBOOKS, read_work
from autograder.lab import Lab
from autograder.platforms.downloads import RECEIPT_FILE
from autograder.platforms.github.api import GitHub
from autograder.platforms.github.git import Git
from autograder.platforms.github.history import Version, obtain, versions
from autograder.platforms.github.repositories import Clone, Outcome
from autograder.report import Receipt
from autograder.student.notebooks import notebooks_among

COLLECTED, EMPTY, SKIPPED = "collected", "empty", "skipped"
_DIGESTS_FILE = ".collected"


def collect(lab: Lab, github: GitHub, clone: Clone, submitted: Path, cutoff: datetime | None) -> Outcome:
    """Copy a team's last work before `cutoff` to `submitted`, with the time at which it was pushed."""
    git, repository = clone.git, clone.repository
    # A group's work is filed as one member's, and stays with whoever has it from an earlier run.
    folders = {member: submitted / member.github / lab.name for member in clone.team.named_members}
    student = max(folders, key=lambda member: folders[member].exists())
    folder = folders[student]
    if not _was_collected(folder):
        return Outcome(SKIPPED, f"{folder} holds files that were not collected. Move them to collect anew.")
    head = git.find_commit(f"refs/heads/{repository.default_branch}")
    if head is None:
        return Outcome(EMPTY, f"{repository.full_name} has no commit.{_kept(folder)}")
    history = versions(git, head, github.pushes(repository))
    late = list(takewhile(lambda version: cutoff is not None and version.time > cutoff, history))
    history = history[len(late) :]
    if not history:
        return _withdraw(folder, "Nothing was pushed before the cut-off.")
    if not obtain(git, history[0].commit):
        return Outcome(
            SKIPPED, f"A forced push removed {history[0].commit[:7]}, which counts.{_kept(folder)}"
        )

    files = git.files(history[0].commit)
    notebooks = notebooks_among(files)
    counting, refusal = _counting(lab, notebooks)
    # Copy at most one notebook over the limit, which is enough for the grader to refuse the submission.
    copied = [entry for entry in notebooks if entry.reader][: MAX_NOTEBOOKS + 1]
    if not copied:
        return _withdraw(folder, refusal if notebooks else f"{repository.full_name} holds no notebook.")
    arrival, doubt = _arrival(git, history, {files[entry] for entry in counting})
    receipt = Receipt(
        platform="github",
        name=student.name or None,
        submitted_at=arrival.time,
        time_source=arrival.source,
        repository=repository.full_name,
        commit=arrival.commit,
    )
    try:
        _replace(folder, copied, receipt)
    except Refused as error:
        return Outcome(SKIPPED, f"A notebook {error}{_kept(folder)}")
    when = f"{arrival.time:%Y-%m-%d %H:%M:%S %Z}"
    how = (
        f"pushed {when}."
        if arrival.source == "push"
        else f"dated {when} by its commit; no push is on record."
    )
    ignored = "What was pushed after the cut-off is ignored." if late else ""
    details = [f"{arrival.commit[:7]}, {how}", ignored, doubt, refusal]
    return Outcome(COLLECTED, " ".join(filter(None, details)))


def _counting(lab: Lab, notebooks: list[Entry]) -> tuple[list[Entry], str]:
    """Return the file that the grader will pick; or all of them, and why it will pick none."""
    try:
        chosen = read_work(lab, notebooks).file
    except Refused as error:
        return notebooks, str(error)
    return [entry for entry in notebooks if f"{chosen}/".startswith(f"{entry.path}/")], ""


def _arrival(git: Git, history: Sequence[Version], blobs: set[str]) -> tuple[Version, str]:
    """Return the version since which the branch has held this content, under whatever name."""
    arrival = history[0]
    for version in history[1:]:
        if not obtain(git, version.commit):
            return arrival, "A forced push removed the version before it, so the notebook may be older."
        if not blobs <= set(git.files(version.commit).values()):
            break
        arrival = version
    return arrival, ""


def _digests(folder: Path) -> list[str]:
    files = [entry for entry in folder_entries(folder) if not entry.is_folder]
    return sorted(hashlib.sha256(entry.reader() if entry.reader else b"").hexdigest() for entry in files)


def _was_collected(folder: Path) -> bool:
    """Tell whether all in the folder can be had from GitHub again. Staff may have put a mended file there."""
    if not folder.exists():
        return True
    listing = folder / _DIGESTS_FILE
    return set(_digests(folder)) <= set(listing.read_text().split() if listing.exists() else ())


def _kept(folder: Path) -> str:
    return " The copy from an earlier run stays." if folder.exists() else ""


def _withdraw(folder: Path, reason: str) -> Outcome:
    """Remove what an earlier run collected, since it may be from after this run's cut-off."""
    if folder.exists():
        report = f"reports/{folder.name}/{folder.parent.name}.json"
        reason += f" The copy from an earlier run is removed. If you graded it, delete {report}."
    _remove(folder)
    return Outcome(EMPTY, reason)


def _replace(folder: Path, entries: Sequence[Entry], receipt: Receipt) -> None:
    # Beside the students' folders and hidden, so that what an interruption leaves is nobody's submission.
    staged = folder.parents[1] / f".{folder.parent.name}.{folder.name}.partial"
    shutil.rmtree(staged, ignore_errors=True)
    for entry in entries:
        (staged / entry.path).parent.mkdir(parents=True, exist_ok=True)
        (staged / entry.path).write_bytes(entry.read())
    (staged / RECEIPT_FILE).write_text(receipt.model_dump_json(indent=1) + "\n", encoding="utf-8")
    (staged / _DIGESTS_FILE).write_text("\n".join(_digests(staged)))
    _remove(folder)
    folder.parent.mkdir(exist_ok=True)
    staged.rename(folder)


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
        # An empty folder would be graded, as a submission without a notebook.
        if not any(folder.parent.iterdir()):
            folder.parent.rmdir()
