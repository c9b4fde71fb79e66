"""Putting a worker together, running it, and taking it down."""

import asyncio
import fcntl
import gc
import logging
import signal
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaException

from byline.choices import Codec, Emit
from byline.errors import BylineError
from byline.model import Model
from byline.tally import Tally
from byline_agents.kafka.cluster import Cluster, reason
from byline_agents.kafka.topics import Topics, trim_evidence
from byline_agents.runtime import BatchApp
from byline_agents.worker import agents, charter, probes
from byline_agents.worker.authors import Authors
from byline_agents.worker.lookout import Lookout
from byline_agents.worker.outbox import Outbox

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
    port: int | None = None

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set, or raise at the first failure."""
        cluster, topics, layout = self.cluster, self.topics, self.model.layout(self.codec)
        charter.agree(cluster, topics, layout)
        log.info("model %s: %s", self.model.name, layout)

        async with AsyncExitStack() as stack:
            # Named by the changelog's id, a folder cannot be mistaken for another cluster's.
            folder = stack.enter_context(_locked(self.state_dir / topics.changelog.id))
            authors = Authors(cluster, topics, folder, Tally(layout, self.emit))
            stack.callback(authors.close)
            threads = stack.enter_context(ThreadPoolExecutor(3 * _CONCURRENCY))
            asyncio.get_running_loop().set_default_executor(threads)
            stack.callback(authors.interrupt)

            lookout = Lookout(cluster, topics)
            app = BatchApp(cluster.app, cluster.addresses, authors, lookout)
            weigh = partial(agents.weigh, model=self.model, outbox=Outbox(cluster, topics))
            app.add_agent("weigh", topics.posts.name, weigh, _CONCURRENCY)
            tally = partial(agents.tally, authors=authors)
            app.add_agent("tally", topics.evidence.name, tally, _CONCURRENCY)

            if self.port:
                serving = probes.serving(self.port, lambda: app.is_ready and lookout.is_in_touch)
                await stack.enter_async_context(serving)
            await app.run(stop, lookout.keep_watch(), self._keep_trimming(app))

    async def _keep_trimming(self, app: BatchApp) -> None:
        while self.cluster.has_admin:
            await asyncio.sleep(_TRIM_INTERVAL)
            try:
                await asyncio.to_thread(trim_evidence, self.cluster, dict(app.committed))
            except KafkaException as error:
                log.warning("cannot trim %s: %s", self.cluster.evidence, reason(error))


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


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BylineError(
                f"{folder.parent} is in use by another worker; give each its own --state-dir"
            ) from None
        yield folder
