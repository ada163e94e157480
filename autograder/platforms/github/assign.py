"""Makes each team's private repository from the template, and invites its members.

It keeps no record of its own. Each run asks GitHub what there is, and adds what is missing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.errors import CourseError
from autograder.platforms.github.api import GitHub, GitHubError, Invitation, Repository
from autograder.platforms.github.repositories import FAILED, MISSING, Outcome, Repositories
from autograder.platforms.github.teams import ACCOUNT_NAME, Team, alone, unnamed
from autograder.results.roster import Student

JOINED, INVITED, PENDING, WOULD_INVITE = "joined", "invited", "pending", "would invite"
SKIPPED, LEFT = "skipped", "left"
SERVED = {JOINED, INVITED, PENDING, WOULD_INVITE}


def find_template(github: GitHub, name: str) -> Repository:
    """Return the template repository OWNER/NAME."""
    if not re.fullmatch(rf"{ACCOUNT_NAME.pattern}/(?!\.+$)[\w.-]+", name, re.ASCII):
        raise CourseError(f"--template takes OWNER/NAME, such as ml4h-2027/lab1, not {name!r}.")
    try:
        template = github.repository(name)
    except GitHubError as error:
        raise CourseError(f"Can't read the template {name}. {error}") from error
    if template is None:
        raise CourseError(
            f"There is no {name} that the token can see. Push what `autograder template` writes, "
            "or name another with --template."
        )
    if not template.is_template:
        raise CourseError(f"{name} is not marked as a template. If it is one: gh repo edit {name} --template")
    return template


@dataclass(frozen=True)
class Assignment:
    repositories: Repositories
    template: Repository
    dry_run: bool

    def give(self, team: Team) -> Iterator[tuple[Student, Outcome]]:
        """Yield each member's outcome, as it is reached. One team's trouble doesn't stop the others."""
        waiting = list(team.members)
        try:
            for member, outcome in self._steps(team):
                waiting.remove(member)
                yield member, outcome
        except GitHubError as error:
            yield from ((member, Outcome(FAILED, str(error))) for member in waiting)

    def _steps(self, team: Team) -> Iterator[tuple[Student, Outcome]]:
        github, name, members = self.repositories.github, self.repositories.name(team), team.named_members
        for member in team.members:
            if member not in members:
                yield member, Outcome(MISSING, unnamed(member))
        repository = github.repository(name) if members else None
        if repository and (obstacle := self._obstacle(repository)):
            yield from ((member, Outcome(SKIPPED, obstacle)) for member in members)
            return
        if repository is None:
            # Asked first, so that a mistyped user name leaves no repository behind.
            for member in [member for member in members if not github.has_user(member.github)]:
                members.remove(member)
                yield member, _no_account(member)
            if members and not self.dry_run:
                repository = github.generate(self.template, name)
        if repository is None:
            yield from ((member, Outcome(WOULD_INVITE, f"{name} would be made.")) for member in members)
        else:
            yield from self._admit(team, members, repository)

    def _obstacle(self, repository: Repository) -> str | None:
        """Return why no student may be let in, if so. A staff repository may have a team's name by chance."""
        name, origin = repository.full_name, repository.template_repository
        if origin is None or origin.full_name != self.template.full_name:
            return f"{name} was not made from {self.template.full_name}. Check --prefix and --template."
        return None if repository.private else f"{name} is public. Make it private."

    def _admit(
        self, team: Team, members: list[Student], repository: Repository
    ) -> Iterator[tuple[Student, Outcome]]:
        github = self.repositories.github
        roles = {account.login.lower(): account.role_name for account in github.collaborators(repository)}
        invitations = {
            sent.invitee.login.lower(): sent for sent in github.invitations(repository) if sent.invitee
        }
        outsiders = {user for user in (*roles, *invitations) if roles.get(user) != "admin"}
        outsiders -= {member.github.lower() for member in team.members}
        remark = f" Also open to {', '.join(sorted(outsiders))}." if outsiders else ""
        for member in members:
            user = member.github.lower()
            outcome = (
                Outcome(JOINED) if user in roles else self._invite(repository, member, invitations.get(user))
            )
            detail = outcome.detail or f"{repository.full_name}.{remark}{self._stray_work(team, member)}"
            yield member, Outcome(outcome.status, detail)

    def _invite(self, repository: Repository, member: Student, earlier: Invitation | None) -> Outcome:
        github = self.repositories.github
        if earlier and not earlier.expired:
            return Outcome(PENDING)
        if not github.has_user(member.github):
            return _no_account(member)
        if self.dry_run:
            return Outcome(WOULD_INVITE)
        try:
            if earlier:
                github.withdraw(repository, earlier)
            return Outcome(INVITED if github.invite(repository, member.github) else JOINED)
        except GitHubError as error:
            return Outcome(FAILED, str(error))

    def _stray_work(self, team: Team, member: Student) -> str:
        """Return a warning if a group's member has a repository from before the group was formed."""
        own = self.repositories.name(alone(member))
        if team.name.lower() == member.github.lower() or not self.repositories.github.repository(own):
            return ""
        return f" Work in {own} will not be collected."


def _no_account(student: Student) -> Outcome:
    return Outcome(MISSING, f"GitHub has no user {student.github}. Correct the roster.")
