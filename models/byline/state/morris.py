"""The Morris counter: an unbiased count in one byte.

Code c stands for unit * (base**c - 1) / (base - 1). After many small additions the estimate's
relative standard error is about sqrt((base - 1) / 2). The counter saturates; it never wraps.

Morris (1978), "Counting large numbers of events in small registers".
"""

import numpy as np

from byline.arrays import Floats, inlined
from byline.state.rounding import round_to_grid


def counts(base: float, unit: float) -> Floats:
    """What each of the 256 codes stands for.

    >>> counts(2, 1)[:5].tolist()
    [0.0, 1.0, 3.0, 7.0, 15.0]
    """
    return np.array([unit * (base**code - 1) / (base - 1) for code in range(256)])


@inlined
def add(counts: Floats, code: int, more: int, chance: float) -> int:
    return round_to_grid(counts, counts[code] + more, chance, code)
