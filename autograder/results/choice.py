"""Decides which submission counts for each student: their own, or one that their group handed in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autograder.results.holds import Hold
from autograder.results.records import Records
from autograder.results.roster import folded
from autograder.results.standing import Standing


@dataclass(frozen=True)
class Choice:
    standing: Standing  # with the submission that counts, and its lateness
    senders: Sequence[Standing]  # who handed in that work; the one whose submission counts comes first
    hold: Hold | None = None  # where there are several submissions, and a person has to pick one


def choose_submissions(people: Sequence[Standing], records: Records) -> list[Choice]:
    """Pick the submission that counts for each student. Several are all held until a person picks one."""
    teams: dict[object, list[Standing]] = defaultdict(list)
    for person in people:
        teams[person.group or _owner(person)].append(person)
    choices = {choice.standing.id: choice for team in teams.values() for choice in _choose(team, records)}
    return [choices[person.id] for person in people if person.id in choices]


def _owner(person: Standing) -> object:
    return person.student or (person.platform, folded(person.id))


def _choose(team: Sequence[Standing], records: Records) -> list[Choice]:
    senders, group = [person for person in team if person.receipt], team[0].group
    if not senders:
        return [Choice(person, []) for person in team]
    if len(senders) == 1:
        return _shared(team, senders, None)
    if group and (copies := _copies(senders, records)):
        return _shared(team, copies, None)

    ids = " and ".join(sender.id for sender in senders)
    facts = " ".join(records.shelf.summary(sender.id).file for sender in senders)
    if group:
        hold = Hold(f"{ids} of the group {group.name} differ in their files or marks.", facts)
    else:
        owner = f"{team[0].student.id} of the roster" if team[0].student else "one student"
        hold = Hold(f"{ids} are both {owner}.", facts)
    team = [replace(person, rivals=[sender.id for sender in senders]) for person in team]
    picks = {
        pick.id: sender
        for sender in senders
        if (pick := records.log.clearance(sender.id, "handed in twice", facts))
    }
    if picks:
        return _shared(team, [picks[max(picks)]], hold)
    return [Choice(person, [person] if person.receipt else [], hold) for person in team]


def _copies(senders: Sequence[Standing], records: Records) -> list[Standing]:
    """Return the senders, the one to mark first, if all handed in the same work, and otherwise none."""
    works, marked = set(), {}
    for sender in senders:
        summary, scores = records.shelf.summary(sender.id), records.scores(sender.id).values()
        works.add((summary.file, summary.report.status, *summary.report.doubts))
        if any(score.mark for score in scores):
            marked[sender.id] = tuple(score.value for score in scores)
    if len(works) > 1 or len(set(marked.values())) > 1:
        return []

    def precedence(sender: Standing) -> tuple[bool, int]:
        filings = records.log.filings.get(sender.id)
        return sender.id not in marked, filings[0].id if filings else records.log.last_id + 1

    return sorted(senders, key=precedence)


def _shared(team: Sequence[Standing], senders: Sequence[Standing], hold: Hold | None) -> list[Choice]:
    """Give each student of the team the first sender's submission, at the earliest sender's time."""
    # A copy that is known to be on time settles it. Otherwise one without a time may be the earliest.
    lateness = min(
        (sender.lateness for sender in senders),
        key=lambda late: (bool(late.days or late.doubt), not late.doubt, late.days),
    )
    members: dict[object, Standing] = {}
    for person in (senders[0], *team):
        members.setdefault(_owner(person), replace(person, submission=senders[0].id, lateness=lateness))
    return [Choice(member, senders, hold) for member in members.values()]
