"""What a branch held when, by GitHub's record of pushes, and by commits' dates only where that is silent."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from autograder.platforms.github.api import Push
from autograder.platforms.github.git import Git, GitError


@dataclass(frozen=True)
class Version:
    """A commit that the branch pointed to, and since when."""

    commit: str
    time: datetime
    source: Literal["push", "commit"]


def versions(git: Git, head: str, pushes: Sequence[Push]) -> list[Version]:
    """Return the versions of a branch whose last commit is `head`, newest first."""
    pushes = [push for push in pushes if _is_commit(push.after)]
    if not pushes:
        return [Version(commit, time, "commit") for commit, time in git.dated_commits(head)]
    found = [Version(push.after, push.timestamp, "push") for push in pushes]
    if head not in {push.after for push in pushes}:
        # The record can lag. Whatever the commit claims, it came after the last push in the record.
        ((_, claimed),) = git.dated_commits("--max-count=1", head)
        found.insert(0, Version(head, max(claimed, found[0].time), "commit"))
    first = pushes[-1]
    if _is_commit(first.before) and obtain(git, first.before):
        earlier = git.dated_commits(first.before)
        found += [Version(commit, min(time, first.timestamp), "commit") for commit, time in earlier]
    return found


def obtain(git: Git, commit: str) -> bool:
    """Fetch a commit if need be, and tell whether it is there.

    GitHub keeps a commit that a forced push removed, but not for ever.
    """
    if not git.find_commit(commit):
        try:
            git.run("fetch", "--quiet", "--no-tags", "origin", commit)
        except GitError:
            # This raises if the connection is down, which must not be taken for a lost commit.
            git.run("ls-remote", "origin", "HEAD")
            return False
    return True


def _is_commit(name: str) -> bool:
    """Tell whether an end of a push is a commit. A branch's creation and its deletion have zeros there."""
    return bool(name.strip("0"))
