"""The compact codec: a mean in one byte, on a grid that is finest where labels are decided.

Each update is computed in floating point and rounded at random to a neighbouring point, so it
is unbiased while the mean stays within the limit m′.
"""

import math

import numpy as np

from byline.arrays import Floats
from byline.state import morris

COUNTS = morris.counts(base=1.05, unit=4)
_KNEE = 0.25  # the grid is nearly even below this, and nearly geometric above


def means(limit: float) -> Floats:
    """What each of the 255 codes stands for.

    >>> means(24)[[0, 127, 128, 254]].round(3).tolist()
    [-24.0, 0.0, 0.01, 24.0]
    """
    step = math.asinh(limit / _KNEE) / 127
    return np.array([_KNEE * math.sinh(point * step) for point in range(-127, 128)])
