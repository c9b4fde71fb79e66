"""Training from end to end: posts and known labels in, a model out."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from byline.arrays import Singles
from byline.choices import Codec, Kind, Recipe
from byline.errors import BylineError
from byline.evaluation.measures import judge
from byline.evaluation.trial import Trial
from byline.model import Card, Fit, Model
from byline.posts.batch import Batch
from byline.state.fold import Scores
from byline.state.layout import PLAIN, Layout, Policy
from byline.strings import Strings
from byline.text.alphabet import current_alphabet
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary
from byline.training import limits
from byline.training.corpus import Corpus, Sieve
from byline.training.kinds import kind_of
from byline.training.learner import Advance, Learner, Learnt
from byline.training.sample import Sample
from byline.training.task import Task, fences
from byline.truth import Truth

MOST_SCORES = 255
MOST_WEIGHTS = 25_000_000  # features times scores
_MOST_FEATURES = 1_000_000
_LENGTHS = 1, 5, 10, 50, None
_STRONGEST = 50
_BOUNDED = Codec.COMPACT, Codec.RESERVOIR


@dataclass(frozen=True)
class Plan:
    """How to train."""

    recipe: Recipe = Recipe.WINDOWS
    codec: Codec = Codec.COMPACT
    policy: Policy = PLAIN
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # where they are not to be inferred
    groups: Mapping[str, str] = field(default_factory=dict)  # each is held out as one

    def kinds_of(self, truth: Truth) -> dict[str, Kind]:
        """Each attribute's kind. This refuses whatever labels it can before any post is read."""
        given = {name.casefold(): kind for name, kind in self.kinds.items()}
        if strays := given.keys() - set(map(str.casefold, truth)):
            raise BylineError(
                f"a kind is given for {min(strays)}, which is not among the attributes"
            )
        return {
            name: kind_of(name, labels, given.get(name.casefold()))
            for name, labels in truth.items()
        }

    def tasks(self, sample: Sample, truth: Truth) -> list[Task]:
        kinds = self.kinds_of(truth).items()
        tasks = [
            Task.of(name, kind, sample.names, truth[name], self.groups) for name, kind in kinds
        ]
        if (scores := sum(task.attribute.scores for task in tasks)) > MOST_SCORES:
            widest = max((task.attribute for task in tasks), key=lambda each: each.scores)
            raise BylineError(
                f"a model has at most {MOST_SCORES} scores, but these attributes need {scores:,}, "
                f"{widest.scores:,} of them for {widest.name}; merge classes, or train them apart"
            )
        return tasks


def train(
    batches: Iterable[Batch],
    truth: Truth,
    plan: Plan | None = None,
    advance: Advance = lambda _: None,
) -> Model:
    """Fit each attribute of `truth`. The same input always gives the same model."""
    plan = plan or Plan()
    plan.kinds_of(truth)
    sample = Sample.gather(batches, set().union(*truth.values()), bounded=True)
    return fit(sample, plan.tasks(sample, truth), plan, advance)


def fit(sample: Sample, tasks: list[Task], plan: Plan, advance: Advance) -> Model:
    recipe, scores = _learner_of(plan.recipe), sum(task.attribute.scores for task in tasks)
    most = min(MOST_WEIGHTS // scores, _MOST_FEATURES)
    sieve = Sieve(recipe.least_uses, recipe.least_authors, most)
    corpus = Corpus.of(sample, current_alphabet(), recipe.style, sieve)
    weights = np.empty((len(corpus.hashes), scores), np.float32)
    fits: list[Fit] = []
    # BLAS adds up in an order that depends on its threads, and here they only spin.
    with threadpool_limits(1):
        learner, start = recipe(corpus), 0
        for task in tasks:
            learnt = learner.learn(task, lambda share: advance(share / len(tasks)))
            weights[:, start : (start := start + task.attribute.scores)] = learnt.weights
            fits.append(_assess(task, corpus, learnt, plan))
    return Model(
        Card(plan.recipe, plan.codec, len(sample.authors), fits, plan.policy),
        Scorer(corpus.alphabet, corpus.style, Vocabulary(corpus.hashes), weights),
        np.sort(Strings.of(sample.names).hashes()),
    )


def _learner_of(recipe: Recipe) -> type[Learner]:
    """Imported as needed, since scikit-learn takes a second to load."""
    if recipe is Recipe.PAPER:
        from byline.training.paper import Paper

        return Paper
    from byline.training.windows import Windows

    return Windows


def _assess(task: Task, corpus: Corpus, learnt: Learnt, plan: Plan) -> Fit:
    """Stream the held-out sums through the codecs, to choose m′ and to measure quality."""
    sample, scores = corpus.sample, Scores(learnt.held_out, corpus.counts, corpus.sample.seeds)
    trial = Trial(scores, sample.authors, learnt.prior, task.baseline, plan.policy)
    trial = trial.take(np.flatnonzero(task.labelled[sample.authors]))
    with ThreadPoolExecutor(len(_BOUNDED)) as threads:
        searched = threads.map(partial(limits.search, task, trial), _BOUNDED)
        searches = dict(zip(_BOUNDED, searched, strict=True))
    chosen = {codec: limits.choose(attempts, plan.recipe) for codec, attempts in searches.items()}
    limit = (chosen[plan.codec],) if plan.codec in chosen else ()
    layout = Layout((task.attribute,), plan.codec, limit)
    forecasts = ((length, trial.after(layout, length)) for length in _LENGTHS)
    least = plan.policy.min_probability
    return Fit(
        attribute=task.attribute,
        prior_means=learnt.prior.means,
        prior_weight=learnt.prior.weights[0],
        limits=chosen,
        strength=learnt.strength,
        authors=tuple(task.sizes.tolist()),
        baseline=task.baseline,
        informative=learnt.informative,
        curve=[judge(n, each, task.truth, least) for n, each in forecasts if len(each.authors)],
        strongest=_strongest(corpus, learnt.weights),
        searches=searches,
        left_out=task.left_out,
        fences=None if task.attribute.classes else fences(task.truth),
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
