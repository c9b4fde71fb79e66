"""The tally: evidence and stored states in, new states and updates out."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import numpy as np

from byline.choices import Emit
from byline.evidence import Evidence
from byline.state.coder import Coder
from byline.state.fold import Rules, Trace, fold
from byline.state.layout import Layout, Policy
from byline.updates import Standing, Update, evidence_of, labels_of

Lookup = Callable[[list[bytes]], Sequence[bytes | None]]
Changes = dict[bytes, bytes]


class Tally:
    """Folds evidence into states, without storing anything itself.

    With `emit` None it makes no updates.
    """

    def __init__(self, layout: Layout, emit: Emit | None, policy: Policy) -> None:
        self.layout, self.coder, self.policy, self._emit = layout, Coder(layout), policy, emit

    def apply(self, evidence: Evidence, lookup: Lookup) -> tuple[Changes, list[Update]]:
        """The states that changed, by author, and the updates that are due, in order."""
        distinct, rows = evidence.authors.distinct()
        authors = distinct.encoded()
        stored = lookup(authors)
        states = self.coder.load(stored)
        trace = fold(
            self.coder, Rules.of(evidence.prior, self.policy), evidence.scores, rows, states
        )
        outcomes = zip(authors, stored, self.coder.dump(states), states.known.tolist(), strict=True)
        changes = {author: new for author, old, new, known in outcomes if known and new != old}
        return changes, self._updates(evidence, trace) if self._emit else []

    def standing(self, author: str, state: bytes | None) -> Standing | None:
        return self.standings([author.encode()], [state])[0] if state else None

    def standings(self, authors: Iterable[bytes], states: Sequence[bytes]) -> list[Standing]:
        means, counts = self.coder.read(self.coder.load(states))
        labels = labels_of(self.layout.attributes, means, self.policy)
        return list(map(Standing, map(bytes.decode, authors), labels, evidence_of(counts)))

    def _updates(self, evidence: Evidence, trace: Trace) -> list[Update]:
        due = np.flatnonzero(trace.due if self._emit is Emit.CHANGES else evidence.scores.counts)
        return list(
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
