"""One run of one engine: a new application that is warmed up, timed, checked and deleted."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from confluent_kafka import ConsumerGroupState, IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from benchmarks.stream import checks
from benchmarks.stream.loading import PARTITIONS, Loader
from byline_agents.kafka.reading import read_all
from byline_agents.kafka.topics import ensure_topic
from tests.support.application import Application, wait_until
from tests.support.brokers import ROOT

_PATIENCE = 180  # seconds without progress
_LOOK = 0.1  # seconds between looks at the offsets


class Cost(NamedTuple):
    """Microseconds for each post, and resident megabytes."""

    cpu: float
    wall: float
    broker: float
    memory: float


def cpu_of(*processes):
    """Seconds, of all their threads."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def broker_process(address):
    port = int(address.rpartition(":")[2])
    for each in psutil.net_connections("tcp"):
        if each.status == psutil.CONN_LISTEN and each.laddr.port == port and each.pid:
            return psutil.Process(each.pid)
    raise SystemExit(f"no process of yours listens at {address}; the broker must be a local one")


@contextmanager
def application(broker):
    """One whose topics are deleted afterwards."""
    with tempfile.TemporaryDirectory() as name, closing(Application(broker, Path(name))) as app:
        try:
            yield app
        finally:
            brief = {"file.delete.delay.ms": 0}
            for topic in (topics := topics_of(app)):
                app.configure(topic, brief)
            for deleted in app.cluster.admin.delete_topics(topics).values() if topics else ():
                deleted.result()


def topics_of(app):
    return [topic for topic in app.cluster.metadata().topics if app.name in topic]


@contextmanager
def warmed_up(bench, engine, case, warm_up):
    """A run whose engine has worked off its warm-up, and is waiting for more."""
    requests = bench.cache.requests(case, 0, warm_up)
    with application(bench.broker) as app, ExitStack() as stack:
        stamped = {"message.timestamp.type": "LogAppendTime"}  # the batches have no time
        ensure_topic(app.cluster, app.topic, PARTITIONS, stamped)
        if engine.between != ".evidence":  # byline makes its own topics
            ensure_topic(app.cluster, app.cluster.labels, PARTITIONS, {"cleanup.policy": "compact"})
        if engine.between == "-scored":
            ensure_topic(app.cluster, app.name + engine.between, PARTITIONS, {})
        run = Run(app, engine, case, stack.enter_context(closing(Loader(bench.broker, app.topic))))
        for copy in range(engine.copies):
            command = engine.command(app, case, bench.cache, app.folder / f"state-{copy}")
            run.processes.append(stack.enter_context(_started(command, run.log)))
        wait_until(run.has_joined, _PATIENCE, 0.2)
        run.loader.fill(requests)
        run.drain()
        yield run


@contextmanager
def _started(command, log):
    variables = os.environ | {"PYTHONPATH": str(ROOT / "models")}  # for Quix's environment
    with log.open("a") as file:
        process = psutil.Popen(
            list(map(str, command)), cwd=ROOT, env=variables, stdout=file, stderr=subprocess.STDOUT
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


class Run:
    def __init__(self, app, engine, case, loader):
        self.app, self.engine, self.case, self.loader = app, engine, case, loader
        self.processes, self.log = [], app.folder / "log"

    def has_joined(self):
        self._insist(all(each.poll() is None for each in self.processes), "stopped")
        admin, name = self.app.cluster.admin, self.app.name
        stable = admin.list_consumer_groups(states={ConsumerGroupState.STABLE}).result().valid
        if name not in (group.group_id for group in stable):
            return False
        members = admin.describe_consumer_groups([name])[name].result().members
        return len(members) == self.engine.copies

    def drain(self):
        """Wait until all is committed, and return when the engine last wrote a state or an update.

        The group's offsets would give a later time, since some engines commit them lazily.
        """
        app, between = self.app, self.app.name + self.engine.between
        topics = topics_of(app)
        outputs = [each for each in topics if "changelog" in each or each == app.cluster.labels]
        inputs = [each for each in topics if each in (app.topic, between)]
        asked = [(topic, partition) for topic in inputs for partition in range(PARTITIONS)]
        before, moved = None, time.monotonic()
        while True:
            # Offsets first: what a post led to is in the next topic before its offset is committed.
            done, ends = app.committed(asked), self._ends(inputs + outputs)
            written = [ends[each] for each in ends if each[0] in outputs]
            if (progress := written if self.engine.emits else done) != before:
                before, moved = progress, time.monotonic()
            if all(
                ends[each] - done[each] <= self.engine.markers * (each[0] == between)
                for each in asked
            ):
                return moved
            self._insist(all(each.poll() is None for each in self.processes), "stopped")
            self._insist(time.monotonic() - moved < _PATIENCE, "stalled")
            time.sleep(_LOOK)

    def work_off(self, requests, posts, broker):
        """The cost of a backlog, which is loaded while the engine is paused."""
        for process in self.processes:
            process.suspend()
        self.loader.fill(requests)
        cpu, served, started = cpu_of(*self.processes), cpu_of(broker), time.monotonic()
        for process in self.processes:
            process.resume()
        wall = self.drain() - started
        seconds = cpu_of(*self.processes) - cpu, wall, cpu_of(broker) - served
        memory = sum(process.memory_info().rss for process in self.processes)
        return Cost(*(1e6 * each / posts for each in seconds), memory / 1e6)

    def updates(self):
        records = read_all(self.app.cluster, self.app.cluster.labels)
        return ((record.key(), record.value()) for record in records)

    def check(self, updates, expected):
        fault = checks.fault(checks.Digest.of(updates), expected, self.case.keying)
        self._insist(not fault, f"differs from replay: {fault}")

    def _ends(self, topics):
        partitions = [TopicPartition(topic, n) for topic in topics for n in range(PARTITIONS)]
        answers = self.app.cluster.admin.list_offsets(
            dict.fromkeys(partitions, OffsetSpec.latest()),
            isolation_level=IsolationLevel.READ_UNCOMMITTED,
        )
        found = {(each.topic, each.partition): end.result().offset for each, end in answers.items()}
        return dict(sorted(found.items()))

    def _insist(self, condition, fault):
        if not condition:
            raise SystemExit(
                f"{self.engine.title}, on {self.case}, {fault}\n{self.log.read_text()[-3000:]}"
            )
