"""Writes token lists from patterns, so that a check fixes the counts and the seed picks the words."""

import string

from autograder.suite import Shown

BOS, EOS = "<BOS>", "<EOS>"
# No word is part of another, so only the check that means to tells tokens from substrings.
WORDS = """
    acute blood chest cough daily dose edema fever gait heart joint knee liver lung mild
    nausea oral pain pulse rash renal scan sepsis skin stable tumor ulcer valve wound
""".split()


class Words:
    """Gives each letter a word. In a pattern, ^ stands for <BOS> and $ for <EOS>."""

    def __init__(self, rng):
        drawn = rng.permutation(WORDS).tolist()
        self._words = dict(zip(string.ascii_lowercase, drawn, strict=False)) | {"^": BOS, "$": EOS}

    def __getitem__(self, letter):
        return self._words[letter]

    def __call__(self, pattern):
        return [self._words[letter] for letter in pattern if letter != " "]


def as_text(tokens):
    """A token list that messages show whole, and that can be pasted into a notebook."""
    return Shown(tokens, f"{' '.join(tokens)!r}.split()" if tokens else "[]")
