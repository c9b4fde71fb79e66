"""A model: weights for n-grams, and all that is needed to turn their sums into labels."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np

from byline.arrays import Hashes
from byline.choices import Codec, Recipe, Weak
from byline.evaluation.point import Point
from byline.evidence import Evidence
from byline.files import replacing
from byline.posts.batch import Batch
from byline.state.fold import Scores
from byline.state.layout import PLAIN, Attribute, Layout, Policy, Prior
from byline.strings import Strings
from byline.text.scorer import Scorer


class Attempt(NamedTuple):
    """How held-out authors fared at one m′."""

    limit: float
    error: float  # the share of wrong labels, or a number's mean error
    loss: float


class Fit(msgspec.Struct, frozen=True):
    """How one attribute's training came out."""

    attribute: Attribute
    prior_means: tuple[float, ...]
    prior_weight: float
    limits: dict[Codec, float]  # m′, for the codecs that have one
    strength: float  # how closely the recipe fitted: its learning rate, or C
    authors: tuple[int, ...]  # of each class; a number has one count
    baseline: float  # the commonest class's place, or a number's mean
    informative: bool  # whether held-out authors were labelled better than by the prior alone
    curve: list[Point]
    strongest: list[list[tuple[str, float]]]  # for each class; for lower and higher numbers
    searches: dict[Codec, list[Attempt]] = {}
    left_out: list[str] = []  # classes with too few authors to learn
    fences: tuple[float, float] | None = None  # a number beyond them was learnt as if at them
    weak: Weak = Weak.NONE
    unlabelled: int = 0  # authors that `weak` learnt from
    ceiling: float | None = None  # the highest probability that its labels can show
    shares: tuple[float, ...] = ()  # of the classes, that it assumes; if not those of `authors`

    @property
    def prior(self) -> Prior:
        prior = Prior.of(self.prior_means, self.prior_weight)
        return prior.capped(self.ceiling) if self.ceiling else prior

    @property
    def best_accuracy(self) -> float:
        """On held-out authors, at whichever length; balanced, where the curve has that."""
        return max((each.balanced_accuracy or each.accuracy or 0 for each in self.curve), default=0)

    def layout(self, codec: Codec) -> Layout:
        """That of a model with this attribute alone."""
        return Layout(
            (self.attribute,), codec, () if codec is Codec.EXACT else (self.limits[codec],)
        )


class Card(msgspec.Struct, frozen=True):
    """Everything about a model but its arrays."""

    recipe: Recipe
    codec: Codec
    posts: int  # that it was fitted to
    fits: list[Fit]
    policy: Policy = PLAIN


@dataclass(frozen=True, eq=False)
class Model:
    """What `byline.train` makes and `byline.load` reads."""

    card: Card = field(repr=False)
    scorer: Scorer = field(repr=False)
    trained_on: Hashes = field(repr=False)  # of authors, so that an evaluation can leave them out
    also_read: Hashes = field(repr=False)  # the unlabelled authors that it learnt from
    name: str = ""  # the start of its file's checksum; empty until it has a file

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        return tuple(fit.attribute for fit in self.card.fits)

    @cached_property
    def prior(self) -> Prior:
        return Prior.join([fit.prior for fit in self.card.fits])

    @property
    def flat(self) -> set[str]:
        """The attributes for which it says the same of every author."""
        alone = (fit for fit in self.card.fits if fit.weak is Weak.NONE and not fit.informative)
        return {fit.attribute.name for fit in alone if self.card.recipe is Recipe.WINDOWS}

    def layout(self, codec: Codec | None = None) -> Layout:
        """The layout of states under a codec; by default, the one chosen at training."""
        codec = codec or self.card.codec
        limits = sum((fit.layout(codec).limits for fit in self.card.fits), ())
        return Layout(self.attributes, codec, limits)

    def amended(self, min_probability: float | None, moving_mean: int | None) -> Self:
        """The same model under the same name, with whatever is not None in its policy."""
        policy = self.card.policy.amended(min_probability, moving_mean)
        return replace(self, card=msgspec.structs.replace(self.card, policy=policy))

    def weigh(self, posts: Batch) -> Evidence:
        scores = Scores(*self.scorer.score(posts.texts), posts.seeds)
        return Evidence(self.name, self.prior, posts.authors, posts.ids, posts.times, scores)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model's file, whole or not at all."""
        from byline.model_file import dumps  # which imports this module

        with replacing(Path(path)) as file:
            file.write(dumps(self))


def met_among(authors: list[str], known: Hashes) -> set[str]:
    """A model knows the authors that it has met only by their hashes."""
    return set(compress(authors, np.isin(Strings.of(authors).hashes(), known)))
