"""Training from end to end: posts and known labels in, a model out."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from byline.arrays import Singles
from byline.choices import Codec, Recipe, Weak
from byline.evaluation.measures import judge
from byline.evaluation.point import Point
from byline.evaluation.trial import Trial
from byline.model import Attempt, Card, Fit, Model
from byline.posts.batch import Batch
from byline.state.fold import Scores
from byline.state.layout import Layout, Prior
from byline.strings import Strings
from byline.text.alphabet import current_alphabet
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary
from byline.threads import side_by_side
from byline.training import limits
from byline.training.corpus import Corpus, Sieve
from byline.training.few.learner import FewLabels
from byline.training.learner import Advance, Learner, Learnt
from byline.training.plan import Plan
from byline.training.sample import Sample
from byline.training.shares import as_scores
from byline.training.task import Task, fences
from byline.truth import Truth

MOST_WEIGHTS = 25_000_000  # features times scores
_MOST_FEATURES = 1_000_000
_LENGTHS = 1, 5, 10, 50, None
_STRONGEST = 50


def train(
    batches: Iterable[Batch],
    truth: Truth,
    plan: Plan | None = None,
    advance: Advance = lambda _: None,
) -> Model:
    """Fit each attribute of `truth`. The same input always gives the same model."""
    plan = plan or Plan()
    return fit(plan.gather(batches, truth), truth, plan, advance)


def fit(sample: Sample, truth: Truth, plan: Plan, advance: Advance) -> Model:
    tasks = plan.tasks(sample, truth)
    labelled = np.array([any(name in each for each in truth.values()) for name in sample.names])
    if not labelled.all() and all(task.weak is Weak.NONE for task in tasks):
        return fit(sample.of(labelled), truth, plan, advance)
    corpus = corpus_of(sample, plan.recipe, sum(task.attribute.scores for task in tasks))
    outcomes: list[tuple[Fit, Singles]] = []
    # BLAS adds up in an order that depends on its threads, and here they only spin.
    with threadpool_limits(1):
        learner = _learner_of(plan.recipe)(corpus)

        def attempt(task: Task, part: float) -> tuple[Fit, Singles]:
            learnt = _learn(task, corpus, learner, plan, lambda s: advance(s * part / len(tasks)))
            return _assess(task, corpus, learnt, plan), learnt.weights

        for task in tasks:
            rival = plan.rival(task, sample, truth)
            outcomes.append(attempt(task, 0.8 if rival else 1))
            if rival and _beats((alone := attempt(rival, 0.2))[0], outcomes[-1][0]):
                outcomes[-1] = alone
    fits, weights = zip(*outcomes, strict=True)
    authors, is_weak = Strings.of(sample.names).hashes(), any(each.unlabelled for each in fits)
    return Model(
        Card(plan.recipe, plan.codec, len(sample.authors), list(fits), plan.policy),
        Scorer(corpus.alphabet, corpus.style, Vocabulary(corpus.hashes), np.hstack(weights)),
        np.sort(authors[labelled]),
        np.sort(authors[~labelled & is_weak]),
    )


def _beats(alone: Fit, weak: Fit) -> bool:
    """Whether the labels alone did better on held-out authors, by more than one of them."""

    def merit(fit: Fit) -> float:
        points = [(p.balanced_accuracy, p.authors) for p in fit.curve if p.balanced_accuracy]
        return sum(value * n for value, n in points) / max(sum(n for _, n in points), 1)

    return alone.informative and merit(alone) > merit(weak) + 1 / sum(alone.authors)


def corpus_of(sample: Sample, recipe: Recipe, scores: int) -> Corpus:
    learner, most = _learner_of(recipe), min(MOST_WEIGHTS // scores, _MOST_FEATURES)
    sieve = Sieve(learner.least_uses, learner.least_authors, most)
    return Corpus.of(sample, current_alphabet(), learner.style, sieve)


def _learner_of(recipe: Recipe) -> type[Learner]:
    """Imported as needed, since scikit-learn takes a second to load."""
    if recipe is Recipe.PAPER:
        from byline.training.paper import Paper

        return Paper
    from byline.training.windows import Windows

    return Windows


def _learn(task: Task, corpus: Corpus, learner: Learner, plan: Plan, advance: Advance) -> Learnt:
    if task.weak is not Weak.NONE:
        return FewLabels(corpus, task, plan.views, learner).learn(advance)
    learnt = learner.learn(task, advance)
    if task.shares is None:
        return learnt
    # Bayes's rule: trade the classes' shares among the labelled for their true ones.
    tilt = as_scores(np.log(task.shares / np.maximum(task.sizes, 1))).astype(np.float32)
    return learnt._replace(
        weights=learnt.weights + np.outer(corpus.is_ngram, tilt),
        held_out=learnt.held_out + np.outer(corpus.counts.astype(np.float32), tilt),
        prior=Prior.of(learnt.prior.means + tilt, learnt.prior.weights[0]),
    )


def _assess(task: Task, corpus: Corpus, learnt: Learnt, plan: Plan) -> Fit:
    """Stream the held-out sums through the codecs, to choose m′ and to measure quality."""
    sample, scores = corpus.sample, Scores(learnt.held_out, corpus.counts, corpus.sample.seeds)
    prior = learnt.prior.capped(task.ceiling) if task.ceiling else learnt.prior
    judged = task.labelled if learnt.judged is None else learnt.judged
    trial = Trial(scores, sample.authors, prior, task.baseline, plan.policy)
    trial = trial.take(np.flatnonzero(judged[sample.authors]))
    searches: dict[Codec, list[Attempt]] = {}
    if task.weak is Weak.NONE:
        searched = side_by_side(partial(limits.search, task, trial), limits.ROOMY)
        searches = dict(zip(limits.ROOMY, searched, strict=True))
    chosen = limits.settle(task.attribute, searches, plan)
    limit = (chosen[plan.codec],) if plan.codec in chosen else ()
    layout = Layout((task.attribute,), plan.codec, limit)
    lengths = _LENGTHS if judged.any() else ()

    def point_at(length: int | None) -> Point | None:
        said = trial.after(layout, length)
        least = plan.policy.min_probability
        return judge(length, said, task.truth, least) if len(said.authors) else None

    return Fit(
        attribute=task.attribute,
        prior_means=learnt.prior.means,
        prior_weight=learnt.prior.weights[0],
        limits=chosen,
        strength=learnt.strength,
        authors=tuple(task.sizes.tolist()),
        baseline=task.baseline,
        informative=learnt.informative,
        curve=list(filter(None, side_by_side(point_at, lengths))),
        strongest=_strongest(corpus, learnt.weights),
        searches=searches,
        left_out=task.left_out,
        fences=None if task.attribute.classes else fences(task.truth),
        weak=task.weak,
        unlabelled=0 if task.weak is Weak.NONE else int(np.sum(~task.labelled)),
        ceiling=task.ceiling,
        shares=() if task.shares is None else tuple(task.shares.tolist()),
    )


def _strongest(corpus: Corpus, weights: Singles) -> list[list[tuple[str, float]]]:
    """The n-grams that pull hardest towards each class; for one score, down and then up."""
    ngrams, sides = np.flatnonzero(corpus.is_ngram), []
    scores = weights.shape[1]
    pulls = [(0, -1), (0, 1)] if scores == 1 else [(score, 1) for score in range(scores)]
    for score, sign in pulls:
        pull = sign * weights[ngrams, score]
        towards = np.flatnonzero(pull > max(np.median(pull), 0))
        strongest = ngrams[towards[np.argsort(-pull[towards], kind="stable")[:_STRONGEST]]]
        spelt = corpus.spell(strongest)
        sides.append(list(zip(spelt, weights[strongest, score].tolist(), strict=True)))
    return sides
