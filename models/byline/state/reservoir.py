"""The reservoir codec: a mean in one byte, as a sample from an implied stream of +1 and -1.

Each n-gram stands for GRAIN implied values, whose mean is its weight over the limit m′. The byte
counts the +1s in an imagined uniform sample of SIZE of them. Every step is unbiased, given a
true count and no clamping.

Van Durme (2012), "Streaming Analysis of Discourse Participants".
"""

import numpy as np

from byline.arrays import Floats, compiled
from byline.state import morris
from byline.state.rounding import round_at_random, uniform

COUNTS = morris.counts(base=1.3, unit=1)
SIZE = 255
GRAIN = 100
DRAWS = 4  # how many random numbers `add` takes from a seed


def means(limit: float) -> Floats:
    """What each of the 256 codes stands for."""
    return limit * (2 * np.arange(SIZE + 1.0) / SIZE - 1)


@compiled
def sample_of(mean: float, limit: float) -> float:
    """The sample, unrounded, that stands for a mean."""
    return min(max(SIZE * (mean / limit + 1) / 2, 0.0), SIZE)


@compiled
def add(
    sample: float,
    weight: float,
    total: float,
    count: int,
    limit: float,
    seed: np.uint64,
    draw: int,
    size: int,
) -> int:
    """Average `count` n-grams, whose weights sum to `total`, into a sample of `weight` others."""
    seen, arriving = GRAIN * weight, GRAIN * count
    value, positive = abs(total) / count, total > 0
    if value > limit and seen > 0:
        flips = arriving * (value - limit) / (2 * limit)
        sample = rewrite_history(sample, size, flips / seen, positive, uniform(seed, draw))
    share = (limit + min(value, limit)) / (2 * limit)
    agreeing = round_at_random(arriving * share, uniform(seed, draw + 1))
    sample = observe(sample, size, seen, agreeing, positive, uniform(seed, draw + 2))
    others = arriving - agreeing
    return observe(sample, size, seen + agreeing, others, not positive, uniform(seed, draw + 3))


@compiled
def observe(
    sample: float, size: int, seen: float, arriving: int, positive: bool, chance: float
) -> int:
    """Reservoir counting: `arriving` equal values join the `seen` that the sample is from."""
    kept = seen / (seen + arriving)
    return round_at_random(size - (size - sample) * kept if positive else sample * kept, chance)


@compiled
def rewrite_history(sample: float, size: int, share: float, positive: bool, chance: float) -> int:
    """Make up for a value beyond the limit by turning a share of earlier implied values its way."""
    shift = size * share
    return round_at_random(min(max(sample + (shift if positive else -shift), 0.0), size), chance)
