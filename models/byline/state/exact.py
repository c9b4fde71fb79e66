"""The running mean itself, and the exact codec: 32 bits for each mean and for the count."""

import numpy as np

from byline.arrays import compiled

_MOST = 2.0**32 - 1


@compiled
def running_mean(mean: float, weight: float, total: float, count: int) -> float:
    """Average `count` n-grams, whose weights sum to `total`, into a mean of `weight` others."""
    return mean + (total - count * mean) / (weight + count)


@compiled
def round_mean(mean: float) -> float:
    return np.float64(np.float32(mean))


@compiled
def add_count(count: float, more: int) -> float:
    return min(count + more, _MOST)
