"""Answering for any author: from this worker's table, or by asking the worker that owns it."""

import asyncio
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

FORWARDED = "Byline-Forwarded"  # holds the id of the asker's evidence topic
_PATIENCE = 3.0  # seconds to wait out a rebalance


@dataclass(frozen=True)
class Lookups:
    app: BatchApp
    authors: Authors
    evidence: Topic
    door: Door

    async def find(self, author: str, forwarded: str | None) -> Standing | None:
        for _ in range(int(_PATIENCE * 10)):
            if not self.app.is_ready:
                await asyncio.sleep(0.1)
        if not self.app.is_ready:
            raise BylineError("this worker is recovering; try again")
        number = partition_of(author, self.evidence.partitions)
        if forwarded and (forwarded != self.evidence.id or number not in self.authors):
            raise BylineError("this is not the author's worker; try again, or check --advertise")
        if number in self.authors:
            return self.authors[number].standing(author)
        url = URL(self.app.url_of(TP(self.evidence.name, number)))
        if not url.path.endswith("/authors/"):
            raise BylineError("the author's worker takes no lookups; give every worker a --port")
        return await ask(url, author, self.door.token, 2 * _PATIENCE, {FORWARDED: self.evidence.id})
