"""Why a post is scored as it is."""

from dataclasses import dataclass

import numpy as np

from byline.arrays import Floats, Singles
from byline.hashing import EMPTY
from byline.model import Model
from byline.strings import Strings
from byline.text.ngrams import Scratch, ngrams_of, spell
from byline.text.pieces import MOST_PIECES, pieces_of
from byline.text.scorer import Scorer
from byline.text.vocabulary import UNKNOWN
from byline.updates import Estimate, Label, labels_of


@dataclass(frozen=True)
class Explanation:
    """How a new author would stand after one post, before any rounding.

    The prior's part and the n-grams' pulls each have an entry per score, and add up to the means,
    unless the model's ceiling stops those short.
    """

    labels: dict[str, Label | Estimate]
    prior: Floats
    pulls: dict[str, Floats]
    unknown: list[str]  # those that have a pull all the same have it from their pieces


def explain(model: Model, text: str) -> Explanation:
    scorer, prior, texts = model.scorer, model.prior, Strings.of([text])
    scratch = Scratch.for_texts(texts)
    ngrams = scratch.ngrams[: ngrams_of(texts.data, scorer.alphabet, scorer.style, scratch)]
    rows, counted = scorer.vocabulary.find(ngrams), np.flatnonzero(ngrams != EMPTY).tolist()
    spelt = [words for words, _ in spell(text, scorer.alphabet, scorer.style)]
    unknown = list(dict.fromkeys(spelt[at] for at in counted if rows[at] == UNKNOWN))
    if not (known := np.count_nonzero(rows != UNKNOWN)):
        return Explanation({}, np.array(prior.means), {}, unknown)

    weight = np.array(prior.weights) + known
    pulls: dict[str, Floats] = {}
    for at in counted:
        total = np.zeros(len(weight), np.float32)
        if rows[at] != UNKNOWN:
            total += scorer.weights[rows[at]]
        elif scorer.style.pieces and 2 * at < len(ngrams):
            total = sum(_weights_of_pieces(scorer, scratch, at), total)
        if rows[at] != UNKNOWN or total.any():
            pulls[spelt[at]] = pulls.get(spelt[at], 0) + total / weight
    start = np.multiply(prior.means, prior.weights) / weight
    reach = np.array(prior.reach)
    means = np.array([sum(pulls.values(), start)]).clip(-reach, reach)
    (labels,) = labels_of(model.attributes, means, model.card.policy)
    return Explanation(labels, start, pulls, unknown)


def _weights_of_pieces(scorer: Scorer, scratch: Scratch, token: int) -> Singles:
    word, pieces = scratch.chars[slice(*scratch.spans[token])], np.empty(MOST_PIECES, np.uint64)
    rows = scorer.vocabulary.find(pieces[: pieces_of(word, scratch.ngrams[token], pieces)])
    weights: Singles = scorer.weights[rows[rows != UNKNOWN]]
    return weights
