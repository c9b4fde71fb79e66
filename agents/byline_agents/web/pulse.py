"""What the live page shows of a worker. Whatever is costly is done only when a page asks."""

import asyncio
import time
from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

from prometheus_client import Counter

from byline.state.bands import NEW, NO_LABEL
from byline.state.layout import Attribute
from byline_agents.kafka.topics import Topics
from byline_agents.web.lookups import Lookups
from byline_agents.web.spread import spread
from byline_agents.worker import metrics
from byline_agents.worker.journal import Journal, Turn
from byline_agents.worker.supply import Supply

_INTERVAL = 2.0
_SAMPLES = 61  # two minutes


class _Sample(NamedTuple):
    at: float
    posts: float
    lag: int | None


class Pulse:
    def __init__(self, lookups: Lookups, topics: Topics, supply: Supply, journal: Journal) -> None:
        self._lookups, self._topics, self._supply, self._journal = lookups, topics, supply, journal
        self._samples = deque[_Sample](maxlen=_SAMPLES)

    async def keep_sampling(self) -> None:
        while True:
            self.sample()
            await asyncio.sleep(_INTERVAL)

    def sample(self) -> None:
        lag = self._lag(self._topics.posts.name)
        self._samples.append(_Sample(time.monotonic(), _total(metrics.POSTS), lag))

    def take(self) -> dict[str, Any]:
        """A worker that is not ready may have missed an erasure, so it names nobody."""
        lookups = self._lookups
        if not lookups.is_ready:
            state = "recovering" if lookups.lookout.is_in_touch else "cut off"
            return {"state": state, "model": self._model()}
        purges, now, evidence = self._journal.purges, time.monotonic(), self._topics.evidence
        updates, turns = self._journal.read()
        attributes, model = self._supply.layout.attributes, self._supply.model.name
        return {
            "state": "ready",
            "model": self._model(),
            "workers": lookups.app.workers,
            "partitions": evidence.partitions,
            "owned": len(lookups.authors),
            "rates": [
                round((after.posts - before.posts) / (after.at - before.at), 1)
                for before, after in pairwise(self._samples)
            ],
            "lags": [sample.lag for sample in self._samples][1:],
            "lag": self._lag(self._topics.posts.name),
            "untallied": self._lag(evidence.name),
            "posts": _total(metrics.POSTS),
            "deadLetters": _total(metrics.DEAD_LETTERS),
            "updates": len(updates),
            "byOtherModels": len([each for each in updates if each.model != model]),
            "spreads": [spread(attribute, updates) for attribute in attributes],
            "turns": [_told(turn, attributes[turn.attribute], now) for turn in turns],
            "purges": purges,
        }

    def _model(self) -> dict[str, Any]:
        supply = self._supply
        return {
            "name": supply.model.name,
            "age": int(time.monotonic() - supply.since),
            "replaced": supply.replaced,
            "codec": supply.layout.codec,
            "minProbability": supply.model.card.policy.min_probability,
            "attributes": supply.layout.attributes,
        }

    def _lag(self, topic: str) -> int | None:
        """None while it is not known, which is not the same as 0."""
        lags = self._lookups.app.lag if self._lookups.is_ready else {}
        return sum(lag for each, lag in lags.items() if each.topic == topic) if lags else None


def _total(counter: Counter) -> float:
    (family,) = counter.collect()
    return family.samples[0].value


def _told(turn: Turn, attribute: Attribute, now: float) -> dict[str, Any]:
    return {
        "author": turn.update.author,
        "attribute": turn.attribute,
        "first": turn.former == NEW,
        "former": attribute.classes[turn.former] if turn.former > NO_LABEL else None,
        "now": turn.update.labels[attribute.name],
        "age": int(now - turn.at),
    }
