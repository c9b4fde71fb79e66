"""Replay: weigh and tally in one process."""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Protocol

import numpy as np

from byline.choices import Codec, Emit
from byline.model import Model
from byline.posts.batch import Batch
from byline.results import header_for
from byline.summary.summary import Summary, summarise
from byline.tally import Changes, Tally
from byline.updates import Columns, Update, by_attribute, evidence_of, verdicts

_CHUNK = 50_000


class Store(Protocol):
    """Where a replay keeps its states. An author with no evidence has an empty one."""

    def enrol(self, authors: list[bytes]) -> list[bytes | None]:
        """Their states. Those who are new are from now on among the items."""

    def update(self, changes: Changes, /) -> None: ...

    def items(self) -> Iterable[tuple[bytes, bytes | None]]: ...


class InMemory(dict[bytes, bytes | None]):
    def enrol(self, authors: list[bytes]) -> list[bytes | None]:
        return list(map(self.setdefault, authors))


class Replay:
    """Labels the authors of the posts that it is given, exactly as the worker would."""

    def __init__(
        self,
        model: Model,
        codec: Codec | None = None,
        emit: Emit | None = Emit.CHANGES,
        store: Store | None = None,
    ) -> None:
        self._model = model
        self.tally = Tally(model.layout(codec), emit, model.card.policy)
        self._store: Store = InMemory() if store is None else store
        self.header = header_for(model.attributes)

    def update(self, posts: Batch) -> list[Update]:
        changes, updates = self.tally.apply(self._model.weigh(posts), self._store.enrol)
        self._store.update(changes)
        return updates

    def summary(self) -> Summary:
        states = map(itemgetter(1), self._store.items())
        chunks = iter(lambda: list(islice(states, _CHUNK)), [])
        return summarise(self._model, self.tally.coder, chunks)

    def results(self) -> Iterator[Columns]:
        """Authors in the store's order, some at a time, in the columns of `header`."""
        coder, items = self.tally.coder, iter(self._store.items())
        while chunk := dict(islice(items, _CHUNK)):
            states = coder.load(list(chunk.values()))
            means, counts = coder.read(states)
            labels: Columns = []
            for attribute, own in by_attribute(self._model.attributes, means):
                labels += verdicts(attribute, own, self.tally.policy)
                labels += [] if attribute.classes else [[None] * len(chunk)]
            evidence = evidence_of(counts)
            for row in np.flatnonzero(~states.known).tolist():
                evidence[row] = 0
                for column in labels:
                    column[row] = None
            yield [list(map(bytes.decode, chunk)), *labels, evidence]
