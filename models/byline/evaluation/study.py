"""A study of one attribute: labelled authors, each scored by a model that never met them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats, Singles
from byline.choices import Codec, Weak
from byline.errors import BylineError
from byline.evaluation.measures import Forecasts
from byline.evaluation.trial import Trial
from byline.model import Fit, Model
from byline.posts.batch import Batch
from byline.state.fold import Scores
from byline.state.layout import Attribute, Layout
from byline.strings import Strings
from byline.text.ngrams import all_ngrams
from byline.text.vocabulary import UNKNOWN
from byline.training import train as training
from byline.training.gathering import gather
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
        strangers, classes = 0, self.attribute.classes
        for fit, trial, _ in self.parts if classes else ():
            learnt = list(map(classes.index, fit.attribute.classes))
            strangers += int(
                np.isin(self.truth[np.unique(trial.authors)], learnt, invert=True).sum()
            )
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
    everyone = sorted(set(groups).union(*truth.values()))
    known = np.isin(Strings.of(everyone).hashes(), model.trained_on)
    trained = {everyone[place] for place in np.flatnonzero(known)}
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

    sample = gather(batches, set().union(*truth.values()) - trained, bounded=False)
    return [
        of_sample(sample, labels, model, fit, len(labels.keys() & trained))
        for fit in model.card.fits
        if (labels := truth.get(fit.attribute.name, {}))
    ]


def of_sample(
    sample: Sample, labels: Mapping[str, str], model: Model, fit: Fit, left_out: int = 0
) -> Study:
    """Study one of a model's attributes, on those of a sample's authors who have its labels."""
    answers = _answers(fit.attribute, labels, sample.names)
    part = _part(model, fit, sample.take(np.flatnonzero(~np.isnan(answers)[sample.authors])))
    return Study(fit.attribute, answers, [part], left_out)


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
            parts.append(_part(model, model.card.fits[0], held_out))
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


def _part(model: Model, fit: Fit, sample: Sample) -> Part:
    first = sum(each.scores for each in model.attributes[: model.attributes.index(fit.attribute)])
    weights = np.ascontiguousarray(model.scorer.weights[:, first : first + fit.attribute.scores])
    scorer = replace(model.scorer, weights=weights)
    scores = Scores(*scorer.score(sample.texts), sample.seeds)
    trial = Trial(scores, sample.authors, fit.prior, fit.baseline, model.card.policy, first)
    some = sample.texts[np.arange(0, len(sample.texts), 1 + len(sample.texts.data) // _MET_TEXT)]
    rows = scorer.vocabulary.find(all_ngrams(some, scorer.alphabet, scorer.style)[0])
    rows = rows[rows != UNKNOWN]
    met = scorer.weights[rows[:: 1 + len(rows) * fit.attribute.scores // _MET_WEIGHTS]]
    return Part(fit, trial, met.ravel())
