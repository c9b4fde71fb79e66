"""A census: all that a summary needs of any number of authors, in bounded memory and nameless."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats, Ints
from byline.state.bands import likeliest
from byline.state.coder import Coder
from byline.updates import by_attribute

MOST_KEPT = 1_000_000  # numbers: half a million authors of one score


class Census(NamedTuple):
    authors: int  # who have evidence
    without_evidence: int
    counts: list[Ints]  # for each attribute, the authors whose likeliest class is each
    means: Floats  # of every author with evidence, or of a uniform sample of them
    evidence: Floats


def take_census(coder: Coder, chunks: Iterable[Sequence[bytes | None]]) -> Census:
    """Read every state once. The sample is of the authors who draw the lowest lots."""
    attributes, most = coder.layout.attributes, MOST_KEPT // (coder.scores + 1)
    counts = [np.zeros(len(each.classes), np.int64) for each in attributes]
    random, kept, bar = np.random.default_rng(0), [np.empty((0, coder.scores + 2))], 1.0
    everyone = authors = 0
    for chunk in chunks:
        means, evidence = coder.read(coder.load(list(filter(None, chunk))))
        everyone, authors = everyone + len(chunk), authors + len(means)
        for (attribute, own), count in zip(by_attribute(attributes, means), counts, strict=True):
            if attribute.classes:
                count += np.bincount(likeliest(own)[0], minlength=len(count))
        lots = random.random(len(means))
        kept.append(np.column_stack([lots, evidence, means])[lots < bar])
        if sum(map(len, kept)) > 1.25 * most:
            kept = [_lowest(kept, most)]
            bar = kept[0][:, 0].max()
    rows = _lowest(kept, most)
    return Census(authors, everyone - authors, counts, rows[:, 2:], rows[:, 1])


def _lowest(parts: list[Floats], most: int) -> Floats:
    rows = np.concatenate(parts)
    return rows[np.argpartition(rows[:, 0], most)[:most]] if len(rows) > most else rows
