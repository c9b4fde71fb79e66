"""One byline application on a broker, driven through its command line."""

import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import closing, suppress
from functools import cached_property
from http.client import HTTPConnection, HTTPException

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import read
from byline_agents.kafka.sending import deliver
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
    def __init__(self, command, log, port=True):
        self.port, self._log = free_port(), log
        self.address = f"127.0.0.1:{self.port}"
        with log.open("w") as file:
            arguments = [*map(str, command), *(["--port", str(self.port)] if port else [])]
            self.process = subprocess.Popen(arguments, stdout=file, stderr=file, cwd=log.parent)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, route, **headers):
        """The status and the body, or two Nones."""
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
                connection.request("GET", route, headers=headers)
                response = connection.getresponse()
                return response.status, response.read().decode()
        except (OSError, HTTPException):
            return None, None

    def status(self, route):
        return self.get(route)[0]

    def metrics(self):
        """Each sample's value, by its name and then its labels' values."""
        families = text_string_to_metric_families(self.get("/metrics")[1] or "")
        samples = (sample for family in families for sample in family.samples)
        return {(each.name, *each.labels.values()): each.value for each in samples}

    def roles(self):
        """How many partitions it owns and stands by for, once it is ready."""
        found = self.metrics()
        if found.get(("byline_ready",)):
            return found["byline_partitions", "owner"], found["byline_partitions", "standby"]
        return None

    def model(self):
        return next((key[2] for key in self.metrics() if key[0] == "byline_model_info"), None)

    def says(self, words, times=1):
        wait_until(lambda: self.log.count(words) >= times or not self.is_running())
        assert self.is_running(), self.log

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

    def run(self, command, *arguments, **options):
        return byline(command, *self.options, *arguments, **options)

    def hasten(self, session=3):
        """The options of a worker whose partitions move soon after it is killed."""
        path = self.folder / "hasty.properties"
        path.write_text(f"session.timeout.ms={session * 1000}\n")
        return "--kafka-config", path

    def publish(self, *arguments, **options):
        return byline("publish", *arguments, *self.options, "--topic", self.topic, **options)

    def models(self, command, *arguments, **options):
        return byline("models", command, *self.options, *arguments, **options)

    def worker(self, model, *more, state="state", command=BYLINE, port=True):
        """With no model, it follows the models topic."""
        own = "--state-dir", self.folder / state, *(["--model", model] if model else [])
        return self._start([*command, "worker", *own, *more], state, port)

    def trainer(self, *more, command=BYLINE):
        return self._start([*command, "trainer", *more], "trainer", True)

    def train_once(self, *more, **options):
        return self.run("trainer", "--once", "--topic", self.topic, *more, **options).stderr

    def _start(self, arguments, name, port):
        log = self.folder / f"{self.name}-{len(self.workers)}-{name}.log"
        self.workers.append(Worker([*arguments, *self.options, "--topic", self.topic], log, port))
        return self.workers[-1]

    def write(self, topic, *records, **options):
        """Keys and values, just as they are."""
        deliver(self.cluster, topic, records, **options)

    def records(self, topic):
        starts = dict.fromkeys(range(describe(self.cluster, topic).partitions), OFFSET_BEGINNING)
        return [record for batch in read(self.cluster, topic, starts) for record in batch]

    def updates(self):
        """Each author's records on the labels topic, in order; a tombstone is None."""
        updates = defaultdict(list)
        for record in self.records(self.cluster.labels):
            updates[record.key().decode()].append(record.value() and record.value().decode())
        return dict(updates)

    def states(self):
        """What the changelog holds for each author."""
        latest = {record.key(): record.value() for record in self.records(self.cluster.changelog)}
        return {key: value for key, value in latest.items() if value and key[0] != 0xFF}

    def compact(self, topic, keep_tombstones=True):
        """Have Kafka compact all that the topic holds now, and return once it has."""
        settings = {"segment.ms": 100, "min.cleanable.dirty.ratio": 0}
        self.configure(topic, settings | ({} if keep_tombstones else {"delete.retention.ms": 1}))
        producer = self.cluster.producer({})

        def is_compacted():
            # Only a new record closes a segment, and only a closed segment is cleaned.
            for _, partition in self.ends(topic):
                producer.produce(topic, b"0", b"\xfffiller", partition=partition)
            producer.flush()
            records = [each for each in self.records(topic) if each.key() != b"\xfffiller"]
            keys = {(each.partition(), each.key()) for each in records}
            tombstones = any(each.value() is None for each in records)
            return len(keys) == len(records) and (keep_tombstones or not tombstones)

        wait_until(is_compacted, interval=0.3)
        self.configure(topic, {"segment.ms": 10**9, "delete.retention.ms": 10**8})

    def configure(self, topic, settings):
        entries = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in settings.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.cluster.admin.incremental_alter_configs([resource])[resource].result()

    def ends(self, topic):
        found = describe(self.cluster, topic)
        partitions = [TopicPartition(topic, n) for n in range(found.partitions if found else 0)]
        asked = dict.fromkeys(partitions, OffsetSpec.latest())
        options = {"isolation_level": IsolationLevel.READ_UNCOMMITTED, "request_timeout": 2}

        def ask():
            with suppress(KafkaException):  # a leader may be changing
                answers = self.cluster.admin.list_offsets(asked, **options).items()
                return [{(topic, each.partition): end.result().offset for each, end in answers}]
            self.cluster.metadata()
            return None

        return wait_until(ask)[0] if partitions else {}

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
