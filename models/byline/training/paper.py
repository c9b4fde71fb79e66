"""The `paper` recipe: logistic regression on whole authors' relative frequencies.

Van Durme (2012), "Streaming Analysis of Discourse Participants", has two classes. More are
fitted each against the rest here, and a number by ridge regression.
"""

import warnings
from dataclasses import replace

import numpy as np
from scipy.sparse import diags_array
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from byline.arrays import Flags, Floats
from byline.errors import BylineError
from byline.evaluation.losses import losses_of
from byline.state.layout import Prior
from byline.text.ngrams import Style
from byline.training.calibration import calibrate
from byline.training.corpus import Corpus
from byline.training.learner import Advance, Learnt
from byline.training.task import FOLDS, Task

STRENGTHS = 1e3, 1e4, 1e5
LEAST_POSTS = 10
_TUNING_FOLDS = 20  # of which one, a twentieth of the authors, is held out to choose C


class Paper:
    style = Style(symbols=True)
    least_uses, least_authors = 10, 1

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, totals = corpus, corpus.by_author.sum(axis=1, dtype=float)
        self._examples = diags_array(1 / np.maximum(totals, 1)) @ corpus.by_author
        self._prolific = np.bincount(corpus.sample.authors) >= LEAST_POSTS

    def learn(self, task: Task, advance: Advance) -> Learnt:
        corpus, chosen, scores = self._corpus, task.labelled & self._prolific, task.attribute.scores
        if len(np.unique(task.truth[chosen])) < 2:
            raise BylineError(
                f"{task.attribute.name}: the paper's recipe learns from authors with {LEAST_POSTS} "
                f"posts or more, and the labels of the {chosen.sum():,} here do not differ; "
                "label more, or use --recipe windows"
            )

        def fit(authors: Flags, strength: float) -> Floats:
            weights = self._fit(task, authors, strength)
            advance(1 / (len(STRENGTHS) + FOLDS + 1))
            return weights

        aside = replace(task, truth=np.where(chosen, task.truth, np.nan)).deal(_TUNING_FOLDS) == 0
        tuning = (self._examples[aside] @ fit(chosen & ~aside, each) for each in STRENGTHS)
        losses = [
            losses_of(task.attribute, means, task.targets[aside])[0].sum() for means in tuning
        ]
        strength = STRENGTHS[int(np.argmin(losses))]
        held_out = np.zeros((len(corpus.counts), scores), np.float32)
        for fold in range(FOLDS):
            posts = np.flatnonzero(task.folds[corpus.sample.authors] == fold)
            held_out[posts] = corpus.sums(fit(chosen & (task.folds != fold), strength), posts)
        weights, prior = fit(chosen, strength).astype(np.float32), Prior.of([0] * scores, 0.0)
        return Learnt(
            weights, held_out, prior, strength, calibrate(task, corpus, held_out[None]).informative
        )

    def _fit(self, task: Task, authors: Flags, strength: float) -> Floats:
        """Frequencies sum to 1, so the intercept can be added to every weight."""
        examples, targets = self._examples[authors], task.targets[authors]
        weights = np.zeros((examples.shape[1], task.attribute.scores))
        for score, target in enumerate(targets.T):
            if len(np.unique(target)) < 2:
                weights[:, score] = _unanimous(task, target)
                continue
            learner = Ridge(1 / strength)
            if task.attribute.classes:
                learner = LogisticRegression(C=strength, solver="liblinear", random_state=0)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                learner.fit(examples, target)
            weights[:, score] = learner.coef_.ravel() + learner.intercept_
        return weights - weights.mean(axis=1, keepdims=True) if len(targets.T) > 1 else weights


def _unanimous(task: Task, target: Floats) -> float:
    """The score that is left to give when a fold's authors, if it has any, are all alike."""
    total, authors = float(target.sum()), len(target)
    return logit((total + 1) / (authors + 2)) if task.attribute.classes else total / max(authors, 1)
