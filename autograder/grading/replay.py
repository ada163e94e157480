"""Passes a check without running the suite's code again, where an answer replies as a passing one did.

A check's requests and its verdict follow from its seed and the worker's replies. So a check that passed can
be sent again from its record. The answer still does all the work, and gets exactly the requests that the
check would send. At the first reply that no record has, the check itself takes over.
"""

import hashlib
from collections.abc import Sequence

from autograder.grading.loaded import Exchange, LoadedProgram, Request
from autograder.grading.outcome import CheckOutcome

_MAX_BYTES = 32 << 20  # of all records. Past that, no more are kept
_BYTES_AN_ENTRY = 200


class PassedChecks:
    """The records of the checks that have passed in one suite process."""

    def __init__(self) -> None:
        # What comes next, under a digest of the check and of all its replies so far.
        self._next: dict[bytes, Request | CheckOutcome] = {}
        self._requests: dict[Request, Request] = {}  # so that records share equal requests
        self._bytes = 0

    def replay(self, check: str, loaded: LoadedProgram) -> CheckOutcome | None:
        """Return the outcome if the program replies as in some record. If not, the check must be run.

        `check` names the check and its seed. `loaded` keeps the replies so far for that run.
        """
        key = _digest(b"", check.encode())
        while isinstance(step := self._next.get(key), Request):
            reply = loaded.send_ahead(step)
            if reply is None:
                return None
            key = _digest(key, reply)
        return step

    def record(self, check: str, exchanges: Sequence[Exchange], outcome: CheckOutcome) -> None:
        """Keep the requests and replies with which a check passed."""
        size = sum(_BYTES_AN_ENTRY + self._new_bytes(exchange.request) for exchange in exchanges)
        if self._bytes + size > _MAX_BYTES:
            return
        self._bytes += size
        key = _digest(b"", check.encode())
        for request, reply in exchanges:
            if not isinstance(reply, bytes):
                return
            request = self._requests.setdefault(request, request)
            if self._next.setdefault(key, request) != request:
                return  # the check's inputs vary from run to run
            key = _digest(key, reply)
        self._next.setdefault(key, outcome)

    def _new_bytes(self, request: Request) -> int:
        return 0 if request in self._requests else len(request.message)


def _digest(before: bytes, addition: bytes) -> bytes:
    return hashlib.sha256(before + addition).digest()
