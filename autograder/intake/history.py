"""The values that one name takes as Run All goes down a notebook."""

import bisect
import builtins
from dataclasses import dataclass

from autograder.intake.bindings import Action, Bindings, Position, Site


@dataclass(eq=False)
class Value:
    """What a name holds after one piece has bound or changed it."""

    site: Site
    earlier: "Value | None"  # the value that the piece changes, or that remains if it fails or is not reached
    binder: Site | None  # the piece that last bound the name
    # The nearest value, this one or an earlier one, whose own piece may put a function into it.
    with_code: "Value | None" = None


class History:
    """One name's values, in order."""

    def __init__(self, bindings: Bindings, name: str, answer: Site, *, called: bool) -> None:
        """Follow `name` down the notebook.

        `called` says that it is used as a function, so that a binding such as `sum = 0` is passed over.
        """
        self._positions: list[Position] = []
        self._values: list[Value | None] = []
        self.is_predefined = name in bindings.given or hasattr(builtins, name)
        self.last_definition: Site | None = None
        current: Value | None = None
        infallible: Value | None = None  # the last binding that needs nothing else
        rank = 0
        for site, action in self._actions(bindings, name, answer):
            piece, binder = site.piece, current.binder if current else None
            if action == "restores":
                current = infallible = None
            elif action != "binds":
                if not self._change_counts(binder, action):
                    continue
                current = _value(site, current, binder)
            elif bindings.rank(name, site) < rank or (called and piece.value == "data"):
                continue
            else:
                rank = bindings.rank(name, site)
                needs_nothing = not (piece.names.mentions or piece.conditional or piece.unfinished)
                if piece.conditional:
                    earlier = None if binder and binder.piece.unfinished else current
                else:
                    # `import a.b` adds to `import a.c`, where any other binding replaces the one before.
                    earlier = infallible if piece.kind == "import" or not needs_nothing else None
                current = _value(site, earlier, site)
                if (needs_nothing or piece.kind == "import") and name not in bindings.exercises:
                    infallible = current
                if piece.kind == "definition":
                    self.last_definition = site
            self._positions.append(site.position)
            self._values.append(current)

    def value_at(self, position: Position) -> Value | None:
        """Return the value just before this position."""
        count = bisect.bisect_left(self._positions, position)
        return self._values[count - 1] if count else None

    def changes_from(self, position: Position) -> bool:
        """Tell whether the name takes another value at or below this position."""
        return bool(self._positions) and self._positions[-1] >= position

    def _actions(self, bindings: Bindings, name: str, answer: Site) -> list[tuple[Site, Action]]:
        """Return what is done to the name, except where the lab's own cells reuse it below the answer."""
        actions = bindings.actions[name]
        kept = [
            (site, action)
            for site, action in actions
            if not site.from_lab or site.position <= answer.position
        ]
        return kept if self.is_predefined or any(action == "binds" for _, action in kept) else actions

    def _change_counts(self, binder: Site | None, action: Action) -> bool:
        if not binder:
            return not self.is_predefined
        # Seeding or patching a library is no part of an answer, and nor is trying out a class.
        return binder.piece.kind != "import" and (binder.piece.kind != "definition" or action == "changes")


def _value(site: Site, earlier: Value | None, binder: Site | None) -> Value:
    value = Value(site, earlier, binder)
    if site.piece.names.reads_when_called or (site.holds_code and site is binder):
        value.with_code = value
    elif earlier:
        value.with_code = earlier.with_code
    return value
