"""fastText and a scikit-learn TF-IDF pipeline, tuned to label authors from a few posts.

A quarter of the training authors is held out. For each number of posts seen, the setting with the
lowest loss on them is chosen, along with a scale and a threshold, and is refitted on all training
authors. Settings come in *ladders*, which are climbed until a rung is no better at any number.
So a peer may use another model for each number, where byline has one for all.
"""

import re
import tempfile
import warnings
from functools import cache
from operator import itemgetter

import fasttext
import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_extraction.text import TfidfTransformer as Tfidf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from byline.evaluation.measures import Forecasts
from byline.evaluation.runs import cut, equal_shares

_OTHERS_WORDS = re.compile(r"\brt @\w.*", re.DOTALL)
_LINK = re.compile(r"https?://\S+")
_TOKEN = re.compile(r"[#@]?\w+(?:['’]\w+)*|\S")


def tokenized(text):
    """Much as byline does it, so that only the learners differ."""
    return " ".join(_TOKEN.findall(_LINK.sub(" _link ", _OTHERS_WORDS.sub("", text.lower()))))


def runs_of(authors, chosen, length, whole=True):
    """A matrix that adds up the posts of each of the chosen authors' runs, and their authors."""
    runs = cut(authors, length or len(authors))
    sums = csr_array((np.ones(len(authors), np.float32), np.arange(len(authors)), runs.offsets))
    kept = chosen[runs.authors] & (runs.lengths >= (length if whole and length else 1))
    return sums[kept], runs.authors[kept]


class FastText:
    """Trained on single posts, with bigrams. A run gets its posts' mean probability or log-odds."""

    ladders = tuple([(epochs, rate) for epochs in (1, 2, 5, 12, 30, 75)] for rate in (0.1, 0.5))

    def __init__(self, texts, authors, truth):
        self._texts, self._authors, self._truth = texts, authors, truth

    def fit(self, setting, chosen, judged):
        posts = np.random.default_rng(0).permutation(np.flatnonzero(chosen[self._authors]))
        with tempfile.NamedTemporaryFile("w") as file:
            labels = self._truth[self._authors].astype(int)
            file.writelines(
                f"__label__{labels[at]} {self._texts[at]}\n" for at in posts if self._texts[at]
            )
            file.flush()
            options = {"wordNgrams": 2, "dim": 20, "minCount": 3, "thread": 1, "verbose": 0}
            model = fasttext.train_supervised(file.name, epoch=setting[0], lr=setting[1], **options)
        chances, posts = np.full(len(self._texts), 0.5), np.flatnonzero(judged[self._authors])
        best, sureness = model.predict([self._texts[at] for at in posts])
        second, sureness = np.ravel(best) == "__label__1", np.ravel(sureness).clip(max=0.9999)
        chances[posts] = np.where(second, sureness, 1 - sureness)
        return [
            lambda runs, each=each: runs @ each / runs.sum(axis=1)
            for each in (chances, logit(chances))
        ]


class TfIdf:
    """Logistic regression on unigrams and bigrams. A run is read as one document."""

    # The posts in an example, and C.
    ladders = tuple([(posts, c) for c in (0.1, 1, 10, 100, 1000)] for posts in (1, 5, None))

    def __init__(self, texts, authors, truth):
        counter = CountVectorizer(
            analyzer="word", tokenizer=str.split, token_pattern=None, ngram_range=(1, 2)
        )
        self._counts = csr_array(counter.fit_transform(texts), dtype=np.float32)
        self._authors, self._truth = authors, truth

    def fit(self, setting, chosen, judged):
        length, strength = setting
        runs, authors = runs_of(self._authors, chosen, length, whole=False)
        counts = self._counts[:, (chosen[self._authors] @ self._counts) >= 5]
        weigh = Tfidf(sublinear_tf=True).fit(examples := _small(runs @ counts))
        importance = np.sqrt(equal_shares(authors))
        learner = LogisticRegression(
            C=strength, solver="liblinear", dual=True, tol=0.1, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at a large C
            learner.fit(
                weigh.transform(examples), self._truth[authors], importance / importance.mean()
            )
        return [lambda runs: learner.decision_function(weigh.transform(runs @ counts))]


def _small(matrix):
    """LIBLINEAR takes 32-bit indices only."""
    return csr_array(
        (matrix.data, matrix.indices.astype("i4"), matrix.indptr.astype("i4")), matrix.shape
    )


def forecasts(peer, authors, truth, training, tuning, lengths):
    """For each length, what the tuned peer says of the other authors' runs."""

    def judged(setting, rules, length):
        runs, whose = runs_of(authors, tuning, length)
        for place, rule in enumerate(rules):
            scores, weights = rule(runs)[:, None], equal_shares(whose)
            scale = LogisticRegression(C=1e6, tol=1e-8).fit(scores, truth[whose], weights)
            loss = log_loss(truth[whose], scale.predict_proba(scores), sample_weight=weights)
            yield loss, setting, place, scale

    rungs = []  # each with its best rule for each length
    for ladder in peer.ladders:
        lowest = np.inf
        for setting in ladder:
            rules = peer.fit(setting, training & ~tuning, tuning)
            rungs.append([min(judged(setting, rules, n), key=itemgetter(0)) for n in lengths])
            if ((losses := np.array([each[0] for each in rungs[-1]])) >= lowest).all():
                break
            lowest = np.minimum(lowest, losses)
    best = [min(tried, key=itemgetter(0)) for tried in zip(*rungs, strict=True)]
    refitted = cache(lambda setting: peer.fit(setting, training, ~training))
    for n, (_, setting, place, scale) in zip(lengths, best, strict=True):
        runs, whose = runs_of(authors, ~training, n)
        log_odds = scale.decision_function(refitted(setting)[place](runs)[:, None])
        yield Forecasts(
            whose, -np.logaddexp(0, np.outer(log_odds, [1, -1])), np.zeros(len(whose)), whose >= 0
        )
