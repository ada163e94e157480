"""The n-gram oracle, which keeps no table but searches the text, and a student's model paired with it."""

from dataclasses import dataclass

from .words import BOS, EOS, as_text


@dataclass(frozen=True)
class Oracle:
    n: int
    alpha: float
    tokens: list

    def read(self, context):
        while len(context) > self.n - 1:
            context = context[1:]
        return context

    def words_after(self, context):
        text = [BOS] * (self.n - 1) + self.tokens + [EOS]
        starts = range(len(text) - len(context))
        found = [text[i + len(context)] for i in starts if tuple(text[i : i + len(context)]) == context]
        return [word for word in found if word != BOS]

    def prob(self, word, context):
        after = self.words_after(self.read(context))
        return (after.count(word) + self.alpha) / (len(after) + self.alpha * (len(set(self.tokens)) + 2))

    def suffixes(self, context):
        context = self.read(context)
        return [context[dropped:] for dropped in range(len(context) + 1)]

    def backoff_context(self, context):
        return max(filter(self.words_after, self.suffixes(context)), key=len)

    def score(self, word, context):
        for dropped, suffix in enumerate(self.suffixes(context)):
            if word in (after := self.words_after(suffix)):
                return 0.4**dropped * after.count(word) / len(after)
        return 0.0

    def next_word_distribution(self, context):
        after = self.words_after(self.backoff_context(context))
        weights = {word: after.count(word) + self.alpha for word in after}
        return {word: weight / sum(weights.values()) for word, weight in weights.items()}


class Trained:
    """A student's trained model beside its oracle. Words and contexts are given as patterns."""

    def __init__(self, answer, words, n, pattern, alpha=None):
        self.words, tokens = words, words(pattern)
        self.model = answer.make(n) if alpha is None else answer.make(n, alpha=alpha)
        self.training = self.model.do("train", as_text(tokens))
        self.oracle = Oracle(n, alpha or 0.01, tokens)

    def arguments(self, question):
        """From "ab" a context, and from "c|ab" a word and a context."""
        *word, context = question.split("|")
        return *(self.words[letter] for letter in word), tuple(self.words(context))

    def ask(self, method, question):
        return self.model.method(method)(*self.arguments(question))

    def expected(self, method, question):
        return getattr(self.oracle, method)(*self.arguments(question))

    def expect(self, method, *questions):
        for question in questions:
            self.ask(method, question).expect(self.expected(method, question), atol=0)
