"""Why a post is scored as it is."""

from dataclasses import dataclass

import numpy as np

from byline.model import Model
from byline.text.ngrams import spell
from byline.text.vocabulary import UNKNOWN
from byline.updates import Label, labels_of


@dataclass(frozen=True)
class Explanation:
    """How a new author would stand after one post, before any rounding.

    For each attribute, the prior's part and the n-grams' pulls add up to the log-odds.
    """

    labels: dict[str, Label]
    prior: list[float]
    pulls: dict[str, list[float]]
    unknown: list[str]


def explain(model: Model, text: str) -> Explanation:
    scorer, prior = model.scorer, model.prior
    ngrams = spell(text, scorer.alphabet)
    rows = scorer.vocabulary.find(np.array([ngram for _, ngram in ngrams], np.uint64))
    found = [(words, row) for (words, _), row in zip(ngrams, rows.tolist(), strict=True)]
    unknown = list(dict.fromkeys(words for words, row in found if row == UNKNOWN))
    known = [(words, row) for words, row in found if row != UNKNOWN]
    if not known:
        return Explanation({}, list(prior.means), {}, unknown)

    weight = np.array(prior.weights) + len(known)
    start = np.multiply(prior.means, prior.weights) / weight
    pulls = dict.fromkeys((words for words, _ in known), np.zeros(len(weight)))
    for words, row in known:
        pulls[words] = pulls[words] + scorer.weights[row] / weight
    (labels,) = labels_of(model.layout().attributes, np.array([sum(pulls.values(), start)]))
    listed = {words: pull.tolist() for words, pull in pulls.items()}
    return Explanation(labels, start.tolist(), listed, unknown)
