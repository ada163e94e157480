"""Puts a student's feedback on a branch of their repository that shares nothing with their work.

The branch holds no workflow, so a push to it starts none, and the student's own next push needs no merge.
"""

from collections.abc import Sequence
from pathlib import Path

from autograder.platforms.github.git import STAFF_EMAIL
from autograder.platforms.github.repositories import Clone, Outcome
from autograder.report import Report

RETURNED, WOULD_RETURN, UNCHANGED, SKIPPED = "returned", "would return", "unchanged", "skipped"
_README = """# Your feedback on {lab}

GitHub shows a web page only as its source. Open [feedback.html](feedback.html), choose *Download raw file*,
and open that file in your browser.

The course staff write this branch. Keep your own work on the default branch.
"""


def return_feedback(
    clone: Clone, reports: Sequence[Report], pages: Path, branch: str, dry_run: bool
) -> Outcome:
    """`reports` are all that are this student's, and `pages` is the folder of the class's feedback."""
    if obstacle := _obstacle(clone, reports, pages):
        return Outcome(SKIPPED, obstacle)
    git, repository, lab = clone.git, clone.repository, reports[0].lab
    where = f"{repository.full_name}, branch {branch}"
    page = (pages / f"{reports[0].student}.html").read_bytes()
    listing = ""
    for name, content in {"README.md": _README.format(lab=lab).encode(), "feedback.html": page}.items():
        listing += f"100644 blob {git.text('hash-object', '-w', '--stdin', stdin=content)}\t{name}\n"
    tree = git.text("mktree", stdin=listing.encode())
    tip = git.find_commit(f"refs/heads/{branch}")
    if tip:
        last = git.text("rev-list", "--max-count=1", "--no-commit-header", "--format=%T %ce", tip)
        old_tree, _, committer = last.partition(" ")
        if old_tree == tree:
            return Outcome(UNCHANGED, where)
        # The template's first commit is the staff's too, but holds the lab.
        names = git.text("ls-tree", "--name-only", tip).split("\n")
        if committer != STAFF_EMAIL or names != ["README.md", "feedback.html"]:
            return Outcome(SKIPPED, f"{where} holds the student's own work. Choose another with --branch.")
    if repository.archived:
        return Outcome(SKIPPED, f"{repository.full_name} is archived, and takes no push.")
    if dry_run:
        return Outcome(WOULD_RETURN, where)
    parents = ["-p", tip] if tip else []
    commit = git.text("commit-tree", *parents, "-m", f"Return feedback on {lab} [skip ci]", tree)
    # Never forced: if the branch has moved since it was fetched, the push fails.
    git.run("push", "--quiet", "--no-signed", "origin", f"{commit}:refs/heads/{branch}")
    return Outcome(RETURNED, where)


def _obstacle(clone: Clone, reports: Sequence[Report], pages: Path) -> str | None:
    name = clone.repository.full_name
    if not reports:
        return "No submission of theirs has been graded."
    if len(reports) > 1:
        return f"{' and '.join(report.student for report in reports)} are both theirs. Remove one."
    (report,) = reports
    if not (pages / f"{report.student}.html").is_file():
        return f"There is no page for {report.student}. Run `autograder feedback {report.lab}`."
    if (origin := report.receipt.repository or name).lower() != name.lower():
        return f"The graded work came from {origin}, not {name}. Check --prefix, or collect and grade again."
    if not clone.repository.private:
        return f"{name} is public, and a grade is not. Make it private."
    if not clone.git.find_commit(f"refs/heads/{clone.repository.default_branch}"):
        return f"{name} is empty, so this would become its default branch."
    return None
