"""When to refit: at the start, when labels change, when the posts have doubled, and in time."""

import asyncio
import logging
import math
import time
from contextlib import nullcontext, suppress
from typing import NamedTuple

from confluent_kafka import KafkaException

from byline.errors import BylineError
from byline_agents.kafka.cluster import reason
from byline_agents.kafka.group import Revision, revision
from byline_agents.kafka.topics import ensure_truth_topic
from byline_agents.trainer import metrics
from byline_agents.trainer.history import NothingYetError
from byline_agents.trainer.refit import Refit
from byline_agents.web.door import Door
from byline_agents.web.probes import probes, serving

log = logging.getLogger("byline")

_INTERVAL = 1.0  # seconds between looks at the topics
_SILENCE = 8.0  # without an answer, before the trainer says it is not ready
_QUIET, _MOST_DELAY = 2.0, 30.0  # for labels to stop changing; and at most
_FIRST_RETRY = 10.0  # doubled after each failure in a row


class _StoppedError(Exception):
    pass


class _Inputs(NamedTuple):
    labels: Revision = Revision()
    posts: int = 0  # records ever written
    models: str = ""  # the topic's id, which a reset ends

    def outdate(self, used: "_Inputs") -> bool:
        is_reset = used.models not in ("", self.models)
        return self.labels != used.labels or self.posts > 2 * used.posts or is_reset


class Trainer:
    """With `every` None, it fits once, and a failure ends it."""

    def __init__(self, refit: Refit, every: float | None, door: Door | None) -> None:
        self._refit, self._every, self._door = refit, every, door
        self._inputs, self._heard, self._changed = _Inputs(), -math.inf, -math.inf

    async def run(self, stop: asyncio.Event) -> None:
        routes = probes(lambda: time.monotonic() - self._heard < _SILENCE)
        async with serving(self._door, routes) if self._door else nullcontext():
            await asyncio.to_thread(ensure_truth_topic, self._refit.cluster)
            watch = asyncio.create_task(self._keep_looking())
            try:
                await (self._keep_fitting(self._every, stop) if self._every else self._fit(stop))
            except _StoppedError:
                if not self._every:
                    raise BylineError("stopped before the fit was done") from None
            finally:
                watch.cancel()

    async def _keep_fitting(self, every: float, stop: asyncio.Event) -> None:
        retry = _FIRST_RETRY
        while not stop.is_set():
            await self._look()
            used = self._inputs
            try:
                await self._fit(stop)
                delay, retry = every, _FIRST_RETRY
            except NothingYetError as error:
                log.info("waiting: %s", error)
                delay = every
            except (BylineError, OSError, KafkaException) as error:
                log.error("cannot fit: %s", reason(error))
                metrics.FAILED.inc()
                delay, retry = min(retry, every), min(2 * retry, every)
            await self._look()
            await self._rest(used._replace(models=self._inputs.models), delay, stop)

    async def _rest(self, used: _Inputs, delay: float, stop: asyncio.Event) -> None:
        """Until the delay is over, or the inputs have changed enough and then settled."""
        due = time.monotonic() + delay
        while not stop.is_set() and (now := time.monotonic()) < due:
            if self._inputs.outdate(used):
                due = min(due, now + _MOST_DELAY)
                if now - self._changed > _QUIET:
                    return
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), min(_INTERVAL / 2, due - now))

    async def _fit(self, stop: asyncio.Event) -> None:
        def check() -> None:
            if stop.is_set():
                raise _StoppedError

        with metrics.FIT_TIME.time():
            published = await asyncio.to_thread(self._refit.run, check)
        (metrics.PUBLISHED if published else metrics.KEPT).inc()
        metrics.LAST_FIT.set_to_current_time()

    async def _keep_looking(self) -> None:
        while True:
            await self._look()
            await asyncio.sleep(_INTERVAL)

    async def _look(self) -> None:
        cluster = self._refit.cluster
        found = (
            revision(cluster, name) for name in (cluster.truth, self._refit.topic, cluster.models)
        )
        try:
            labels, posts, models = await asyncio.to_thread(list, found)
        except KafkaException as error:
            log.warning("no answer from %s: %s", cluster.broker, reason(error))
            return
        before, self._inputs = self._inputs, _Inputs(labels, sum(posts.ends), models.id)
        self._heard = time.monotonic()
        is_rushed = self._inputs.posts > 1.01 * before.posts  # as when an archive is published
        if is_rushed or labels != before.labels or models.id != before.models:
            self._changed = self._heard
