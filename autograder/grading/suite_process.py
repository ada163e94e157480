"""A suite process: a trusted pytest that collects a lab's suites once, and runs them on each program."""

import gc
import os
import signal
import socket
import sys
import threading
import traceback
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

import pytest

from autograder.errors import GraderError
from autograder.grading import plugin
from autograder.grading.failure import CheckFailed
from autograder.grading.hidden_data import MetricMissed, without_data
from autograder.grading.loaded_notebook import load
from autograder.grading.outcome import CheckOutcome, Failure, Selection, SuiteOutcome
from autograder.grading.replay import PassedChecks
from autograder.program import Program
from autograder.sandbox.confinement import Policy

_LIFELINE = 0  # standard input, which the grader holds open and never writes to
# CPU time for a check's own code. A suite that loops is an error, where it would otherwise hang the grader.
_SUITE_SECONDS = 10
_RAISED = pytest.StashKey[list[BaseException]]()
# These pytest plugins would spend time on every run of a check, and most would keep a record of each.
_UNUSED_PLUGINS = (
    "cacheprovider faulthandler logging skipping terminal threadexception unraisableexception warnings"
)


class _Overdue(BaseException):
    pass


class _Loop:
    """Takes the place of pytest's own loop over the tests."""

    def __init__(self, jobs: Connection, spawner: socket.socket, policy: Policy) -> None:
        self._jobs, self._spawner, self._policy = jobs, spawner, policy
        self._errors: list[str] = []
        self._passed = PassedChecks()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._errors.append(
                f"{report.nodeid}: {report.longreprtext.strip().splitlines()[-1].lstrip('E ')}"
            )

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Keep what a check raised. pytest's own report spends more on the traceback than a check takes."""
        assert call.when != "collect"
        if call.excinfo:
            item.stash[_RAISED].append(call.excinfo.value)
        outcome: Literal["failed", "passed"] = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, None, call.when)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        suites: dict[str, list[pytest.Item]] = defaultdict(list)
        for item in session.items:
            suites[plugin.exercise_of(item.path)].append(item)
        gc.freeze()  # all that is here stays, so no collection need look at it again
        while True:
            programs, seed, selection = self._jobs.recv()
            items = {
                name: [item for item in suites[name] if selection.only in (None, item.name)]
                for name in {program.exercise for program in programs}
            }
            try:
                self._jobs.send(self._outcomes(session.config, items, programs, seed, selection))
            except GraderError as error:
                self._jobs.send(error)

    def _outcomes(
        self,
        config: pytest.Config,
        items: dict[str, list[pytest.Item]],
        programs: list[Program],
        seed: int,
        selection: Selection,
    ) -> list[SuiteOutcome]:
        if self._errors or not all(items.values()):
            raise GraderError(f"The suites can't be loaded. {' '.join(self._errors) or 'There is no check.'}")
        ran: list[dict[pytest.Item, CheckOutcome]] = [{} for _ in programs]
        with closing(load(self._spawner, self._policy, programs[0])) as loaded:
            config.stash[plugin.LOADED], config.stash[plugin.SEED] = loaded, seed
            # Checks on hidden data come last, since no other check can use their worker after them.
            for hidden in (False, True):
                for program, outcomes in zip(programs, ran, strict=True):
                    if due := [item for item in items[program.exercise] if plugin.is_hidden(item) == hidden]:
                        loaded.switch(program)
                        outcomes |= self._check_outcomes(due, selection)
        return [
            SuiteOutcome(tuple(outcomes[item] for item in items[program.exercise] if item in outcomes))
            for program, outcomes in zip(programs, ran, strict=True)
        ]

    def _check_outcomes(
        self, items: list[pytest.Item], selection: Selection
    ) -> dict[pytest.Item, CheckOutcome]:
        """Run the checks. With `selection.first`, begin with those and stop at a failure."""
        rank = {name: place for place, name in enumerate(selection.first or ())}
        ran = {}
        for item in sorted(items, key=lambda item: (rank.get(item.name, len(rank)), _heaviest_first(item))):
            ran[item] = self._replay_or_run(item)
            if selection.first is not None and not ran[item].passed:
                break
        return ran

    def _replay_or_run(self, item: pytest.Item) -> CheckOutcome:
        loaded = item.config.stash[plugin.LOADED]
        if loaded.program.runs or plugin.is_hidden(item):
            return _check_outcome(item)  # these checks prepare the worker before their first request
        check = f"{item.nodeid} {item.config.stash[plugin.SEED]}"
        replayed = self._passed.replay(check, loaded)
        outcome = replayed or _check_outcome(item)
        exchanges = loaded.take_exchanges()
        if outcome.passed and not replayed:
            self._passed.record(check, exchanges, outcome)
        return outcome


def _heaviest_first(item: pytest.Item) -> tuple[float, str]:
    """Order checks without regard to their place in the file, since a loop gets less time in later ones."""
    marker = item.get_closest_marker("check")
    return -marker.kwargs["weight"] if marker else 0, item.name


def _check_outcome(item: pytest.Item) -> CheckOutcome:
    marker = item.get_closest_marker("check")
    title = (getattr(item, "function", None).__doc__ or "").strip().split("\n")[0].removesuffix(".")
    if marker is None or not title:
        raise GraderError(f"{item.path.name}::{item.name} needs a @check(...) line and a docstring.")
    if hasattr(item, "callspec"):
        title += f" ({item.callspec.id})"
    loaded = item.config.stash[plugin.LOADED]
    loaded.metric = None
    if failure := _failure(item):
        remarks = [remark for remark in loaded.remarks() if remark not in failure.headline]
        failure = replace(failure, headline="\n".join([failure.headline, *remarks]))
    return CheckOutcome(item.name, title, **marker.kwargs, failure=failure, metric=loaded.metric)


def _failure(item: pytest.Item) -> Failure | None:
    """Run a check, and return why it failed, as far as the student may know."""
    try:
        _run(item)
    except MetricMissed as error:
        return error.failure
    except CheckFailed as error:
        failure = error.failure
    except AssertionError as error:
        # Assertions are not rewritten, so the text is the author's own and never the suite's source.
        text = str(error) or "The result is not as the exercise states."
        failure = Failure(text, {"asserted": text})
    except GraderError:
        raise
    except BaseException as error:  # a skip too: a check passes only by running to its end
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(item.path)
        ]
        line = f", line {frames[-1].lineno}," if frames else ""
        if isinstance(error, _Overdue):
            what = f"ran for over {_SUITE_SECONDS} s"
        else:
            what = f"raised {type(error).__name__}"
        raise GraderError(f"The check {item.path.name}::{item.name}{line} {what}.") from error
    else:
        return None
    return without_data(failure) if plugin.is_hidden(item) else failure


def _run(item: pytest.Item) -> None:
    """Set up, call and tear down a check, and raise what it raised."""
    # Told that a check of another suite comes next, pytest keeps only the fixtures that all suites share.
    elsewhere = next((other for other in item.session.items if other.path != item.path), None)
    raised = item.stash[_RAISED] = []
    signal.setitimer(signal.ITIMER_PROF, _SUITE_SECONDS)
    try:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=elsewhere)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if raised:
        raise raised.pop(0)


def _out_of_time(*details: object) -> None:
    raise _Overdue


def _exit_with_grader() -> None:
    os.read(_LIFELINE, 1)
    os._exit(0)


def main() -> None:
    """Collect the suites, and run them for the grader until it hangs up.

    The arguments are the descriptors of the grader's and the spawner's sockets, and the suites' folder.
    """
    # Python trusts a module's bytecode if its size and second match, and would miss a quick edit of a suite.
    sys.dont_write_bytecode = True
    signal.signal(signal.SIGPROF, _out_of_time)
    threading.Thread(target=_exit_with_grader, daemon=True).start()
    jobs = Connection(int(sys.argv[1]))
    spawner = socket.socket(fileno=int(sys.argv[2]))
    suites = Path(sys.argv[3])
    options = ["-c", os.devnull, f"--rootdir={suites.parents[1]}", f"--confcutdir={suites.parent}"]
    options += ["--import-mode=importlib", "--assert=plain", "--capture=no"]
    options += [f"-pno:{name}" for name in _UNUSED_PLUGINS.split()]
    pytest.main([str(suites), *options], plugins=[plugin, _Loop(jobs, spawner, jobs.recv())])


if __name__ == "__main__":
    main()
