"""Putting a worker together, running it, and taking it down."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaException

from byline.choices import Emit
from byline.tally import Tally
from byline_agents.kafka import charter
from byline_agents.kafka.charter import Charter, Note
from byline_agents.kafka.cluster import Cluster, reason
from byline_agents.kafka.topics import Topics, ensure_topics, trim_evidence
from byline_agents.kafka.values import Values
from byline_agents.runtime import BatchApp
from byline_agents.web.door import Door
from byline_agents.web.lookups import Lookups
from byline_agents.web.probes import serving
from byline_agents.web.pulse import Pulse
from byline_agents.web.server import Desk, routes
from byline_agents.worker import agents, start
from byline_agents.worker.authors import Authors
from byline_agents.worker.folder import claimed
from byline_agents.worker.journal import Journal
from byline_agents.worker.lookout import Lookout
from byline_agents.worker.outbox import Outbox
from byline_agents.worker.replicas import Replicas
from byline_agents.worker.supply import Follower, Supply

log = logging.getLogger("byline")

_CONCURRENCY = 16  # partitions that may wait on the broker at once, for each agent
_TRIM_INTERVAL = 60.0


@dataclass(frozen=True)
class Worker:
    cluster: Cluster
    topics: Topics
    models: Supply | Follower
    state_dir: Path
    emit: Emit = Emit.CHANGES
    since: datetime | None = None
    standbys: int = 1
    door: Door | None = None
    values: Values = field(default_factory=Values)

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set, or raise at the first failure."""
        desk = Desk(self.door, self.cluster.app) if self.door else None
        async with serving(desk.door, routes(desk)) if desk else nullcontext():
            if isinstance(self.models, Supply):
                await self._work(self.models, self.topics, desk, stop)
                return
            cluster, (posts, evidence, *_) = self.cluster, self.topics
            start.reserve(cluster, posts, self.since)
            if supply := await self.models.first(stop):
                # A reset cannot see a worker that waits, and may have deleted them.
                topics = ensure_topics(cluster, posts.name, evidence.partitions)
                await self._work(supply, topics, desk, stop)

    async def _work(
        self, supply: Supply, topics: Topics, desk: Desk | None, stop: asyncio.Event
    ) -> None:
        cluster = self.cluster
        tally = Tally(supply.layout, self.emit, supply.model.card.policy)
        history = charter.agree(
            cluster, Charter.of(tally.layout, topics.evidence, topics.changelog)
        )
        if tally.policy != history.policy:
            charter.append(cluster, Note(policy=tally.policy))  # for lookups that ask no worker

        with ExitStack() as stack:
            folder = stack.enter_context(claimed(self.state_dir, cluster, topics.changelog))
            replicas = stack.enter_context(closing(Replicas(cluster, folder)))
            journal = Journal() if desk else None
            authors = Authors(cluster, topics, replicas, tally, journal)
            threads = stack.enter_context(ThreadPoolExecutor(3 * _CONCURRENCY))
            asyncio.get_running_loop().set_default_executor(threads)
            stack.callback(authors.interrupt)

            starts = start.settle(cluster, topics.posts, history, self.since)
            lookout = Lookout(cluster, topics, starts)
            url = str(self.door.url) if self.door else None
            app = BatchApp(cluster, authors, lookout, self.standbys, url)
            outbox = Outbox(cluster, topics)
            weigh = partial(
                agents.weigh, values=self.values, supply=supply, outbox=outbox, authors=authors
            )
            app.add_agent("weigh", topics.posts.name, weigh, _CONCURRENCY)
            fold = partial(agents.tally, authors=authors)
            app.add_agent("tally", topics.evidence.name, fold, _CONCURRENCY)

            chores = [authors.stand_by(), self._keep_trimming(app), _keep_sweeping(replicas)]
            if desk and journal:
                desk.lookups = Lookups(app, authors, topics.evidence, desk.door, lookout)
                desk.pulse = Pulse(desk.lookups, topics, supply, journal)
                stack.callback(desk.close)
                chores.append(desk.pulse.keep_sampling())
            await app.run(stop, supply.keep_current(tally), lookout.keep_watch(), *chores)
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
