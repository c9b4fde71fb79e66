"""Random rounding that is right on average, and the same on every run."""

import math

import numpy as np

from byline.arrays import Floats, compiled, inlined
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


@inlined
def round_to_grid(grid: Floats, value: float, chance: float, near: int = 0) -> int:
    """The index of one of the two points around `value`, or of the nearer end of the grid.

    It is found sooner if it is `near`, or next to that.
    """
    below = _point_below(grid, value, near)
    low, high = grid[np.uint64(below)], grid[np.uint64(below + 1)]
    return below + int(chance * (high - low) < value - low)


@inlined
def _point_below(grid: Floats, value: float, near: int) -> int:
    if 0 < near < len(grid) - 1 and grid[near - 1] <= value < grid[near + 1]:
        return near - int(value < grid[near])
    below, above = 0, len(grid) - 1
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if grid[np.uint64(middle)] <= value else (below, middle)
    return below
