"""Words for hidden texts, and a tokenizer that shares nothing with the lab's."""

from itertools import groupby

# No word is part of another, so only `untidy` tells counting tokens from counting substrings.
WORDS = ["ankle", "blood", "chest", "cough", "dose", "fever", "knee", "liver", "lung", "rash", "scan"]
SPECIAL = {"<PAD>": 0, "<UNK>": 1}


def draw_words(rng, count):
    return rng.choice(WORDS, count, replace=False).tolist()


def numbered(tokens, start=0):
    return {token: number for number, token in enumerate(tokens, start)}


def tokens_of(text):
    runs = groupby(text.lower(), key=lambda character: character.isalnum() or character == "_")
    return ["".join(run) for is_word, run in runs if is_word]


def untidy(rng):
    """Two texts of seven tokens each, which only the lab's way of splitting gets right."""
    a, b, c = draw_words(rng, 3)
    return [f"{a.title()}, {b.upper()}; x-ray\n({c}s) {c} b12.", f"{a}/{b}: it's  {c}_2\tMénière 5"]
