"""The keys of course.toml, with their defaults and their checks."""

import math
import tomllib
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from autograder.errors import CourseError

M = TypeVar("M", bound=BaseModel)
# What a score follows: the weights of the checks passed, or the costs of the mistakes made.
Scoring = Literal["checks", "mistakes"]
_UNKNOWN = "there is no such key. Check its spelling, and which [heading] it stands under"


class Section(BaseModel):
    # A mistyped key must not pass for a default.
    model_config = ConfigDict(frozen=True, extra="forbid")


class Limits(Section):
    cpu_seconds: float = Field(5, gt=0, allow_inf_nan=False)
    memory_mb: int = Field(1024, ge=64)
    output_mb: int = Field(16, ge=1)
    file_mb: int = Field(16, ge=1)
    processes: int = Field(1, ge=1)
    notebook_seconds: float = Field(120, gt=0, allow_inf_nan=False)  # in a lab that runs, for all its cells


class ExerciseLimits(Section):
    cpu_seconds: float | None = Field(None, gt=0, allow_inf_nan=False)
    memory_mb: int | None = Field(None, ge=64)


def _moment(value: object) -> datetime:
    """Read a date and time. A date alone means the end of that day."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value) if ":" in value else date.fromisoformat(value)
        except ValueError:
            value = None
    if not isinstance(value, date):
        raise ValueError("write a date and time as 2027-02-01T23:59:00")
    return value if isinstance(value, datetime) else datetime.combine(value, time(23, 59, 59))


Extension = datetime | float | Literal["waived"]


def _extension(value: object) -> Extension:
    if isinstance(value, dict):
        raise ValueError("put quotes around an id that holds a dot")
    if isinstance(value, str) and value.casefold() == "waived":
        return "waived"
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 366:
        return float(value)
    try:
        return _moment(value)
    except ValueError:
        raise ValueError('give up to 366 days, a new due date as 2027-02-05T23:59:00, or "waived"') from None


def _adjustment(value: object) -> float:
    if isinstance(value, dict):
        raise ValueError("put quotes around an id that holds a dot")
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError("give the points to add, as 5 or -2.5")
    return float(value)


def _student_id(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ValueError('give an id in quotes, as "s017"')
    return str(value).strip()


class LatePolicy(Section):
    grace_minutes: float = Field(0, ge=0, le=527_040, strict=True)
    percent_per_day: float = Field(0, ge=0, le=100, strict=True)
    slip_days: int = Field(0, ge=0, le=366, strict=True)


class LabSettings(Section):
    due: Annotated[datetime, PlainValidator(_moment)] | None = None
    extensions: dict[str, Annotated[Extension, PlainValidator(_extension)]] = {}
    times: Path | None = None
    worksheet: Path | None = None
    assume_on_time: bool = False
    groups: Path | None = None
    run: bool = Field(False, strict=True)
    limits: Limits = Limits()  # only the keys that are written count
    exercise_limits: dict[str, ExerciseLimits] = {}
    adjustments: dict[str, Annotated[float, PlainValidator(_adjustment)]] = {}
    excused: list[Annotated[str, PlainValidator(_student_id)]] = []
    weight: float | None = Field(None, ge=0, allow_inf_nan=False, strict=True)


class TotalPolicy(Section):
    drop_lowest: int = Field(0, ge=0, strict=True)
    missing: Literal["hold", "zero"] = "hold"


class Settings(Section):
    seed: int = Field(ge=0)
    scoring: Scoring = "checks"
    adopted: bool = Field(False, strict=True)  # a lab without suites is an nbgrader assignment
    limits: Limits = Limits()
    roster: Path | None = None  # by default roster.csv, if there is one
    timezone: ZoneInfo | None = None
    late: LatePolicy = LatePolicy()
    total: TotalPolicy = TotalPolicy()
    labs: dict[str, LabSettings] = {}

    def of_lab(self, lab: str) -> LabSettings:
        """Return the keys under [labs.LAB], or their defaults."""
        return self.labs.get(lab, LabSettings())

    def limits_of(self, lab: str) -> Limits:
        """Return a lab's limits. Its exercises may share a worker, so the most memory that any gets holds."""
        own = self.of_lab(lab)
        limits = self.limits.model_copy(update=own.limits.model_dump(exclude_unset=True))
        memory = [exercise.memory_mb or 0 for exercise in own.exercise_limits.values()]
        return limits.model_copy(update={"memory_mb": max([limits.memory_mb, *memory])})

    def exercise_seconds(self, lab: str) -> dict[str, float]:
        """Return the time limits of those exercises of a lab that have their own."""
        stated = self.of_lab(lab).exercise_limits
        return {name: limits.cpu_seconds for name, limits in stated.items() if limits.cpu_seconds}

    def local(self, moment: datetime) -> datetime:
        """Return a time in the course's zone. A time without a zone is taken to be in that zone."""
        zone = self.timezone or UTC
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    @model_validator(mode="after")
    def _check_deadlines(self) -> Self:
        for name, lab in self.labs.items():
            if lab.extensions and not lab.due:
                raise ValueError(f"labs.{name} has extensions, so it needs `due`")
            if lab.due and not self.timezone:
                raise ValueError(
                    f'labs.{name}.due needs a line such as timezone = "Europe/Zurich" at the top'
                )
            for student, until in lab.extensions.items():
                if lab.due and isinstance(until, datetime) and self.local(until) < self.local(lab.due):
                    raise ValueError(f"labs.{name}.extensions.{student} is before the lab's `due`")
        return self


def read_toml(path: Path, model: type[M]) -> M:
    """Read a TOML file into `model`. Raise `CourseError` with a line for each wrong entry."""
    try:
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise CourseError(f"{path} is not UTF-8. Save it again with that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        problems = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"])) or path.name
            cause = _UNKNOWN if fault["type"] == "extra_forbidden" else fault["msg"]
            problems.append(f"  {key}: {cause.removeprefix('Value error, ')}")
        raise CourseError("\n".join([f"Correct these entries of {path}:", *problems])) from error
