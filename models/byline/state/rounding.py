"""Random rounding that is right on average, and the same on every run."""

import math

import numpy as np

from byline.arrays import Floats, compiled
from byline.hashing import pair


@compiled
def uniform(seed: np.uint64, draw: int) -> float:
    """A number in [0, 1). Each `draw` from one seed is independent of the others."""
    return float(pair(seed, np.uint64(draw)) >> np.uint64(11)) / 2.0**53


@compiled
def round_at_random(value: float, chance: float) -> int:
    """Round down, then add 1 with a probability equal to the fraction."""
    whole = math.floor(value)
    return whole + int(chance < value - whole)


@compiled
def round_to_grid(grid: Floats, value: float, chance: float) -> int:
    """The index of one of the two points around `value`, or of the nearer end of the grid."""
    below, above = 0, len(grid) - 1
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if grid[middle] <= value else (below, middle)
    return below + int(chance * (grid[above] - grid[below]) < value - grid[below])
