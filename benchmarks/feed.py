"""How fast `byline publish ws://…` catches up, and how soon it commits a live post.

The feed is the tests' Jetstream, on loopback, with the posts of a data set. To catch up, the
publisher is timed from its request until its last commit. A run counts only if the topic then has
each post once. Latency is from an event's arrival at the server until a consumer has read it.
"""

import argparse
import json
import statistics
import tempfile
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path

import psutil
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from msgspec.structs import asdict

from byline.posts.reader import Reader
from byline_agents.kafka.topics import describe
from tests.support.application import Application
from tests.support.brokers import local_broker
from tests.support.jetstream import Jetstream, created, now, publisher

LIVE_RATE, LIVE_SECONDS = 100, 23
WARM_UP = 3 * LIVE_RATE  # posts that are not timed, while the clients find the new topic


@contextmanager
def publishing(broker, server, query=""):
    with tempfile.TemporaryDirectory() as folder, closing(Application(broker, Path(folder))) as app:
        running = publisher(app, server.url + query)
        running.says("following")
        yield app, psutil.Process(running.process.pid)
        running.stop()


def committed(app, name):
    """Each record's key and value, as soon as it can be read."""
    with closing(app.cluster.consumer()) as consumer:
        partitions = range(describe(app.cluster, name).partitions)
        consumer.assign([TopicPartition(name, each, OFFSET_BEGINNING) for each in partitions])
        while record := consumer.poll(60):
            if not record.error():
                yield record.key(), record.value()


def catch_up(broker, posts):
    """Posts a second, CPU seconds a post, and resident bytes."""
    start = now() - len(posts) * 10_000
    events = [created(start + 10_000 * number, post) for number, post in enumerate(posts)]
    # Encoded beforehand, since the server shares the cores.
    server = Jetstream(event._replace(raw=event.legacy()) for event in events)
    with closing(server), publishing(broker, server, "?cursor=1") as (app, process):
        cpu, memory = sum(process.cpu_times()[:2]), 0
        for key, value in committed(app, f"{app.topic}.jetstream"):
            if key == b"position":
                memory = max(memory, process.memory_info().rss)
                if json.loads(value)["posts"] == len(posts):
                    break
        seconds = time.monotonic() - server.requests[0][0]
        cpu = sum(process.cpu_times()[:2]) - cpu
        ids = sorted(json.loads(record.value())["id"] for record in app.records(app.topic))
    assert ids == sorted(post["id"] for post in posts)
    return len(posts) / seconds, cpu / len(posts), memory


def latencies(broker, posts):
    with closing(Jetstream()) as server, publishing(broker, server) as (app, _):
        arrivals = {}

        def trickle():
            for post in posts:
                time.sleep(1 / LIVE_RATE)
                arrivals[post["id"]] = time.monotonic()
                server.events.append(created(now(), post))

        threading.Thread(target=trickle).start()
        with closing(committed(app, app.topic)) as records:
            ids = (json.loads(value)["id"] for _, value in islice(records, len(posts)))
            return [time.monotonic() - arrivals[each] for each in ids][WARM_UP:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with ids")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--broker", help="use this one instead of starting one")
    options = parser.parse_args()
    posts = [asdict(post) for batch in Reader([options.data]) for post in batch.records]
    with nullcontext(options.broker) if options.broker else local_broker() as broker:
        runs = [catch_up(broker, posts) for _ in range(options.rounds)]
        rates, cpu, memory = zip(*runs, strict=True)
        print(
            f"{len(posts):,} posts: {statistics.median(rates):,.0f} a second "
            f"({min(rates):,.0f} to {max(rates):,.0f}), "
            f"{1e6 * statistics.median(cpu):.1f} µs of CPU a post, {max(memory) / 1e6:.0f} MB"
        )
        waits = statistics.quantiles(latencies(broker, posts[: LIVE_RATE * LIVE_SECONDS]), n=100)
        print(f"live: {1e3 * waits[49]:.0f} ms at the median, {1e3 * waits[98]:.0f} ms at 99%")


if __name__ == "__main__":
    main()
