"""The time from a post to its committed update, under a steady load."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.stream.cases import FIRST_ID
from benchmarks.stream.checks import read_update
from benchmarks.stream.loading import PARTITIONS

POSTS_A_REQUEST = 400
_SETTLING = 0.2  # the share of the posts, at the start, that is not counted


class Delays(NamedTuple):
    """Milliseconds, and how many updates were timed."""

    p50: float
    p99: float
    worst: float
    updates: int


def measure(run, requests, size, rate):
    """The delays, and all the run's updates.

    A delay starts when the post was due to be sent, so a sender that is held up hides nothing.
    It ends when a consumer of committed records has the update.
    """
    cluster, heard = run.app.cluster, []
    settings = {
        "bootstrap.servers": cluster.broker,
        "group.id": f"{cluster.app}.listener",
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 100,
        "fetch.queue.backoff.ms": 1,
    }

    def listen(seconds):
        if records := consumer.consume(10_000, seconds):
            heard.append((time.monotonic(), [(each.key(), each.value()) for each in records]))
        return records

    def feed():
        for number, batches in enumerate(requests):
            time.sleep(max(started + number * POSTS_A_REQUEST / rate - time.monotonic(), 0))
            run.loader.send(batches)
        run.drain()

    with closing(Consumer(settings)) as consumer, ThreadPoolExecutor(1) as pool:
        consumer.assign(
            [TopicPartition(cluster.labels, n, OFFSET_BEGINNING) for n in range(PARTITIONS)]
        )
        while listen(0.5) or not heard:  # the warm-up's updates
            pass
        started = time.monotonic()
        feeding = pool.submit(feed)
        while listen(0.005) or not feeding.done():
            pass
        feeding.result()
        while listen(0.5):
            pass

    times = np.repeat([when for when, _ in heard], [len(records) for _, records in heard])
    updates = [record for _, records in heard for record in records]
    places = np.array([int(read_update(value).post) for _, value in updates])
    places -= FIRST_ID + size.warm_up
    due = started + places // POSTS_A_REQUEST * POSTS_A_REQUEST / rate
    delays = 1e3 * (times - due)[places >= _SETTLING * size.posts]
    return Delays(*np.percentile(delays, [50, 99, 100]), len(delays)), updates
