"""How some updates divide among an attribute's labels, or among ranges of its values."""

import math
from collections import Counter
from typing import Any

import numpy as np

from byline.state.layout import STEPS_PER_UNIT, Attribute
from byline.updates import Update

_MOST_RANGES = 8

Spread = list[tuple[str | None, int]]


def spread(attribute: Attribute, updates: list[Update]) -> Spread:
    """Classes in the model's order, then None if any update had no label; or ranges, rising."""
    name = attribute.name
    said: list[Any] = [update.labels[name] for update in updates]
    if not attribute.classes:
        return _ranges([each.value for each in said], attribute.unit / STEPS_PER_UNIT)
    counts = Counter([each.label for each in said])
    return [(label, counts[label]) for label in (*attribute.classes, None) if label or counts[None]]


def _ranges(values: list[float], least: float) -> Spread:
    """Ranges are 1, 2 or 5 times a power of ten wide, so that their ends seldom move."""
    if not values:
        return []
    least = max(least, (max(values) - min(values)) / (_MOST_RANGES - 1))
    power = 10.0 ** math.floor(math.log10(least))
    width = next(power * times for times in (1, 2, 5, 10, 20) if power * times >= least)
    places = np.floor(np.round(np.array(values) / width, 6)).astype(np.int64)  # 0.3 / 0.1 < 3
    first = int(places.min())
    return [
        (f"{place * width:.12g} to {(place + 1) * width:.12g}", count)
        for place, count in enumerate(np.bincount(places - first).tolist(), first)
    ]
