"""States as bytes, as codes to compute with, and as the numbers that they stand for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from byline.arrays import Flags, Floats, compiled
from byline.choices import Codec
from byline.state import compact, reservoir
from byline.state.bands import Bands
from byline.state.layout import Layout

COMPACT, RESERVOIR, EXACT = range(3)


class States(NamedTuple):
    """A row for each author. Codes are held as floats, which every codec's fit exactly."""

    means: Floats  # a column for each score
    counts: Floats
    known: Flags  # false until the author's first evidence


class Grids(NamedTuple):
    """A layout, for compiled code: what each code of a mean or a count stands for."""

    codec: int
    means: Floats
    counts: Floats


class Coder:
    """Converts the states of one layout. Stored, a state is its means, then its count."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.scores = layout, sum(each.scores for each in layout.attributes)
        self.bands = Bands.of(layout.attributes)
        if layout.codec is Codec.EXACT:
            self.grids = Grids(EXACT, np.empty((0, 0)), np.empty(0))
            mean, count = "<f4", "<u4"
        else:
            codec, module = (
                (COMPACT, compact) if layout.codec is Codec.COMPACT else (RESERVOIR, reservoir)
            )
            means = np.repeat(list(map(module.means, layout.limits)), np.diff(self.bands.starts), 0)
            self.grids = Grids(codec, means, module.COUNTS)
            mean, count = "u1", "u1"
        self._stored = np.dtype([("means", mean, (self.scores,)), ("count", count)])

    @property
    def size(self) -> int:
        """Bytes in one author's state."""
        return self._stored.itemsize

    def fresh(self, authors: int) -> States:
        return States(np.zeros((authors, self.scores)), np.zeros(authors), np.zeros(authors, bool))

    def load(self, values: Sequence[bytes | None]) -> States:
        states = self.fresh(len(values))
        states.known[:] = np.frombuffer(bytes(map(bool, values)), bool)
        stored = np.frombuffer(b"".join(filter(None, values)), self._stored)
        states.means[states.known], states.counts[states.known] = stored["means"], stored["count"]
        return states

    def dump(self, states: States) -> list[bytes]:
        stored = np.empty(len(states.counts), self._stored)
        stored["means"], stored["count"] = states.means, states.counts
        values: list[bytes] = stored.view(f"V{self.size}").tolist()
        return values

    def read(self, states: States) -> tuple[Floats, Floats]:
        """The means and the count that each state stands for."""
        means, counts = np.empty_like(states.means), np.empty_like(states.counts)
        _read_each(self.grids, states, means, counts)
        return means, counts


@compiled
def mean_of(grids: Grids, score: int, code: float) -> float:
    return code if grids.codec == EXACT else float(grids.means[score, int(code)])


@compiled
def count_of(grids: Grids, code: float) -> float:
    return code if grids.codec == EXACT else float(grids.counts[int(code)])


@compiled
def _read_each(grids: Grids, states: States, means: Floats, counts: Floats) -> None:
    for author in range(len(counts)):
        counts[author] = count_of(grids, states.counts[author])
        for score in range(means.shape[1]):
            means[author, score] = mean_of(grids, score, states.means[author, score])
