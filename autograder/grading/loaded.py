"""One program in a worker, through all the checks of its suite."""

import re
import socket
from collections import deque
from importlib.util import find_spec
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from autograder.errors import GraderError
from autograder.grading.failure import AnswerRaised, Call, CheckFailed
from autograder.grading.loops import LoopDetector
from autograder.program import Program, Step
from autograder.sandbox import libraries
from autograder.sandbox.client import Worker, read_reply, write_request
from autograder.sandbox.confinement import Policy
from autograder.sandbox.watchdog import Stopped

# Importing transformers alone can take longer than a check may.
IMPORT_SECONDS = 60
# Once this many top-level statements have been stopped, each of the rest gets this share of the time limit.
_STALLS, _AFTER_STALLS = 2, 0.2


class _Raised(BaseModel):
    types: list[str]
    text: str
    location: tuple[int, int] | None
    missing: str | None = None  # the module that could not be found


class Request(NamedTuple):
    """One request of a check, ready to send."""

    message: bytes
    function: str  # the name of what it calls
    new_clock: bool  # the time limit starts again


class Exchange(NamedTuple):
    """A request with the worker's reply, or with the reason why none came."""

    request: Request
    reply: bytes | Stopped


class LoadedProgram:
    """Sends a check's requests to the worker that holds the program, and starts a worker when needed."""

    def __init__(self, spawner: socket.socket, policy: Policy, program: Program) -> None:
        self._spawner, self._policy = spawner, policy
        self._worker: Worker | None = None
        self._check_seed: int | None = None
        self._calls = 0
        self._loaded = False
        self._is_hidden = False  # the present check is on hidden data
        self._saw_hidden_data = False  # the present worker did
        self.metric: str | None = None  # of the present check
        self._exchanges: list[Exchange] = []  # of the present check
        self._ahead: deque[Exchange] = deque()  # made for the present check, which has yet to ask for them
        self.switch(program)

    def switch(self, program: Program) -> None:
        """Go on with another program. It may inherit the worker, so never do this after a student's."""
        self.program, self._loaded = program, False
        self._loops = LoopDetector(self._policy.seconds_for(program.exercise))
        self._stalled: dict[Step, str] = {}
        self._unloadable: CheckFailed | None = None

    def begin(self, seed: int, hidden: bool = False) -> None:
        """Start a check. The worker hears of it with the check's first request."""
        if self._saw_hidden_data and not hidden:
            self.close()  # it could have kept the data, to show it in this check's message
        self._check_seed, self._calls, self._is_hidden, self.metric = seed, 0, hidden, None
        self._exchanges = []

    def next_call(self) -> int:
        """Return the number of the present check's next call, counting from 1."""
        self._calls += 1
        return self._calls

    def request(self, call: Call, operation: str, *, new_clock: bool = False, **fields: Any) -> Any:
        """Return the value that the worker replies with. Whatever else happens fails the check."""
        function = fields["target"][1] if "target" in fields else operation
        if self._check_seed is not None:
            fields["reset"], self._check_seed, new_clock = self._check_seed, None, True
        reply = self._reply_to(Request(write_request(operation, fields), function, new_clock))
        if isinstance(reply, bytes):
            try:
                return self._unwrap(call, *read_reply(reply))
            except Stopped as stop:
                self._after_stop(stop)
                reply = stop
        evidence = {"call": call.number, "stopped": reply.kind}
        raise CheckFailed(f"Your code {reply.reason}.", evidence, call=call.describe())

    def send_ahead(self, request: Request) -> bytes | None:
        """Send a request that the next check is expected to make. Return the reply, or None if none came.

        If the check is then run, it gets this reply, and the worker is not asked again.
        """
        try:
            reply = self._send(request)
        except CheckFailed:
            return None  # the program can't be loaded, as the check will find
        self._ahead.append(Exchange(request, reply))
        return reply if isinstance(reply, bytes) else None

    def take_exchanges(self) -> list[Exchange]:
        """Return the requests and replies of the check that has just run, and forget them."""
        exchanges, self._exchanges = self._exchanges, []
        self._ahead.clear()
        return exchanges

    def close(self) -> None:
        """End the worker, if there is one. The next request starts another."""
        self._saw_hidden_data = False
        if self._worker:
            worker, self._worker = self._worker, None
            worker.close()

    def remarks(self) -> list[str]:
        """Return what else a student should know of a failed check."""
        return []

    def _reply_to(self, request: Request) -> bytes | Stopped:
        """Return the reply that was fetched ahead for this request, or else send it."""
        if self._ahead and self._ahead[0].request != request:
            # The check's inputs vary from run to run. Bring a new worker to the point that it has reached.
            self._ahead.clear()
            self.close()
            for earlier in self._exchanges:
                self._send(earlier.request)
        exchange = self._ahead.popleft() if self._ahead else Exchange(request, self._send(request))
        self._exchanges.append(exchange)
        return exchange.reply

    def _send(self, request: Request) -> bytes | Stopped:
        """Return the worker's reply, or the reason why the worker was stopped."""
        if self._unloadable:
            raise self._unloadable
        worker = self._worker if self._worker and self._loaded else self._load()
        if request.new_clock:
            worker.watchdog.allow(self._policy.seconds_for(self.program.exercise))
        if self._loops.loops(request.function) and worker.watchdog.allowed > self._loops.short_limit:
            worker.watchdog.allow(self._loops.short_limit)
        self._saw_hidden_data |= self._is_hidden
        spent_before = worker.watchdog.spent
        try:
            reply = worker.exchange(request.message)
        except Stopped as stop:
            self._after_stop(stop)
            if stop.kind == "timeout":
                self._loops.timed_out(request.function)
            return stop
        self._loops.finished(request.function, worker.watchdog.spent - spent_before)
        return reply

    def _after_stop(self, stop: Stopped) -> None:
        self.close()

    def _load(self) -> Worker:
        """Return a worker that holds the program. A statement may fail if the answer does not need it."""
        program = self.program
        packages = packages_of(program)
        if self._worker and not self._worker.has(packages):
            self.close()
        while True:
            worker = self._worker = self._worker or Worker(self._spawner, self._policy, packages)
            step = None
            try:
                worker.watchdog.allow(IMPORT_SECONDS)
                worker.request("prepare", imports=list(program.imports))
                for step in [step for step in program.steps if step not in self._stalled]:
                    share = _AFTER_STALLS if len(self._stalled) >= _STALLS else 1
                    worker.watchdog.allow(self._policy.seconds_for(program.exercise) * share)
                    worker.request("step", fields=(step.source, step.cell, step.line, step.names, step.keeps))
            except Stopped as stop:
                self.close()
                where = f"The statement at line {step.line} of cell {step.cell}" if step else "An import"
                if step and program.exercise not in step.names:
                    self._stalled[step] = f"{where} {stop.reason}."
                    continue
                location = (step.cell, step.line) if step else None
                self._unloadable = CheckFailed(
                    f"{where} {stop.reason}.", {"stopped": stop.kind}, location=location
                )
                raise self._unloadable from None
            except BaseException:
                self.close()
                raise
            self._loaded = True
            return worker

    def _unwrap(self, call: Call, kind: str, content: Any) -> Any:
        if kind == "value":
            return content
        if kind == "unsendable" and isinstance(content, str):
            evidence = {"call": call.number, "stopped": kind}
            raise CheckFailed(f"The result {content[:100]}.", evidence, call=call.describe())
        try:
            raised = _Raised.model_validate(content)
        except ValidationError:
            raise garbled() from None
        if raised.missing in libraries.OFFERED and not find_spec(raised.missing):
            raise GraderError(f"Answers may import {raised.missing}, but it is not installed. Install it.")
        raise self._explain(call, raised)

    def _explain(self, call: Call, raised: _Raised) -> AnswerRaised:
        name, text = (raised.types or ["an error"])[0][:80], raised.text[:500]
        source = self.program.line(*raised.location) if raised.location else None
        location = raised.location if source is not None else None
        where = f" at line {location[1]} of cell {location[0]}" if location else ""
        if name == "Blank":
            headline = f"There is still a ??? to fill in{where}."
        else:
            headline = f"Your code raised {name}{where}" + (f": {text}" if text else ".")
        if name == "NameError":
            headline = "\n".join([headline, *self._stalled.values()])
        error = AnswerRaised(
            headline,
            {"call": call.number, "raised": name, "text": text},
            location=location,
            line=source[:200] if source else None,
            call=None if "SyntaxError" in raised.types else call.describe(),
        )
        error.types = raised.types
        return error


def packages_of(program: Program) -> list[str]:
    """Return the top-level package of each of the program's imports."""
    return [match[1] for line in program.imports if (match := re.match(r"\w+ (\w+)", line))]


def garbled() -> CheckFailed:
    """Return the error that fails a check whose reply from the worker makes no sense."""
    return CheckFailed("Your code interfered with the grader's connection to it.", {"stopped": "garbled"})
