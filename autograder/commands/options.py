"""Arguments that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class Platform(StrEnum):
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    GITHUB = "github"
    PLAIN = "plain"


FromPlatform = Annotated[
    Platform | None, typer.Option(help="Whose download this is. By default, the files' names tell.")
]
LabName = Annotated[str, typer.Argument(metavar="LAB", help="The lab's folder name in source/.")]
Labs = Annotated[list[str] | None, typer.Argument(metavar="[LAB]...", help="By default, every lab.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Answers to run at once. By default, one a core.")]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Go on even where this machine can't confine students' code.")
]
ChangeRule = Annotated[
    bool,
    typer.Option("--change-rule", help="Move a graded lab to course.toml's `scoring`, after a preview."),
]
