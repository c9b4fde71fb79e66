"""What the live page costs a worker, open in Chromium and watching an author, against no --port.

Two workers read one topic at the same time, so that the browser and the rest of the machine slow
both alike. Their difference is still noisy, so the one with the page is also metered: it adds up
the CPU time of its journal, of its sampling, and of every callback of its HTTP server, from
reading a request to writing the answer.
"""

import argparse
import asyncio
import sys
import tempfile
import time
import tracemalloc
from contextlib import asynccontextmanager, closing
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import psutil

from benchmarks import inputs
from byline import model_file
from byline.choices import Emit
from byline.posts import plain
from byline.posts.reader import Reader
from byline.tally import Tally
from byline_agents import cli
from byline_agents.kafka.sending import Sender
from byline_agents.web.pulse import Pulse
from byline_agents.worker import service
from byline_agents.worker.journal import Journal
from tests.support.application import Application, wait_until
from tests.support.brokers import ROOT, any_broker
from tests.support.browser import chromium

WARM_UP, SECONDS, RATE = 3000, 10, 1000
METERED = f"import sys; sys.path[0] = {str(ROOT)!r}; from benchmarks import page; page.metered()"


def metered():
    """Run `byline`, keeping in a file the CPU seconds of the journal, and of serving."""
    spent, is_serving = np.memmap(sys.argv.pop(1), float), ContextVar("is_serving", default=False)

    def timed(function, meter):
        def call(*arguments):
            started = time.thread_time()
            function(*arguments)
            took = time.thread_time() - started
            spent[meter] += took

        return call

    @asynccontextmanager
    async def serving(*arguments, original=service.serving):
        is_serving.set(True)  # whatever the server starts inherits this
        async with original(*arguments):
            is_serving.set(False)
            yield

    run, timed_run = asyncio.Handle._run, timed(asyncio.Handle._run, 1)
    asyncio.Handle._run = lambda self: (timed_run if self._context.get(is_serving) else run)(self)
    Journal.note, Pulse.sample = timed(Journal.note, 0), timed(Pulse.sample, 1)
    service.serving = serving
    cli.main()


def backlog(app, processes, records):
    for process in processes:
        process.suspend()
    app.write(app.topic, *records, linger_ms=20)
    for process in processes:
        process.resume()


def steady(app, processes, records):
    sender, started = Sender(app.cluster, linger_ms=5), time.monotonic()
    for tick in range(100 * SECONDS):
        sender.send(app.topic, records[tick * RATE // 100 : (tick + 1) * RATE // 100])
        time.sleep(max(started + (tick + 1) / 100 - time.monotonic(), 0))
    sender.flush()


def idle(app, processes, records):
    time.sleep(SECONDS)


def measure(broker, model, emit, records, browser):
    """For each load, the CPU seconds of the bare worker, of the other, and of its two meters."""
    with (
        tempfile.TemporaryDirectory() as name,
        closing(Application(broker, Path(name))) as bare,
        closing(Application(broker, Path(name))) as paged,
    ):
        paged.topic, spent = bare.topic, np.memmap(Path(name, "spent"), float, "w+", shape=2)
        command = [sys.executable, "-c", METERED, spent.filename]
        workers = [
            bare.worker(model, "--emit", emit, state="bare", port=False),
            paged.worker(model, "--emit", emit, state="paged", command=command),
        ]
        for worker in workers:
            worker.says("ready, with partitions")
        processes = [psutil.Process(worker.process.pid) for worker in workers]

        def once_drained():
            wait_until(lambda: bare.lag() == paged.lag() == 0, seconds=3600, interval=0.25)
            return np.array([*(sum(each.cpu_times()[:2]) for each in processes), *spent])

        bare.write(bare.topic, *records[:WARM_UP])
        once_drained()
        browser.open(workers[1].address)
        browser.enter("#name", records[0][0])
        browser.shows("#watched-note", "Evidence")
        readings = [once_drained()]
        for load in LOADS:
            load(bare, processes, records[WARM_UP:])
            readings.append(once_drained())
        browser.shows("#state", "Live")
        return np.diff(readings, axis=0)


LOADS = backlog, steady, idle


def compare(broker, model, records, rounds):
    with chromium() as browser:
        for emit in Emit:
            runs = [measure(broker, model, emit, records, browser) for _ in range(rounds)]
            for load, figures in zip(LOADS, np.moveaxis(runs, 0, -1), strict=True):
                bare, paged, journal, serving = figures
                print(
                    f"--emit {emit:7} {load.__name__:7} no page {np.median(bare):.2f} s;",
                    f"journal {1000 * np.median(journal):.0f} ms,",
                    f"serving {1000 * np.median(serving):.0f} ms,",
                    f"together {summary((journal + serving) / bare)};",
                    f"end to end {summary(paged / bare - 1)}",
                    flush=True,
                )


def summary(shares):
    return f"{np.median(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"


def journal_bytes(model, posts):
    """What is freed by emptying a journal that has had an update for every post."""
    tally, journal = Tally(model.layout(), Emit.EVERY, model.card.policy), Journal()
    tracemalloc.start()
    for batch in Reader([posts]):
        evidence = model.weigh(batch)
        _, trace = tally.fold(evidence, lambda authors: [None] * len(authors))
        journal.note([tally.news(evidence, trace)], [])
    held, _ = tracemalloc.get_traced_memory()
    journal.clear()
    held -= tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--authors", type=int, help="deal the posts at random to this many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, any_broker() as broker:
        model = inputs.train(options.data, options.attribute, Path(name))
        posts = inputs.write_posts(options.data, Path(name, "posts.jsonl"), authors=options.authors)
        print(f"The journal holds {journal_bytes(model_file.load(model), posts):,} bytes")
        read = (post for batch in Reader([posts]) for post in batch.records)
        compare(broker, model, [(post.author, plain.encode(post)) for post in read], options.rounds)


if __name__ == "__main__":
    main()
