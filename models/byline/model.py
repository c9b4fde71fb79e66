"""A model: weights for n-grams, and all that is needed to turn their sums into labels."""

from dataclasses import dataclass

import msgspec

from byline.arrays import Hashes
from byline.choices import Codec, Recipe
from byline.evaluation.curves import Point
from byline.evidence import Evidence
from byline.posts.batch import Posts
from byline.state.fold import Scores
from byline.state.layout import Attribute, Layout, Prior
from byline.text.scorer import Scorer


class Fit(msgspec.Struct, frozen=True):
    """How one attribute's training came out. Each pair has an entry for each class."""

    attribute: Attribute
    prior_mean: float
    prior_weight: float
    limits: dict[Codec, float]  # m′, for the codecs that have one
    strength: float  # C, the inverse of the L2 penalty
    authors: tuple[int, int]
    informative: bool  # whether held-out authors were labelled better than by the prior alone
    curve: list[Point]
    strongest: tuple[list[tuple[str, float]], list[tuple[str, float]]]


class Card(msgspec.Struct, frozen=True):
    """Everything about a model but its arrays."""

    recipe: Recipe
    codec: Codec
    posts: int
    fits: list[Fit]


@dataclass(frozen=True)
class Model:
    card: Card
    scorer: Scorer
    trained_on: Hashes  # of authors, so that an evaluation can leave them out
    name: str = ""  # the start of its file's checksum; empty until it has a file

    @property
    def prior(self) -> Prior:
        fits = self.card.fits
        return Prior(tuple(fit.prior_mean for fit in fits), tuple(fit.prior_weight for fit in fits))

    def layout(self, codec: Codec | None = None) -> Layout:
        """The layout of states under a codec; by default, the one chosen at training."""
        codec, fits = codec or self.card.codec, self.card.fits
        limits = () if codec is Codec.EXACT else tuple(fit.limits[codec] for fit in fits)
        return Layout(tuple(fit.attribute for fit in fits), codec, limits)

    def weigh(self, posts: Posts) -> Evidence:
        scores = Scores(*self.scorer.score(posts.texts), posts.seeds)
        return Evidence(self.name, self.prior, posts.authors, posts.ids, posts.times, scores)
