"""Label one training document, leave the rest unlabelled, and score each system on the test set."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import reduce
from typing import NamedTuple
from zlib import crc32

import numpy as np

from byline.arrays import Floats, Ints, Rows
from byline.coref import chains, features, systems
from byline.coref.bayes import Bayes
from byline.coref.chains import Scores
from byline.coref.mentions import mentions_of
from byline.coref.treebank import Document
from byline.errors import BylineError
from byline.weak.base import Known


class Result(NamedTuple):
    """A system's mean scores. The rest is for one that depends on which of several is labelled."""

    scores: Scores
    muc_f_sd: float | None = None
    wins: int | None = None  # the choices at which its MUC F is above the baseline's


class _Pairs(NamedTuple):
    """A document's pairs of mentions. A million have only a few thousand distinct codes."""

    key: Ints
    lemmas: Ints
    codes: Ints  # the distinct ones
    places: Rows  # of each pair's, in `codes`


def choices(train: Sequence[Document], labelled: str | None, mentions: int | None) -> list[int]:
    """The places of the documents to label in turn: the one named, or else all."""
    names = [document.name for document in train]
    if len(train) < 2:
        raise BylineError(
            f"{train[0].place}: the only training document; add some to go unlabelled"
        )
    if labelled is not None and labelled not in names:
        nearest = ", ".join(get_close_matches(labelled, names, cutoff=0))
        raise BylineError(f"no training document is called {labelled}; try one of {nearest}")
    chosen = [place for place, name in enumerate(names) if labelled in (None, name)]
    for document in (train[place] for place in chosen):
        spans = document.spans[:mentions]
        if len({span.entity for span in spans}) == len(spans):
            more = ", or raise --mentions" if len(spans) < len(document.spans) else ""
            raise BylineError(
                f"{document.place}: no two of its first {len(spans)} mentions corefer, so there "
                f"is nothing to learn; name another document with --labelled{more}"
            )
    return chosen


def run(
    train: Sequence[Document],
    test: Sequence[Document],
    chosen: Sequence[int],
    mentions: int | None = None,
    seed: int = 0,
    advance: Callable[[float], None] = lambda share: None,
) -> dict[str, Result]:
    """Each system's result, over the `chosen` training documents.

    With `mentions`, only so many of the labelled document's are used. A choice gives the same
    scores alone as among others.
    """
    corpus = _Corpus(train, test)
    everything = reduce(np.add, map(corpus.counts, corpus.train))
    shares = everything.sum(axis=0) / everything.sum()
    found: dict[str, list[Scores]] = {}
    for place in chosen:
        pairs = corpus.train[place]
        known = Known(corpus.counts(pairs, mentions), (everything - corpus.counts(pairs)).sum(1))
        random = np.random.default_rng([seed, crc32(ascii(train[place].name).encode())])
        for name, odds in systems.learn(corpus.base, known, shares, random):
            found.setdefault(name, []).append(corpus.judge(odds))
        advance(1 / len(chosen))
    keys = [pairs.key for pairs in corpus.test]
    return {
        "singletons": Result(chains.score(keys, [np.arange(len(key)) for key in keys])),
        "one-chain": Result(chains.score(keys, [np.zeros_like(key) for key in keys])),
        "same-head": Result(chains.score(keys, [pairs.lemmas for pairs in corpus.test])),
        **{name: _summary(scores, found[systems.BASELINE]) for name, scores in found.items()},
        "supervised": Result(corpus.judge(systems.log_odds(corpus.base.fit(everything)))),
    }


class _Corpus:
    """The learners' rows are the distinct codes. Those of test pairs are scored, never counted."""

    def __init__(self, train: Sequence[Document], test: Sequence[Document]) -> None:
        self.train, self.test = list(map(_paired, train)), list(map(_paired, test))
        self._codes = np.unique(np.concatenate([each.codes for each in self.train + self.test]))
        self.base = Bayes(features.decoded(self._codes), features.SIZES)

    def counts(self, pairs: _Pairs, mentions: int | None = None) -> Ints:
        """How many pairs among a document's first mentions are of each row and class."""
        key = pairs.key[:mentions]
        corefer = (key[:, None] == key)[features.pairs_of(len(key))]
        rows = self._codes.searchsorted(pairs.codes)[pairs.places[: len(corefer)]]
        return np.bincount(2 * rows + corefer, minlength=2 * len(self._codes)).reshape(-1, 2)

    def judge(self, odds: Floats) -> Scores:
        responses = [
            chains.link(len(pairs.key), odds[self._codes.searchsorted(pairs.codes)][pairs.places])
            for pairs in self.test
        ]
        return chains.score([pairs.key for pairs in self.test], responses)


def _paired(document: Document) -> _Pairs:
    mentions = mentions_of(document)
    codes, places = np.unique_inverse(features.pair_codes(mentions))
    key = chains.numbered([mention.span.entity for mention in mentions])
    lemmas = chains.numbered([mention.head.lemma.lower() for mention in mentions])
    return _Pairs(key, lemmas, codes, places.astype(np.int32))


def _summary(scores: list[Scores], baseline: list[Scores]) -> Result:
    if len(scores) == 1:
        return Result(scores[0])
    wins = sum(ours.muc_f > theirs.muc_f for ours, theirs in zip(scores, baseline, strict=True))
    spread = float(np.std([each.muc_f for each in scores], ddof=1))
    return Result(
        Scores(*np.mean(scores, axis=0).tolist()), spread, None if scores is baseline else wins
    )
