"""The order in which a question's answers are marked: each one is followed by the most alike of the rest."""

from collections.abc import Mapping

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer  # type: ignore[import-untyped]

from autograder.results.shelf import AnswerSummary


def alike_order(answers: Mapping[str, AnswerSummary]) -> list[str]:
    """Order the keys so that alike answers follow each other. Ties are sorted; empty answers come last."""
    keys = sorted(answers)
    worded = [key for key in keys if any(map(str.isalnum, answers[key].words))]
    # Code goes by its score, so that answers which fail alike stand together.
    others = sorted(
        answers.keys() - worded, key=lambda key: (answers[key].is_empty, answers[key].auto_score or 0, key)
    )
    if not worded:
        return others
    vectors = TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True).fit_transform(
        answers[key].words for key in worded
    )
    likeness = (vectors @ vectors.T).toarray()
    chain = [int(likeness.sum(axis=1).argmax())]  # the most typical answer shows a marker what to expect
    while len(chain) < len(worded):
        likeness[:, chain[-1]] = -1
        chain.append(int(np.argmax(likeness[chain[-1]])))
    return [worded[position] for position in chain] + others
