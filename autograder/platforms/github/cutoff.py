"""Each student's cut-off. One time for the whole class would drop the work of those who have an extension."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from autograder.errors import CourseError
from autograder.results.matching import names_of
from autograder.results.roster import Student, id_key
from autograder.settings import Settings


def latest(limits: Mapping[Student, datetime], members: Sequence[Student]) -> datetime | None:
    """Return the cut-off of those who share a repository: the latest of theirs, or None if one has none."""
    return max(limits[member] for member in members) if set(members) <= limits.keys() else None


def cutoffs(settings: Settings, lab: str, text: str, students: Sequence[Student]) -> dict[Student, datetime]:
    """Return each student's cut-off: the time in `text`, plus any extension. A waived student has none."""
    try:
        # As in course.toml, a date alone means the end of that day.
        cutoff = datetime.fromisoformat(text.strip() if ":" in text else f"{text.strip()}T23:59:59")
    except ValueError as error:
        raise CourseError(f"--cutoff takes a time such as 2027-02-08T23:59:59, not {text!r}.") from error
    if not (cutoff.tzinfo or settings.timezone):
        raise CourseError("--cutoff needs an offset such as +01:00, or a `timezone` in course.toml.")

    def local(time: datetime) -> datetime:
        # Within one zone, sums go by the wall clock, so a day's extension ends at the same hour.
        return settings.local(time) if settings.timezone else time

    deadline = settings.of_lab(lab)
    extra: dict[str, timedelta] = {}
    waived = {id_key(name) for name, extension in deadline.extensions.items() if extension == "waived"}
    known = {id_key(name) for student in students for name in names_of(student) if name}
    for name, extension in deadline.extensions.items():
        if id_key(name) not in known:
            raise CourseError(
                f"The extension for {name!r} in course.toml matches no one on the roster, so the cut-off "
                "might drop their work. Correct that id, or remove the line."
            )
        if isinstance(extension, float):
            extra[id_key(name)] = timedelta(days=extension)
        elif isinstance(extension, datetime) and deadline.due:
            extra[id_key(name)] = local(extension) - local(deadline.due)

    def cutoff_of(student: Student) -> datetime:
        granted = [extra[id_key(name)] for name in names_of(student) if id_key(name) in extra]
        return local(cutoff) + max([timedelta(), *granted])

    bound = [student for student in students if waived.isdisjoint(map(id_key, names_of(student)))]
    return {student: cutoff_of(student) for student in bound}
