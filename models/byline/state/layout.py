"""What the bytes of a state mean. Models can share state only if their layouts are equal."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from byline.choices import Codec, Kind
from byline.errors import BylineError

STEPS_PER_UNIT = 5  # a number's update is due when it passes a multiple of a fifth of its unit


class Attribute(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something to label.

    Two classes have one score, the log-odds of the second. More have a score each, whose softmax
    is their probabilities. A number has no classes, and is `centre + unit * score`.
    """

    name: str
    classes: tuple[str, ...]
    centre: float = 0.0
    unit: float = 1.0

    @property
    def kind(self) -> Kind:
        return Kind.CLASSES if self.classes else Kind.NUMBER

    @property
    def scores(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    def __str__(self) -> str:
        if self.kind is Kind.NUMBER:
            return f"{self.name} (a number, from {self.centre:.12g} in units of {self.unit:g})"
        return f"{self.name} ({'/'.join(self.classes)})"


class Layout(msgspec.Struct, frozen=True):
    attributes: tuple[Attribute, ...]
    codec: Codec
    limits: tuple[float, ...]  # m′ for each attribute; the exact codec has none

    def __str__(self) -> str:
        limits = f", m′ = {', '.join(f'{each:g}' for each in self.limits)}" if self.limits else ""
        return f"{', '.join(map(str, self.attributes))}, {self.codec} codec{limits}"


class Prior(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where each score starts (b), and how many n-grams that start is worth (kappa).

    A model of few labels also has `ceilings`: how far from 0 it may take each score.
    """

    means: tuple[float, ...]
    weights: tuple[float, ...]
    ceilings: tuple[float, ...] = ()

    @classmethod
    def of(cls, means: Iterable[float], weight: float) -> "Prior":
        """For the scores of one attribute."""
        return cls(means := tuple(map(float, means)), (weight,) * len(means))

    @classmethod
    def join(cls, parts: Sequence["Prior"]) -> "Prior":
        columns = zip(*((each.means, each.weights, each.reach) for each in parts), strict=True)
        means, weights, reach = (sum(column, ()) for column in columns)
        return cls(means, weights, reach if any(each.ceilings for each in parts) else ())

    @property
    def reach(self) -> tuple[float, ...]:
        return self.ceilings or (math.inf,) * len(self.means)

    def capped(self, probability: float) -> "Prior":
        """For one attribute, whose likeliest class is to be no surer than this.

        >>> round(Prior.of([0], 1).capped(0.75).ceilings[0], 3)
        1.099
        """
        odds, scores = probability / (1 - probability), len(self.means)
        ceiling = math.log(odds) if scores == 1 else math.log(odds * (scores - 1)) / 2
        return Prior(self.means, self.weights, (ceiling,) * scores)


class Policy(msgspec.Struct, frozen=True):
    """How states are kept up and read. It is no part of the layout, so it may change any time."""

    min_probability: float = 0.0  # below which a label is empty
    moving_mean: int = 0  # the most n-grams that an author's past counts for; 0 is no limit

    def amended(self, min_probability: float | None, moving_mean: int | None) -> "Policy":
        """This policy with whatever is not None in its place."""
        least = self.min_probability if min_probability is None else float(min_probability)
        most = self.moving_mean if moving_mean is None else int(moving_mean)
        policy = Policy(least, most)
        policy.check()
        return policy

    def check(self) -> None:
        least, most = self.min_probability, self.moving_mean
        if not 0 <= least < 1:
            raise BylineError(f"a minimum probability must be from 0 to under 1, not {least:g}")
        if not 0 <= most < 2**32:
            raise BylineError(f"a moving mean must be of 0 to 4 billion n-grams, not {most:,}")

    @property
    def least_odds(self) -> float:
        least = self.min_probability
        return math.log(least / (1 - least)) if least else -math.inf


PLAIN = Policy()
