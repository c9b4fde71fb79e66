"""How to train, and what that makes of some labels and posts."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from byline.choices import Codec, Kind, Recipe, Views, Weak
from byline.errors import BylineError
from byline.posts.batch import Batch
from byline.soundness import MOST_SCORES
from byline.state.layout import PLAIN, Attribute, Layout, Policy
from byline.training.gathering import gather
from byline.training.kinds import kind_of
from byline.training.sample import Sample
from byline.training.shares import check_shares, shares_of
from byline.training.task import Task
from byline.truth import Truth

LEAST_UNLABELLED = 20
MOST_LABELLED = 100  # authors; past so many, the unlabelled add too little to be tried unasked
_LEAST_ALONE = 8  # labelled authors, for a fit to them alone to be worth trying too
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Plan:
    recipe: Recipe = Recipe.WINDOWS
    codec: Codec = Codec.COMPACT
    policy: Policy = PLAIN
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # where they are not to be inferred
    groups: Mapping[str, str] = field(default_factory=dict)  # each is held out as one
    weak: Weak = Weak.AUTO
    views: Views = Views.RANDOM
    shares: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by attribute, class
    layout: Layout | None = None  # one that the model must have
    roomy: bool = False  # whether the layout must also suit later, better models

    def __post_init__(self) -> None:
        if self.views is not Views.RANDOM and self.weak is not Weak.CO_TRAINING:
            raise BylineError("views are for co-training; give that as the weak method")
        for name, shares in self.shares.items():
            check_shares(name, shares)

    def gather(self, batches: Iterable[Batch], truth: Truth, bounded: bool = True) -> Sample:
        """This refuses whatever labels it can before any post is read."""
        kinds = self.kinds_of(truth)

        def wants_others(met: Collection[str]) -> bool:
            labelled = {name: sum(map(truth[name].__contains__, met)) for name in kinds}
            return any(self._would_be_weak(kinds[name], labelled[name]) for name in kinds)

        return gather(batches, set().union(*truth.values()), bounded, wants_others)

    def kinds_of(self, truth: Truth) -> dict[str, Kind]:
        given, shares = _among(truth, self.kinds, "kind"), _among(truth, self.shares, "share")
        given |= {name: fixed.kind for name, fixed in self._fixed(truth).items()}
        kinds = {name: kind_of(name, labels, given.get(name)) for name, labels in truth.items()}
        if numbers := [name for name in shares if kinds[name] is Kind.NUMBER]:
            raise BylineError(f"{numbers[0]} is a number, so it has no classes to give a share")
        if Kind.CLASSES not in kinds.values() and self.weak not in (Weak.AUTO, Weak.NONE):
            raise BylineError(f"{self.weak} learns classes, not a number such as {min(kinds)}")
        return kinds

    def tasks(self, sample: Sample, truth: Truth) -> list[Task]:
        tasks = [self._task(*each, sample, truth) for each in self.kinds_of(truth).items()]
        if (scores := sum(task.attribute.scores for task in tasks)) > MOST_SCORES:
            widest = max((task.attribute for task in tasks), key=lambda each: each.scores)
            raise BylineError(
                f"a model has at most {MOST_SCORES} scores, but these attributes need {scores:,}, "
                f"{widest.scores:,} of them for {widest.name}; merge classes, or train them apart"
            )
        return tasks

    def rival(self, task: Task, sample: Sample, truth: Truth) -> Task | None:
        """The same task without the unlabelled authors, if the better of the two is wanted."""
        if self.weak is Weak.AUTO and task.weak is not Weak.NONE:
            labels = truth[name := task.attribute.name]
            with suppress(BylineError):  # the classes may have too few authors
                facts = name, Kind.CLASSES, sample.names, labels, self.groups
                rival = replace(Task.of(*facts, fixed=task.attribute), shares=task.shares)
                return rival if rival.labelled.sum() >= _LEAST_ALONE else None
        return None

    def of_one(self, attribute: Attribute) -> "Plan":
        """For one of the attributes alone."""
        name = attribute.name.casefold()
        shares = {each: self.shares[each] for each in self.shares if each.casefold() == name}
        weak, views = (self.weak, self.views) if attribute.classes else (Weak.NONE, Views.RANDOM)
        return replace(self, kinds={name: attribute.kind}, shares=shares, weak=weak, views=views)

    def _task(self, name: str, kind: Kind, sample: Sample, truth: Truth) -> Task:
        weak = self._method(name, kind, sample, truth[name])
        fixed, shares = self._fixed(truth).get(name), _among(truth, self.shares, "share").get(name)
        task_of = partial(Task.of, name, kind, sample.names, truth[name], self.groups, weak)
        task = task_of(fixed)
        if self.roomy and not fixed and kind is Kind.CLASSES:  # some may have no posts yet
            shared = (label for label, count in Counter(truth[name].values()).items() if count > 1)
            task = task_of(Attribute(name, tuple(sorted({*task.attribute.classes, *shared}))))
        return replace(task, shares=shares_of(task.attribute, shares)) if shares else task

    def _fixed(self, truth: Truth) -> dict[str, Attribute]:
        return dict(zip(truth, self.layout.attributes, strict=True)) if self.layout else {}

    def _would_be_weak(self, kind: Kind, labelled: int) -> bool:
        if self.weak is Weak.AUTO:
            is_open = self.recipe is Recipe.WINDOWS and labelled <= MOST_LABELLED
            return kind is Kind.CLASSES and is_open
        return kind is Kind.CLASSES and self.weak is not Weak.NONE

    def _method(self, name: str, kind: Kind, sample: Sample, labels: Mapping[str, str]) -> Weak:
        labelled = sum(map(labels.__contains__, sample.names))
        unlabelled = len(sample.names) - labelled
        if not self._would_be_weak(kind, labelled):
            return Weak.NONE
        if self.weak is Weak.AUTO:
            return Weak.SPECTRAL if unlabelled >= max(labelled, LEAST_UNLABELLED) else Weak.NONE
        if unlabelled < LEAST_UNLABELLED:
            raise BylineError(
                f"{name}: {self.weak} needs the posts of {LEAST_UNLABELLED} unlabelled authors, "
                f"but has {unlabelled}; add some, or name no weak method"
            )
        return self.weak


def _among(truth: Truth, given: Mapping[str, _Value], what: str) -> dict[str, _Value]:
    """Under the attributes' own spellings."""
    names = {name.casefold(): name for name in truth}
    if strays := [name for name in given if name.casefold() not in names]:
        raise BylineError(f"a {what} is given for {strays[0]}, which is not among the attributes")
    return {names[name.casefold()]: value for name, value in given.items()}
