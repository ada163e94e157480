"""The page that shows similar submissions side by side. It is for staff alone."""

from collections.abc import Sequence

from autograder.pages.render import render
from autograder.similarity.comparison import TOKENS_IN_A_RUN, WORDS_IN_A_RUN, Comparison, Kind, Pair

_SHARED: dict[Kind, str] = {"written": "wording", "mistake": "a mistake", "code": "uncommon code"}


def similar_page(lab: str, comparison: Comparison, pairs: Sequence[Pair], top: int) -> str:
    """Return the page with the first `top` of `pairs`."""
    return render(
        "similar.html",
        lab=lab,
        comparison=comparison,
        pairs=pairs[:top],
        pair_count=len(pairs),
        reason=reason,
        run_of={"written": f"{WORDS_IN_A_RUN} words", "code": f"{TOKENS_IN_A_RUN} tokens"},
    )


def reason(pair: Pair) -> str:
    """Return a sentence that says what a pair shares, and where."""
    parts = [f"{what} in {', '.join(pair.names(kind))}" for kind, what in _SHARED.items() if pair.names(kind)]
    return f"They share {'; '.join(parts)}."
