"""One byline application on a broker, driven through its command line."""

import json
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections import defaultdict
from functools import cached_property

from confluent_kafka import OFFSET_BEGINNING, Consumer, IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import read
from byline_agents.kafka.topics import describe
from tests.support.brokers import free_port

BYLINE = [sys.executable, "-m", "byline_agents"]
EVERY = "--emit", "every"


def byline(*arguments, check=True, command=BYLINE, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert not check or done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def by_author(lines):
    """Each author's updates, in order and exactly as written."""
    updates = defaultdict(list)
    for line in lines:
        updates[json.loads(line)["author"]].append(line)
    return dict(updates)


def wait_until(condition, seconds=120, interval=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(interval)
    return result


class Worker:
    def __init__(self, command, log):
        self.port, self._log = free_port(), log
        with log.open("w") as file:
            arguments = [*map(str, command), "--port", str(self.port)]
            self.process = subprocess.Popen(arguments, stdout=file, stderr=file, cwd=log.parent)

    @property
    def log(self):
        return self._log.read_text()

    def status(self, route):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://127.0.0.1:{self.port}{route}", timeout=5).status
        except OSError as error:
            return getattr(error, "code", None)

    def is_running(self):
        return self.process.poll() is None

    def ready(self):
        wait_until(lambda: self.status("/readyz") == 200 or not self.is_running())
        assert self.is_running(), self.log
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def failure(self):
        """The last line of a worker that stops by itself."""
        assert self.process.wait(120) == 1, self.log
        assert "Traceback" not in self.log, self.log
        return self.log.splitlines()[-1]


class Application:
    def __init__(self, broker, folder):
        self.name = f"app-{uuid.uuid4().hex[:8]}"
        self.topic, self.folder = f"{self.name}-posts", folder
        self.cluster = Cluster(broker, self.name)
        self.options = ["--broker", broker, "--app", self.name]
        self.workers = []

    def publish(self, *arguments, **options):
        return byline("publish", *arguments, *self.options, "--topic", self.topic, **options)

    def worker(self, model, *more, state="state", command=BYLINE):
        arguments = [*command, "worker", "--model", model, *self.options, "--topic", self.topic]
        arguments += ["--state-dir", self.folder / state, *more]
        self.workers.append(Worker(arguments, self.folder / f"worker-{len(self.workers)}.log"))
        return self.workers[-1]

    def records(self, topic):
        starts = dict.fromkeys(range(describe(self.cluster, topic).partitions), OFFSET_BEGINNING)
        return [record for batch in read(self.cluster, topic, starts) for record in batch]

    def updates(self):
        return by_author(record.value().decode() for record in self.records(self.cluster.labels))

    def ends(self, topic):
        found = describe(self.cluster, topic)
        partitions = [TopicPartition(topic, n) for n in range(found.partitions if found else 0)]
        asked = dict.fromkeys(partitions, OffsetSpec.latest())
        level = IsolationLevel.READ_UNCOMMITTED
        answers = self.cluster.admin.list_offsets(asked, isolation_level=level)
        return {(topic, each.partition): end.result().offset for each, end in answers.items()}

    @cached_property
    def _observer(self):
        settings = {"bootstrap.servers": self.cluster.broker, "group.id": self.name, "log_level": 2}
        return Consumer(settings | {"enable.auto.commit": False})

    def committed(self, partitions):
        found = self._observer.committed([TopicPartition(*each) for each in partitions], 60)
        return {(each.topic, each.partition): max(each.offset, 0) for each in found}

    def lag(self):
        """Records that the group has yet to commit, in the posts and the evidence."""
        partitions = self.ends(self.topic) | self.ends(self.cluster.evidence)
        done = self.committed(partitions)
        # Evidence is stored before its posts' offsets are, so ends must be read after those.
        ends = self.ends(self.topic) | self.ends(self.cluster.evidence)
        return sum(end - done.get(partition, 0) for partition, end in ends.items())

    def drain(self, worker):
        wait_until(lambda: not worker.is_running() or self.lag() == 0, interval=0.2)
        assert worker.is_running(), worker.log

    def close(self):
        for worker in self.workers:
            worker.kill()
        self._observer.close()


def replayed(model, *arguments):
    """Each author's updates, as `byline replay` writes them."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = "--updates", "-", "--out", f"{folder}/authors.csv"
        done = byline("replay", *arguments, "--model", model, *outputs)
    return by_author(done.stdout.split("\n")[:-1])


def work_off(app, model, *arguments, **options):
    """Run a worker until it has caught up, and stop it."""
    worker = app.worker(model, *arguments, **options).ready()
    app.drain(worker)
    worker.stop()
    return worker
