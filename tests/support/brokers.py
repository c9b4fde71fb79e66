"""Apache Kafka for tests: in a container where Docker answers, and else from Maven's jars."""

import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

ROOT = Path(__file__).parents[2]
IMAGE = "confluentinc/cp-kafka:7.9.0"
# So that tests need not wait long for a session to end or a topic to be compacted.
QUICK = {"group.min.session.timeout.ms": 1000, "log.cleaner.backoff.ms": 300}
_random = random.SystemRandom()


class NoBrokerError(Exception):
    pass


def free_port():
    """One below the range of outgoing connections, so that none takes it while it is unused."""
    while True:
        port = _random.randrange(10_000, 20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def has_java():
    return bool(shutil.which("java") and shutil.which("mvn"))


def any_broker():
    """A context manager that gives a broker's address."""
    if address := os.environ.get("BYLINE_TEST_BROKER"):
        return nullcontext(address)
    if docker_answers():
        return container_broker()
    if has_java():
        return local_broker()
    raise NoBrokerError("needs Apache Kafka: install Docker, or Java 17 and Maven")


@contextmanager
def container_broker():
    from testcontainers.kafka import KafkaContainer

    container = KafkaContainer(IMAGE).with_kraft()
    container.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
    container.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
    container.with_env("KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS", "0")
    for name, value in QUICK.items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    container.with_bind_ports(container.port, ("127.0.0.1", free_port()))
    with container:
        yield container.get_bootstrap_server()


@contextmanager
def local_broker():
    with local_node() as node:
        yield node.address


@contextmanager
def local_node(settings=None, port=None, cluster=None):
    with tempfile.TemporaryDirectory(prefix="byline-kafka.") as folder:
        node = Node(Path(folder), port or free_port(), QUICK | (settings or {}), cluster)
        try:
            node.start()
            yield node
        finally:
            node.stop(signal.SIGKILL)


@contextmanager
def local_cluster(brokers):
    """Nodes that replicate for each other. The first is also the controller."""
    copies = min(brokers, 3)
    shared = {
        "offsets.topic.replication.factor": copies,
        "transaction.state.log.replication.factor": copies,
        "transaction.state.log.min.isr": max(copies - 1, 1),
        "broker.session.timeout.ms": 4000,
        "broker.heartbeat.interval.ms": 500,
    }
    with ExitStack() as stack:
        nodes = [stack.enter_context(local_node(shared))]
        controller = (nodes[0].folder / "controller-port").read_text().strip()
        for number in range(2, brokers + 1):
            own = {
                "node.id": number,
                "process.roles": "broker",
                "controller.quorum.voters": f"1@127.0.0.1:{controller}",
                "listeners": f"PLAINTEXT://127.0.0.1:{(port := free_port())}",
            }
            nodes.append(stack.enter_context(local_node(shared | own, port, nodes[0].cluster)))
        yield nodes


class Node:
    """One Apache Kafka node, which can be stopped and started again with its data."""

    def __init__(self, folder, port, settings, cluster):
        self.cluster = cluster or secrets.token_hex(11)
        self.folder, self.port, self.address = folder, port, f"127.0.0.1:{port}"
        lines = [f"{name}={value}\n" for name, value in settings.items()]
        (folder / "more.properties").write_text("".join(lines))

    def start(self):
        command = [ROOT / "deploy/local-kafka/run", str(self.port), self.folder]
        with (self.folder / "log").open("a") as log:
            variables = os.environ | {"KAFKA_CLUSTER_ID": self.cluster}
            self._script = subprocess.Popen(command, stdout=log, stderr=log, env=variables)
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        deadline = time.monotonic() + 600  # the first run fetches the jars
        while not _answers(admin):
            if self._script.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{(self.folder / 'log').read_text()}")

    def stop(self, how=signal.SIGTERM):
        if self._script.poll() is None:
            for java in psutil.Process(self._script.pid).children():
                java.send_signal(how)
            self._script.wait()


def _answers(admin):
    try:
        return bool(admin.list_topics(timeout=1).brokers)
    except KafkaException:
        return False
