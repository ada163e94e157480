"""Puts a student's feedback on a branch of their repository that shares nothing with their work.

The branch holds no workflow, so a push to it starts none, and the student's own next push needs no merge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.platforms.github.git import STAFF_EMAIL
from autograder.platforms.github.repositories import Clone, Outcome, Repositories
from autograder.platforms.github.teams import alone
from autograder.report import Report
from autograder.results.roster import Student

RETURNED, WOULD_RETURN, UNCHANGED, SKIPPED = "returned", "would return", "unchanged", "skipped"
_README = """# Your feedback on {lab}

GitHub shows a web page only as its source. Open [feedback.html](feedback.html), choose *Download raw file*,
and open that file in your browser.

The course staff write this branch. Keep your own work on the default branch.
"""


@dataclass(frozen=True)
class Page:
    """One student's feedback on one submission."""

    report: Report  # without its answers
    path: Path
    partners: Sequence[Student] = ()
    shared_path: Path | None = None  # for a repository that the partners can read too
    shared_lacks_grade: bool = False


def return_feedback(
    repositories: Repositories, clone: Clone, pages: Sequence[Page], branch: str, dry_run: bool
) -> Outcome:
    """Push the page of a student or a group to `branch`. `pages` are all that are theirs."""
    if obstacle := _obstacle(repositories, clone, pages):
        return Outcome(SKIPPED, obstacle)
    own, git, repository, lab = pages[0], clone.git, clone.repository, pages[0].report.lab
    # A repository that is named after one member may still be the group's.
    origin = (own.report.receipt.repository or "").lower()
    is_shared = clone.team.is_group or origin == repository.full_name.lower()
    page = (own.shared_path if is_shared and own.shared_path else own.path).read_bytes()
    where = f"{repository.full_name}, branch {branch}"
    if is_shared and own.shared_lacks_grade:
        where += f". The members' grades differ, so send each their own page from feedback/{lab}/."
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


def _obstacle(repositories: Repositories, clone: Clone, pages: Sequence[Page]) -> str | None:
    name, submissions = clone.repository.full_name, dict.fromkeys(page.report.student for page in pages)
    if not pages:
        return "No submission of theirs has been graded."
    if len(submissions) > 1:
        return f"{' and '.join(submissions)} are both theirs. Clear that hold for the one that counts."
    report = pages[0].report
    if not pages[0].path.is_file():
        return f"There is no page for {report.student}. Run `autograder feedback {report.lab}`."
    theirs = [name, *(repositories.name(alone(partner)) for partner in pages[0].partners)]
    if (origin := report.receipt.repository or name).lower() not in map(str.lower, theirs):
        return f"The graded work came from {origin}, not {name}. Check --prefix, or collect and grade again."
    if not clone.repository.private:
        return f"{name} is public, and a grade is not. Make it private."
    if not clone.git.find_commit(f"refs/heads/{clone.repository.default_branch}"):
        return f"{name} is empty, so this would become its default branch."
    return None
