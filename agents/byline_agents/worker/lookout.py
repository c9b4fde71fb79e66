"""Keeps watch on the cluster: that it answers, and that its topics are still the same ones."""

import asyncio
import time
from collections.abc import Mapping

from confluent_kafka import KafkaException
from faust.types import TP

from byline.errors import BylineError
from byline_agents.kafka.cluster import PATIENCE, Cluster, reason
from byline_agents.kafka.topics import Topics, describe_all

_INTERVAL = 2.0
_SILENCE = 8.0  # seconds without an answer before the worker says it is not ready


class Lookout:
    def __init__(self, cluster: Cluster, topics: Topics, starts: Mapping[TP, int]) -> None:
        self._cluster, self._heard = cluster, time.monotonic()
        self.ids = {topic.name: topic.id for topic in topics}
        self.starts = starts

    @property
    def is_in_touch(self) -> bool:
        """The embedded broker cannot be asked, but it lives in this very process."""
        return not self._cluster.has_admin or time.monotonic() - self._heard < _SILENCE

    async def keep_watch(self) -> None:
        while True:
            await asyncio.sleep(_INTERVAL)
            await self.verify()

    async def verify(self) -> None:
        """A topic made anew starts its offsets again, so old marks would hide its records."""
        deadline = time.monotonic() + PATIENCE
        while self._cluster.has_admin:
            try:
                found = await asyncio.to_thread(describe_all, self._cluster, [*self.ids], 0)
            except KafkaException as error:
                if time.monotonic() > deadline:
                    raise BylineError(
                        f"no answer from {self._cluster.broker} for {PATIENCE:.0f} seconds "
                        f"({reason(error)}); restart this worker once Kafka is back"
                    ) from error
                await asyncio.sleep(0.2)
                continue
            for name, topic in found.items():
                if not topic or topic.id != self.ids[name]:
                    raise BylineError(f"{name} was deleted under this worker; restart it to go on")
            self._heard = time.monotonic()
            return
