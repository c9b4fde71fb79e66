"""Disk, memory and recovery of one worker that holds a great many authors.

The authors have random 19-digit ids, and one and a half real posts each. `replay --state-dir`
makes their states, which go into the changelog in random order, as a live stream would leave
them. The worker recovers from nothing, works off posts by authors drawn from all of them, and is
restarted after a kill and after SIGTERM. It is back at work once it has committed new updates.
"""

import argparse
import json
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks import inputs
from benchmarks.timing import time_command
from byline.posts import plain
from byline.posts.batch import Post
from byline.posts.reader import Reader
from byline.store import archive as archives
from byline.store.table import Table
from byline_agents.operations.seed import seed
from tests.support.application import Application, wait_until
from tests.support.brokers import local_broker

LIVE_POSTS = 1_000_000


def write_posts(path, authors, texts, random):
    with path.open("wb") as out:
        for part in np.array_split(authors, 100):
            drawn = zip(
                part.tolist(), random.integers(len(texts), size=len(part)).tolist(), strict=True
            )
            out.writelines(plain.encode(Post(str(a), texts[t])) + b"\n" for a, t in drawn)
    return path


def peak_memory(worker):
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def seed_shuffled(app, folder, random):
    with archives.reading(folder) as (archive, manifest):
        states = list(archive.items())
    random.shuffle(states)
    seed(app.cluster, SimpleNamespace(items=lambda: states), manifest, 8, lambda count: None)


def back_at_work(app, model, text):
    """A new worker, and the seconds until it has committed the updates of 200 new authors."""
    producer, started = app.cluster.producer({}), time.monotonic()
    worker = app.worker(model)
    for number in range(200):
        author = f"{started}-{number}"
        producer.produce(app.topic, json.dumps({"author": author, "text": text}), author)
    producer.flush()
    wait_until(lambda: worker.metrics().get(("byline_updates_total",), 0) >= 200, 600, 0.05)
    return worker, time.monotonic() - started


def run(broker, model, texts, count, scratch):
    random = np.random.default_rng(count)
    authors = random.integers(10**18, 2 * 10**18, count)
    history = np.concatenate([authors, random.choice(authors, count // 2)])
    posts = write_posts(scratch / "posts.jsonl", history, texts, random)
    with closing(Application(broker, scratch)) as app:
        archive = scratch / "archive"
        replay = "replay", posts, "--model", model, "--out", "/dev/null", "--state-dir", archive
        for command in (replay, ("seed", archive, *app.options)):
            seconds, memory = time_command(*command)
            print(f"  {command[0]}: {seconds:.0f} s, {memory / 1e6:.0f} MB", flush=True)
        app.run("reset", "--yes")
        seed_shuffled(app, archive, random)

        worker, seconds = back_at_work(app, model, texts[0])
        found = worker.metrics()
        records, reading = (
            found["byline_restored_records_total",],
            found["byline_recovery_seconds",],
        )
        print(f"  from nothing: {records:,.0f} authors at {records / reading:,.0f} a second")
        print(f"  at work {seconds:.1f} s after starting")
        app.publish(write_posts(posts, random.choice(authors, LIVE_POSTS), texts, random))
        wait_until(lambda: app.lag() == 0, 3600, 0.5)
        print(f"  peak memory, recovering and then working: {peak_memory(worker) / 1e6:.0f} MB")
        for name in ("kill", "stop") * 3:
            stopping = time.monotonic()
            getattr(worker, name)()
            stopping = time.monotonic() - stopping
            worker, seconds = back_at_work(app, model, texts[0])
            print(f"  back at work {stopping + seconds:.1f} s after a {name}", flush=True)
        worker.stop()

        state, before = scratch / "state", size(scratch / "state")
        for current in state.glob("*/*/CURRENT"):
            with closing(Table(current.parent, "")) as table:
                table.compact()
        print(f"  bytes an author: {before / records:.1f}, compacted {size(state) / records:.1f}")
        app.run("reset", "--yes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    parser.add_argument("--authors", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--model", type=Path, help="use this one instead of training")
    options = parser.parse_args()
    posts = (post for batch in Reader([options.data]) for post in batch.records)
    texts = [post.text for post in islice(posts, 100_000)]
    with tempfile.TemporaryDirectory() as name, local_broker() as broker:
        model = options.model or inputs.train(options.data, options.attribute, Path(name))
        for count in options.authors:
            print(f"\n{count:,} authors", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                run(broker, model.resolve(), texts, count, Path(scratch))


if __name__ == "__main__":
    main()
