"""Limits the work of reading one notebook. Work is counted, not timed, so every machine agrees."""

from autograder.errors import Refused

MAX_STEPS = 1_000_000  # a step is a few microseconds' work


class Budget:
    """Counts the steps spent on one notebook."""

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, steps: int) -> None:
        """Count these steps, and raise `Refused` once there are too many."""
        self.spent += steps
        if self.spent > MAX_STEPS:
            raise Refused(
                "holds too much code to read. Remove pasted data, and any very long cells that your answers "
                "don't need, and hand it in again."
            )
