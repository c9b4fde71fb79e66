"""Replay: weigh and tally in one process, with the states in memory."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from byline.choices import Codec, Emit
from byline.model import Model
from byline.posts.batch import Posts
from byline.tally import Tally
from byline.updates import Update, evidence_of, verdicts

Columns = list[list[Any]]
_CHUNK = 50_000


class Labeller:
    """Labels the authors of the posts that it is given, exactly as the worker would."""

    def __init__(
        self, model: Model, codec: Codec | None = None, emit: Emit | None = Emit.CHANGES
    ) -> None:
        self._model = model
        self._tally = Tally(model.layout(codec), emit)
        self._states: dict[bytes, bytes | None] = {}  # None: seen, but with no evidence yet
        self.attributes = self._tally.layout.attributes

    def __len__(self) -> int:
        return len(self._states)

    def update(self, posts: Posts) -> list[Update]:
        changes, updates = self._tally.apply(self._model.weigh(posts), self._enrol)
        self._states.update(changes)
        return updates

    def _enrol(self, authors: list[bytes]) -> list[bytes | None]:
        return list(map(self._states.setdefault, authors))

    def results(self) -> Iterator[Columns]:
        """Authors in order of appearance, some at a time.

        The columns are the author, each attribute's label and probability, and the evidence.
        """
        coder, authors, stored = self._tally.coder, iter(self._states), iter(self._states.values())
        while names := list(map(bytes.decode, islice(authors, _CHUNK))):
            states = coder.load(list(islice(stored, _CHUNK)))
            means, counts = coder.read(states)
            labels: Columns = []
            for attribute, log_odds in zip(self.attributes, means.T, strict=True):
                labels += verdicts(attribute, log_odds)
            evidence = evidence_of(counts)
            for row in np.flatnonzero(~states.known).tolist():
                evidence[row] = 0
                for column in labels:
                    column[row] = None
            yield [names, *labels, evidence]
