"""CPU per post of `byline worker`, beside a plain Faust app, on one Apache Kafka node.

Each engine starts on an empty topic and is given a few posts to warm up on. It is then paused
while the rest are published, and timed from waking until its group's lag is zero. CPU is that of
all the process's threads. A run counts only if its updates equal those of `byline replay`.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks import inputs
from byline_agents.kafka.topics import ensure_topic
from tests.support.application import Application, replayed, wait_until
from tests.support.brokers import ROOT, local_broker

WARM_UP = 1000


@contextmanager
def byline_worker(app, model):
    yield app.worker(model).ready().process


@contextmanager
def plain_faust(app, model):
    for topic in (app.topic, app.cluster.labels):
        ensure_topic(app.cluster, topic, 8, {})
    arguments = [app.cluster.broker, app.name, app.topic, model, app.folder / "faust"]
    command = [sys.executable, "-m", "benchmarks.plain_faust", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().endswith("ready\n")
            yield process
        finally:
            process.kill()


def measure(engine, broker, model, warm_up, posts, expected):
    """CPU seconds, wall seconds and resident bytes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Application(broker, Path(folder))) as app,
        engine(app, model) as running,
    ):
        process = psutil.Process(running.pid)
        app.publish(warm_up)
        wait_until(lambda: app.lag() == 0)
        process.suspend()
        app.publish(posts)
        cpu, wall = sum(process.cpu_times()[:2]), time.monotonic()
        process.resume()
        wait_until(lambda: app.lag() == 0, seconds=3600, interval=0.25)
        cpu, wall = sum(process.cpu_times()[:2]) - cpu, time.monotonic() - wall
        memory = process.memory_info().rss
        assert app.updates() == expected, f"{engine.__name__} and replay differ"
        return cpu, wall, memory


def compare(broker, model, posts, rounds):
    lines = posts.read_bytes().splitlines(keepends=True)
    warm_up, rest, timed = posts.with_stem("warm-up"), posts.with_stem("rest"), len(lines) - WARM_UP
    warm_up.write_bytes(b"".join(lines[:WARM_UP]))
    rest.write_bytes(b"".join(lines[WARM_UP:]))
    expected = replayed(model, posts)
    updates = sum(map(len, expected.values()))
    print(f"\n{len(lines):,} posts, {len(expected):,} authors, {updates:,} updates")

    runs = {byline_worker: [], plain_faust: []}
    for _ in range(rounds):
        for engine, results in runs.items():
            results.append(measure(engine, broker, model, warm_up, rest, expected))
    medians = []
    for engine, results in runs.items():
        cpu, wall, memory = zip(*results, strict=True)
        low, median, high = (1e6 * f(cpu) / timed for f in (min, statistics.median, max))
        medians.append(median)
        print(
            f"  {engine.__name__:14} {median:6.1f} µs of CPU a post ({low:.1f} to {high:.1f}),"
            f" {timed / statistics.median(wall):7,.0f} posts a second, {max(memory) / 1e6:.0f} MB"
        )
    print(f"  byline uses 1/{medians[1] / medians[0]:.1f} of the CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--authors", type=int, help="deal the posts at random to this many")
    parser.add_argument("--model", type=Path, help="use this one instead of training")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, local_broker() as broker:
        scratch = Path(name)
        model = options.model or inputs.train(options.data, options.attribute, scratch)
        posts = inputs.write_posts(options.data, scratch / "posts.jsonl", authors=options.authors)
        compare(broker, model.resolve(), posts, options.rounds)


if __name__ == "__main__":
    main()
