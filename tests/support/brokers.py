"""Apache Kafka for tests: in a container where Docker answers, and else from Maven's jars."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

ROOT = Path(__file__).parents[2]
IMAGE = "confluentinc/cp-kafka:7.9.0"


class NoBrokerError(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def any_broker():
    """A context manager that gives a broker's address."""
    if docker_answers():
        return container_broker()
    if shutil.which("java") and shutil.which("mvn"):
        return local_broker()
    raise NoBrokerError("needs Apache Kafka: install Docker, or Java 17 and Maven")


@contextmanager
def container_broker():
    from testcontainers.kafka import KafkaContainer

    container = KafkaContainer(IMAGE).with_kraft()
    container.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
    container.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
    container.with_env("KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS", "0")
    container.with_bind_ports(container.port, ("127.0.0.1", free_port()))
    with container:
        yield container.get_bootstrap_server()


@contextmanager
def local_broker():
    port = free_port()
    address = f"127.0.0.1:{port}"
    with tempfile.TemporaryFile("w+") as log:
        command = [ROOT / "deploy/local-kafka/run", str(port)]
        node = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
            deadline = time.monotonic() + 600  # the first run fetches the jars
            while not _answers(admin):
                if node.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"Kafka did not start:\n{log.read()}")
            del admin
            yield address
        finally:
            node.terminate()
            node.wait()


def _answers(admin):
    try:
        return bool(admin.list_topics(timeout=1).brokers)
    except KafkaException:
        return False
