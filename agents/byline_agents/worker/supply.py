"""Where a worker's model comes from: a file, once; or the models topic, again and again."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from confluent_kafka import KafkaException

from byline.cautions import silences
from byline.choices import Codec
from byline.errors import BylineError
from byline.model import Model
from byline.state.layout import Layout
from byline.tally import Tally
from byline_agents.kafka import charter
from byline_agents.kafka.charter import Note
from byline_agents.kafka.cluster import Cluster, reason
from byline_agents.kafka.group import Revision, revision
from byline_agents.shelf.records import MANIFESTS
from byline_agents.shelf.shelf import Shelf
from byline_agents.worker import metrics

log = logging.getLogger("byline")

_INTERVAL = 1.0


class Supply:
    """A model that never changes."""

    def __init__(self, model: Model, codec: Codec | None = None) -> None:
        self.model, self.layout = model, model.layout(codec)
        self.since = time.monotonic()
        self.replaced: str | None = None  # the name of the model before

    async def keep_current(self, tally: Tally) -> None:
        self._announce()

    def _announce(self) -> None:
        log.info("model %s: %s", self.model.name, self.layout)
        for silence in silences(self.model):
            log.warning("%s", silence)
        metrics.MODEL.info({"model": self.model.name, "codec": self.layout.codec})


class Follower:
    """Watches the models topic. `amend` applies the worker's own options to a model."""

    def __init__(
        self, cluster: Cluster, codec: Codec | None, amend: Callable[[Model], Model]
    ) -> None:
        self.cluster, self.codec, self._amend = cluster, codec, amend
        self.layout: Layout | None = None  # the application's, if it had one at the last look
        self._seen, self._told = Revision(), set[str]()

    async def first(self, stop: asyncio.Event) -> Supply | None:
        """Wait for a model, or until `stop`."""
        if not (model := await self.news(None)):
            log.info("waiting for a model on %s", self.cluster.models)
        while not model:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _INTERVAL)
                return None
            model = await self.news(None)
        return _Followed(model, self)

    async def news(self, held: Model | None) -> Model | None:
        """The current model, if that is no longer the one held. Kafka's troubles can wait."""
        try:
            return await asyncio.to_thread(self._look, held)
        except (BylineError, KafkaException) as error:
            log.warning(
                "cannot read %s, and will try again: %s", self.cluster.models, reason(error)
            )
            return None

    def _look(self, held: Model | None) -> Model | None:
        now = revision(self.cluster, self.cluster.models)
        if (now := now._replace(ends=now.ends[: MANIFESTS + 1])) == self._seen:
            return None
        shelf = Shelf(self.cluster, set(Codec) if self.codec else set())
        model = shelf.current(held)
        for refusal in shelf.refused.values():
            if refusal not in self._told:
                log.error("refused: %s", refusal)
                metrics.REFUSED.inc()
        self._seen, self._told, self.layout = now, set(shelf.refused.values()), shelf.layout
        return self._amend(model) if model and model is not held else None


class _Followed(Supply):
    def __init__(self, model: Model, follower: Follower) -> None:
        super().__init__(model, follower.codec)
        self._follower = follower
        if (fixed := follower.layout) and fixed.codec is self.layout.codec:
            self.layout = fixed

    async def keep_current(self, tally: Tally) -> None:
        """`weigh` reads `model` once for each batch, so a swap falls between two."""
        self._announce()
        while True:
            await asyncio.sleep(_INTERVAL)
            if model := await self._follower.news(self.model):
                self.since, self.replaced = time.monotonic(), self.model.name
                self.model, before, tally.policy = model, tally.policy, model.card.policy
                self._announce()
                if tally.policy != before:
                    note = Note(policy=tally.policy)
                    await asyncio.to_thread(charter.append, self._follower.cluster, note)

    def _announce(self) -> None:
        super()._announce()
        wanted = self.model.layout(self.layout.codec).limits
        if any(map(float.__gt__, wanted, self.layout.limits)):
            log.warning(
                "model %s would have m′ = %s; the application's caps its surest labels",
                *(self.model.name, ", ".join(f"{each:g}" for each in wanted)),
            )
