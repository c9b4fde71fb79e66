"""The tally: evidence and stored states in, new states and updates out."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from byline.arrays import Ints
from byline.choices import Emit
from byline.evidence import Evidence
from byline.state.coder import Coder
from byline.state.fold import Rules, Trace, fold
from byline.state.layout import Layout, Policy
from byline.updates import Standing, Update, evidence_of, labels_of

Lookup = Callable[[list[bytes]], Sequence[bytes | None]]
Changes = dict[bytes, bytes]


class News(NamedTuple):
    updates: list[Update]
    former: Ints  # a row for each update: see `Trace`


class Tally:
    """Folds evidence into states, without storing anything itself.

    With `emit` None it makes no updates.
    """

    def __init__(self, layout: Layout, emit: Emit | None, policy: Policy) -> None:
        self.layout, self.coder, self.policy, self._emit = layout, Coder(layout), policy, emit

    def apply(self, evidence: Evidence, lookup: Lookup) -> tuple[Changes, list[Update]]:
        """The states that changed, by author, and the updates that are due, in order."""
        changes, trace = self.fold(evidence, lookup)
        return changes, self.news(evidence, trace).updates if self._emit else []

    def fold(self, evidence: Evidence, lookup: Lookup) -> tuple[Changes, Trace]:
        distinct, rows = evidence.authors.distinct()
        authors = distinct.encoded()
        stored = lookup(authors)
        states = self.coder.load(stored)
        trace = fold(
            self.coder, Rules.of(evidence.prior, self.policy), evidence.scores, rows, states
        )
        outcomes = zip(authors, stored, self.coder.dump(states), states.known.tolist(), strict=True)
        changes = {author: new for author, old, new, known in outcomes if known and new != old}
        return changes, trace

    def standing(self, author: str, state: bytes | None) -> Standing | None:
        return self.standings([author.encode()], [state])[0] if state else None

    def standings(self, authors: Iterable[bytes], states: Sequence[bytes]) -> list[Standing]:
        means, counts = self.coder.read(self.coder.load(states))
        labels = labels_of(self.layout.attributes, means, self.policy)
        return list(map(Standing, map(bytes.decode, authors), labels, evidence_of(counts)))

    def news(self, evidence: Evidence, trace: Trace) -> News:
        due = np.flatnonzero(trace.due if self._emit is Emit.CHANGES else evidence.scores.counts)
        updates = list(
            map(
                Update,
                evidence.authors[due].decoded(),
                labels_of(self.layout.attributes, trace.means[due], self.policy),
                evidence_of(trace.counts[due]),
                repeat(evidence.model),
                [post or None for post in evidence.ids[due].decoded()],
                [time or None for time in evidence.times[due].decoded()],
            )
        )
        return News(updates, trace.former.take(due, axis=0))
