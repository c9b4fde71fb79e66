"""An evaluation in numbers. Its JSON is what `byline evaluate --json` prints."""

import msgspec
import numpy as np

from byline.choices import Codec, Kind, Recipe
from byline.evaluation.measures import Forecasts, judge
from byline.evaluation.point import Point
from byline.evaluation.runs import equal_shares
from byline.evaluation.study import Study
from byline.state.layout import Policy

VERSION = 1
LENGTHS = 1, 2, 5, 10, 20, 50, 100


class Difference(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a codec departs from the exact one, taken after every post."""

    gap: float  # the mean, in the probability of the exact codec's label, or in the number
    labels: float | None = None  # the share that differ


class Finding(msgspec.Struct, frozen=True):
    """How well one attribute is labelled."""

    kind: Kind
    classes: tuple[str, ...]
    authors: int
    posts: int
    left_out: int
    unknown_class: int  # authors of a class that the model lacks; they count as wrong
    curves: dict[Codec, list[Point]]
    against_exact: dict[Codec, Difference]


class Evaluation(msgspec.Struct, frozen=True):
    """Of a model, by its name; or of a recipe, by a number of folds."""

    version: int
    model: str | None
    folds: int | None
    group: str | None
    recipe: Recipe
    codec: Codec
    policy: Policy
    attributes: dict[str, Finding]

    def scope(self, name: str) -> str:
        """Who was judged for an attribute and who was not, in words."""
        found = self.attributes[name]
        said = f"{found.authors:,} authors with {found.posts:,} posts"
        if self.folds:
            said += f" in {self.folds} folds, each judged by a model trained on the others."
            rare = f" Left out: {found.left_out:,} whose class has no other author to learn from."
            said += rare if found.left_out else ""
        else:
            said += f". Left out: {found.left_out:,} labelled authors that the model was trained on"
            said += f", or who share a {self.group} with one." if self.group else "."
        lacking = (
            "their fold's model had too few authors to learn" if self.folds else "the model lacks"
        )
        strange = f" Counted as wrong: {found.unknown_class:,} whose class {lacking}."
        return said + (strange if found.unknown_class else "")


def finding_of(study: Study) -> Finding:
    trials = [part.trial for part in study.parts]
    posts = np.bincount(np.concatenate([trial.authors for trial in trials]))
    lengths = [*(length for length in LENGTHS if length <= posts.max()), None]
    least, exact = trials[0].policy.min_probability, study.along(Codec.EXACT)
    return Finding(
        kind=study.attribute.kind,
        classes=study.attribute.classes,
        authors=int(np.count_nonzero(posts)),
        posts=int(posts.sum()),
        left_out=study.left_out,
        unknown_class=study.unknown_class,
        curves={
            codec: [judge(n, study.after(codec, n), study.truth, least) for n in lengths]
            for codec in Codec
        },
        against_exact={
            codec: _difference(study.along(codec), exact)
            for codec in Codec
            if codec is not Codec.EXACT
        },
    )


def _difference(ours: Forecasts, exact: Forecasts) -> Difference:
    shares = equal_shares(exact.authors)
    if exact.is_number:
        return Difference(float(shares @ np.abs(ours.guesses - exact.guesses)))
    theirs = np.exp(ours.values[np.arange(len(shares)), exact.guesses.astype(int)])
    gap, labels = np.abs(theirs - exact.sureness), ours.guesses != exact.guesses
    return Difference(float(shares @ gap), float(shares @ labels))
