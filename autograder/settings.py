"""course.toml."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from autograder.errors import CourseError

M = TypeVar("M", bound=BaseModel)


class Section(BaseModel):
    # A mistyped key must not pass for a default.
    model_config = ConfigDict(frozen=True, extra="forbid")


class Limits(Section):
    cpu_seconds: float = Field(5, gt=0, allow_inf_nan=False)
    memory_mb: int = Field(1024, ge=64)
    output_mb: int = Field(16, ge=1)
    file_mb: int = Field(16, ge=1)
    processes: int = Field(1, ge=1)


class Settings(Section):
    seed: int = Field(ge=0)
    limits: Limits = Limits()


def read_toml(path: Path, model: type[M]) -> M:
    try:
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise CourseError(f"{path} is not UTF-8. Save it again with that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        problems = [f"  {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise CourseError("\n".join([f"Correct these entries of {path}:", *problems])) from error
