"""A study of one attribute: labelled authors, each scored by a model that never met them."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats, Ints, Singles
from byline.choices import Codec, Weak
from byline.errors import BylineError
from byline.evaluation.measures import Forecasts
from byline.evaluation.trial import Trial
from byline.model import Fit, Model, met_among
from byline.posts.batch import Batch
from byline.state.fold import Scores
from byline.state.layout import Attribute, Layout
from byline.text.ngrams import all_ngrams
from byline.text.vocabulary import UNKNOWN
from byline.training import train as training
from byline.training.gathering import NoneMetError, gather
from byline.training.kinds import numbers_of
from byline.training.learner import Advance
from byline.training.plan import Plan
from byline.training.sample import Sample
from byline.truth import Truth, essence

_MET_TEXT, _MET_WEIGHTS = 2_000_000, 500_000  # bytes read, and weights kept, for their histogram


class Part(NamedTuple):
    """One model's share of the authors."""

    fit: Fit
    trial: Trial
    met: Singles  # a sample of the weights met in their posts


@dataclass(frozen=True)
class Study:
    attribute: Attribute
    truth: Floats  # of each author; a class that the model lacks has a place below 0
    parts: list[Part]
    left_out: int  # labelled authors who were trained on; among folds, whose class is too rare

    @property
    def unknown_class(self) -> int:
        """The authors whose class the model that judged them lacks."""
        if not (classes := self.attribute.classes):
            return 0
        strangers = 0
        for fit, trial, _ in self.parts:
            learnt = list(map(classes.index, fit.attribute.classes))
            truth = self.truth[np.unique(trial.authors)]
            strangers += int(np.count_nonzero(~np.isin(truth, learnt)))
        return strangers

    def after(self, codec: Codec, length: int | None) -> Forecasts:
        return self._pooled(codec, lambda trial, layout: trial.after(layout, length))

    def along(self, codec: Codec) -> Forecasts:
        return self._pooled(codec, Trial.along)

    def _pooled(self, codec: Codec, forecast: Callable[[Trial, Layout], Forecasts]) -> Forecasts:
        return Forecasts.join(
            [self._widened(forecast(trial, fit.layout(codec)), fit) for fit, trial, _ in self.parts]
        )

    def _widened(self, forecasts: Forecasts, fit: Fit) -> Forecasts:
        """A fold's model gives no chance to a class that it had too few authors to learn."""
        classes = self.attribute.classes
        if fit.attribute.classes == classes:
            return forecasts
        places = np.array(list(map(classes.index, fit.attribute.classes)))
        values = np.full((len(forecasts.authors), len(classes)), -np.inf)
        values[:, places] = forecasts.values
        return forecasts._replace(
            values=values, baseline=1.0 * places[forecasts.baseline.astype(int)]
        )


def of_model(
    batches: Iterable[Batch], truth: Truth, model: Model, groups: Mapping[str, str]
) -> list[Study]:
    """Study the authors that a model was not trained on, and who share no group with one."""
    trained = met_among(list(set(groups).union(*truth.values())), model.trained_on)
    tainted = {groups[author] for author in trained if author in groups}
    if groups and not tainted:
        raise BylineError(
            "no author that the model was trained on has a group in these labels, so nobody "
            "could be left out for sharing one; add the training authors' rows, or give no group"
        )
    trained.update(author for author, group in groups.items() if group in tainted)
    for name, labels in truth.items():
        if not labels:
            raise BylineError(f"{name}: no author is labelled; fill in its column")
        if not labels.keys() - trained:
            raise BylineError(
                f"{name}: the model was trained on all {len(labels):,} labelled authors"
                f"{', or on others of their groups' if groups else ''}; "
                "label others, or cross-validate with --folds 10"
            )

    try:
        sample = gather(batches, set().union(*truth.values()) - trained, bounded=False)
    except NoneMetError:
        if not trained:
            raise
        raise BylineError(
            f"{len(trained):,} labelled authors are left out, as the model was trained on them or "
            "their groups, and no other wrote any of the posts; "
            "label others, or cross-validate with --folds 10"
        ) from None
    return of_sample(sample, truth, model, trained)


def of_sample(
    sample: Sample, truth: Truth, model: Model, left_out: Set[str] = frozenset()
) -> list[Study]:
    """Study each attribute that has labels, on those of a sample's authors who have them."""
    scored, studies = _Scored(model, sample), []
    for fit in model.card.fits:
        if labels := truth.get(fit.attribute.name):
            answers = _answers(fit.attribute, labels, sample.names)
            part = scored.part(fit, np.flatnonzero(~np.isnan(answers)[sample.authors]))
            studies.append(Study(fit.attribute, answers, [part], len(labels.keys() & left_out)))
    return studies


def of_recipe(
    batches: Iterable[Batch], truth: Truth, plan: Plan, folds: int, advance: Advance
) -> list[Study]:
    """Cross-validate: each fold of authors is scored by a model trained on the others."""
    if folds < 2:
        raise BylineError(f"cross-validation needs at least 2 folds, not {folds}")
    sample = plan.gather(batches, truth, bounded=False)
    studies = []
    for task in plan.tasks(sample, truth):
        name, dealt, parts = task.attribute.name, task.deal(folds), []
        if dealt.max() + 1 < folds:
            raise BylineError(
                f"{name}: there are authors for only {dealt.max() + 1} folds; ask for fewer"
            )
        inner = plan.of_one(task.attribute)
        unlabelled = np.array([author not in truth[name] for author in sample.names])
        usable = task.labelled | (unlabelled & (task.weak is not Weak.NONE))
        for fold in range(folds):
            others = sample.of(usable & (dealt != fold)).bounded()
            try:
                model = training.fit(
                    others, {name: truth[name]}, inner, lambda s: advance(s / folds / len(truth))
                )
            except BylineError as error:
                raise BylineError(f"without fold {fold + 1} of {folds}, {error}") from error
            held_out = sample.take(np.flatnonzero(dealt[sample.authors] == fold))
            every_post = np.arange(len(held_out.authors))
            parts.append(_Scored(model, held_out).part(model.card.fits[0], every_post))
        rare = sum(author in truth[name] for author in sample.names) - int(task.labelled.sum())
        studies.append(Study(task.attribute, task.truth, parts, rare))
    return studies


def _answers(attribute: Attribute, labels: Mapping[str, str], authors: list[str]) -> Floats:
    name, found = attribute.name, {author: labels[author] for author in authors if author in labels}
    if not found:
        raise BylineError(
            f"{name}: no labelled author whom the model has not met wrote any of the posts"
        )
    if not attribute.classes:
        answers = numbers_of(name, found)
    else:
        places = {essence(label): place for place, label in enumerate(attribute.classes)}
        strange = sorted(set(map(essence, found.values())) - places.keys())
        places |= {label: -1 - place for place, label in enumerate(strange)}
        answers = {author: places[essence(label)] for author, label in found.items()}
        if max(answers.values()) < 0:
            raise BylineError(
                f"the labels have none of the classes of {attribute}, but others such as "
                f"{next(iter(found.values()))}; spell them as the model does"
            )
    return np.array([answers.get(author, np.nan) for author in authors], float)


class _Scored:
    """A sample that a model has read once, for all its attributes."""

    def __init__(self, model: Model, sample: Sample) -> None:
        self._model, self._sample = model, sample
        self._sums, self._counts = model.scorer.score(sample.texts)

    def part(self, fit: Fit, posts: Ints) -> Part:
        """One attribute's trial, on some of the posts."""
        model, sample = self._model, self._sample
        earlier = model.attributes[: model.attributes.index(fit.attribute)]
        first = sum(each.scores for each in earlier)
        columns = slice(first, first + fit.attribute.scores)
        scores = Scores(self._sums[posts, columns], self._counts[posts], sample.seeds[posts])
        authors = sample.authors[posts]
        trial = Trial(scores, authors, fit.prior, fit.baseline, model.card.policy, first)
        return Part(fit, trial, self._weights_met(posts, columns))

    def _weights_met(self, posts: Ints, columns: slice) -> Singles:
        scorer, texts = self._model.scorer, self._sample.texts
        some = texts[posts[:: 1 + texts.lengths[posts].sum() // _MET_TEXT]]
        rows = scorer.vocabulary.find(all_ngrams(some, scorer.alphabet, scorer.style)[0])
        rows, weights = rows[rows != UNKNOWN], scorer.weights[:, columns]
        met: Singles = weights[rows[:: 1 + len(rows) * weights.shape[1] // _MET_WEIGHTS]]
        return met.ravel()
