"""Answering for any author: from this worker's table, or by asking the worker that owns it."""

import asyncio
import time
from dataclasses import dataclass

from faust.types import TP
from yarl import URL

from byline.errors import BylineError
from byline.updates import Standing
from byline_agents.kafka.murmur import partition_of
from byline_agents.kafka.topics import Topic
from byline_agents.runtime import BatchApp
from byline_agents.web.asking import ask
from byline_agents.web.door import Door
from byline_agents.worker.authors import Authors
from byline_agents.worker.lookout import Lookout

FORWARDED = "Byline-Forwarded"  # holds the id of the asker's evidence topic
_PATIENCE = 3.0  # seconds to wait out a rebalance


@dataclass(frozen=True)
class Lookups:
    app: BatchApp
    authors: Authors
    evidence: Topic
    door: Door
    lookout: Lookout

    @property
    def is_ready(self) -> bool:
        """A worker that is cut off from Kafka may have lost its partitions without knowing."""
        return self.app.is_ready and self.lookout.is_in_touch

    async def find(self, author: str, forwarded: str | None) -> Standing | None:
        deadline = time.monotonic() + _PATIENCE
        while not self.is_ready:
            if time.monotonic() > deadline:
                raise BylineError("this worker is recovering, or has lost Kafka; try again")
            await asyncio.sleep(0.1)
        number = partition_of(author, self.evidence.partitions)
        if forwarded and (forwarded != self.evidence.id or number not in self.authors):
            raise BylineError("this is not the author's worker; try again, or check --advertise")
        if number in self.authors:
            return self.authors[number].standing(author)
        url = URL(self.app.url_of(TP(self.evidence.name, number)))
        if not url.path.endswith("/authors/"):
            raise BylineError("the author's worker takes no lookups; give every worker a --port")
        return await ask(url, author, self.door.token, 2 * _PATIENCE, {FORWARDED: self.evidence.id})
