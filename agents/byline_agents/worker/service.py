"""Putting a worker together, running it, and taking it down."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaException

from byline.choices import Codec, Emit
from byline.model import Model
from byline.tally import Tally
from byline_agents.kafka.cluster import Cluster, reason
from byline_agents.kafka.topics import Topics, trim_evidence
from byline_agents.runtime import BatchApp
from byline_agents.web.door import Door
from byline_agents.web.lookups import Lookups
from byline_agents.web.server import serving
from byline_agents.worker import agents, charter, metrics, start
from byline_agents.worker.authors import Authors
from byline_agents.worker.charter import Charter, Note
from byline_agents.worker.folder import claimed
from byline_agents.worker.lookout import Lookout
from byline_agents.worker.outbox import Outbox
from byline_agents.worker.replicas import Replicas

log = logging.getLogger("byline")

_CONCURRENCY = 16  # partitions that may wait on the broker at once, for each agent
_TRIM_INTERVAL = 60.0


@dataclass(frozen=True)
class Worker:
    cluster: Cluster
    topics: Topics
    model: Model
    state_dir: Path
    codec: Codec | None = None
    emit: Emit = Emit.CHANGES
    since: datetime | None = None
    standbys: int = 1
    door: Door | None = None

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set, or raise at the first failure."""
        cluster, topics, layout = self.cluster, self.topics, self.model.layout(self.codec)
        history = charter.agree(cluster, Charter.of(layout, topics.evidence, topics.changelog))
        if (policy := self.model.card.policy) != history.policy:
            charter.write(cluster, Note(policy=policy))  # for lookups that ask no worker
        log.info("model %s: %s", self.model.name, layout)
        metrics.MODEL.info({"model": self.model.name, "codec": layout.codec})

        async with AsyncExitStack() as stack:
            folder = stack.enter_context(claimed(self.state_dir, cluster, topics.changelog))
            replicas = stack.enter_context(closing(Replicas(cluster, folder)))
            authors = Authors(cluster, topics, replicas, Tally(layout, self.emit, policy))
            threads = stack.enter_context(ThreadPoolExecutor(3 * _CONCURRENCY))
            asyncio.get_running_loop().set_default_executor(threads)
            stack.callback(authors.interrupt)

            starts = start.settle(cluster, topics.posts, history, self.since)
            lookout = Lookout(cluster, topics, starts)
            url = str(self.door.url) if self.door else None
            app = BatchApp(cluster, authors, lookout, self.standbys, url)
            weigh = partial(agents.weigh, model=self.model, outbox=Outbox(cluster, topics))
            app.add_agent("weigh", topics.posts.name, weigh, _CONCURRENCY)
            tally = partial(agents.tally, authors=authors)
            app.add_agent("tally", topics.evidence.name, tally, _CONCURRENCY)

            if self.door:
                lookups = Lookups(app, authors, topics.evidence, self.door, lookout)
                await stack.enter_async_context(serving(lookups))
            chores = authors.stand_by(), self._keep_trimming(app), _keep_sweeping(replicas)
            await app.run(stop, lookout.keep_watch(), *chores)
            replicas.sweep()

    async def _keep_trimming(self, app: BatchApp) -> None:
        while self.cluster.has_admin:
            await asyncio.sleep(_TRIM_INTERVAL)
            try:
                await asyncio.to_thread(trim_evidence, self.cluster, dict(app.committed))
            except KafkaException as error:
                log.warning("cannot trim %s: %s", self.cluster.evidence, reason(error))


async def _keep_sweeping(replicas: Replicas) -> None:
    """However many authors are erased, this takes at most a tenth of the time."""
    while True:
        started = time.monotonic()
        await asyncio.to_thread(replicas.sweep)
        await asyncio.sleep(2 + 9 * (time.monotonic() - started))


def run_until_signal(job: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Run a job, with an event that Ctrl-C, SIGTERM or SIGHUP sets."""

    async def main() -> None:
        stop = asyncio.Event()
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(ending, stop.set)
        await job(stop)

    # Imports leave a great many objects, which the collector would walk again and again.
    gc.freeze()
    asyncio.run(main())
