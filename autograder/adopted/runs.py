"""Runs an adopted lab's notebooks in confined workers, and remembers how each cell ended."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from autograder.adopted.findings import Outcomes, Runs
from autograder.adopted.programs import Script
from autograder.course import Course
from autograder.grading.cache import Cache
from autograder.grading.cell_runner import CellRunner
from autograder.grading.loaded_notebook import StepOutcome
from autograder.grading.worker_setup import imports_of
from autograder.master.assignment import Assignment
from autograder.sandbox import client
from autograder.sandbox.confinement import Policy
from autograder.sandbox.parent import Setup

_STORED = TypeAdapter(list[StepOutcome])


class ScriptRunner:
    """Holds the warm processes, so close it. Its methods may be called from several threads."""

    def __init__(
        self,
        course: Course,
        assignment: Assignment,
        layers: tuple[str, ...],
        jobs: int,
        cache: bool,
        protected: Iterable[Path],
    ) -> None:
        lab, config = assignment.name, assignment.config
        limits = course.settings.limits_of(lab)
        folders = [config.folder(step) for step in ("source", "submitted", "autograded")]
        hidden = tuple(path.resolve() for path in (course.root, *folders, *protected))
        supplied = [path.as_posix() for path in assignment.files]
        files = {
            name: assignment.folder / name for name in supplied if name not in config.students_files(lab)
        }
        policy = Policy(layers, hidden, {}, **limits.model_dump(), files=files)
        tested = [
            master for master in assignment.notebooks if any(cell.role == "test" for cell in master.cells)
        ]
        imports = [text for master in tested for text in imports_of(master.version(lambda cell: cell.solved))]
        self._beside = _modules_among(supplied)
        setup = Setup(policy, (), "", client.can_fork(), _installed(imports, self._beside))
        self._runner = CellRunner(setup, jobs)
        facts = json.dumps([assignment.file_digests, sorted(files), limits.model_dump()])
        digest = hashlib.sha256(facts.encode()).hexdigest()
        self._cache = Cache(course.state / "cache.db", {lab: digest}, policy) if cache else None

    def run(self, script: Script) -> Runs:
        """Run a notebook with its hidden tests, and again without them if a failure has to be explained."""
        numbers = list(script.cells)
        scored = self.outcomes(script, numbers, hidden=True)
        failed = [number for number in script.tests if scored[number].problem]
        needed = numbers[: numbers.index(failed[-1]) + 1] if failed else []
        if all(script.source(number, True) == script.source(number, False) for number in needed):
            return Runs(script, scored, {number: scored[number] for number in needed})
        stopped = {number: scored[number] for number in failed if scored[number].stopped}
        shown = self.outcomes(script, [number for number in needed if number not in stopped], hidden=False)
        return Runs(script, scored, {**stopped, **shown})

    def outcomes(self, script: Script, numbers: Sequence[int], hidden: bool) -> Outcomes:
        """Run these cells, or read them from the cache, and return how each ended."""
        program = script.program(numbers, hidden)
        beside = self._beside | _modules_among(script.files)
        program = replace(program, imports=_installed(program.imports, beside))
        key = self._cache.key(program) if self._cache else ""
        if self._cache and (stored := self._cache.get(key)):
            steps = _STORED.validate_json(stored)
        else:
            steps = self._runner.submit(program).result()
            if self._cache:
                self._cache.put(key, json.dumps(_STORED.dump_python(steps)))
        outcomes = {}
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            if not step.cell:
                continue  # a step of the engine's own
            # After a test that is watched, the following step fails if the test wrote to stderr.
            if script.fails_on_stderr(step.cell) and not step.problem and following and following.problem:
                outcomes[step.cell] = following
            else:
                outcomes[step.cell] = step
        return outcomes

    def close(self) -> None:
        """Stop the warm processes, and close the cache."""
        self._runner.close()
        if self._cache:
            self._cache.close()


def _modules_among(paths: Iterable[str]) -> set[str]:
    """Return the names under which these files, or their top folders, would be imported."""
    return {path.split("/")[0].removesuffix(".py") for path in paths}


def _installed(imports: Iterable[str], beside: set[str]) -> tuple[str, ...]:
    """Return the imports that can be made ahead: those of no module that lies beside the notebook."""
    return tuple(statement for statement in dict.fromkeys(imports) if _package_of(statement) not in beside)


def _package_of(statement: str) -> str:
    """Return `a` for `import a.b` or `from a.b import c`."""
    module = statement.split()[1]
    return module.split(".")[0]
