"""Where an application lives: its brokers, the names of its topics, and clients for them."""

import logging
import re
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from byline.errors import BylineError, explained
from byline_agents.kafka.properties import Properties

PATIENCE = 60.0  # seconds to wait on a cluster that has answered before
LARGEST_RECORD = 8_000_000
_FIRST_CONTACT = 10.0
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:]+\])(:[0-5]?\d{1,4}|:6[0-5]\d{3})?", re.ASCII)
_CLIENT_STATE = re.compile(r"^\S+/bootstrap: | \(after \d+ms in state .*")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BylineError(
            f"{name!r} cannot name a topic; use up to 200 letters, digits, dots, `_` and `-`"
        )
    return name


def reason(error: KafkaException | BylineError | OSError) -> str:
    return str(error.args[0].str()) if isinstance(error, KafkaException) else explained(error)


@dataclass(frozen=True)
class Cluster:
    broker: str  # HOST:PORT, or several with commas between
    app: str
    properties: Properties = field(default_factory=Properties)
    replicas: int | None = None  # of the topics that are created
    has_admin: bool = True  # the embedded broker takes no administrative requests

    def __post_init__(self) -> None:
        check_name(self.app)
        # The two Kafka clients would each make something different of any other form.
        if not all(map(_ADDRESS.fullmatch, self.addresses)):
            raise BylineError(
                f"--broker or bootstrap.servers is {self.broker}: "
                "give HOST:PORT, or several with commas"
            )

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.broker.split(",")]

    @property
    def labels(self) -> str:
        return f"{self.app}.labels"

    @property
    def dead_letters(self) -> str:
        return f"{self.app}.dead-letters"

    @property
    def evidence(self) -> str:
        return f"{self.app}.evidence"

    @property
    def changelog(self) -> str:
        return f"{self.app}.changelog"

    @property
    def layout(self) -> str:
        return f"{self.app}.layout"

    @property
    def models(self) -> str:
        return f"{self.app}.models"

    @property
    def truth(self) -> str:
        return f"{self.app}.truth"

    @property
    def topics(self) -> tuple[str, ...]:
        """Those that byline fills. The truth is the user's."""
        states = self.evidence, self.changelog, self.layout
        return self.labels, self.dead_letters, *states, self.models

    @cached_property
    def admin(self) -> AdminClient:
        """A client that has reached a broker."""
        errors: deque[KafkaError] = deque(maxlen=20)
        # The messages below say all that its log would, once.
        admin = AdminClient(self._settings({"log_level": 2, "error_cb": errors.append}))
        deadline, wait = time.monotonic() + _FIRST_CONTACT, 0.5
        while True:
            try:
                admin.list_topics(timeout=wait)
                return admin
            except KafkaException as error:
                admin.poll(0)
                causes = {each.code(): each.str() for each in errors}
                if cause := causes.get(KafkaError._AUTHENTICATION):
                    problem = f"Kafka at {self.broker} refused the login"
                    remedy = "sasl.username, sasl.password and sasl.mechanism"
                elif cause := causes.get(KafkaError._SSL):
                    problem = f"no TLS connection to {self.broker}"
                    remedy = "security.protocol and the ssl.* settings"
                elif (wait := min(2 * wait, deadline - time.monotonic())) < 0.1:
                    problem = f"no Kafka broker answers at {self.broker}"
                    cause = causes.get(KafkaError._TRANSPORT, reason(error))
                    remedy = "--broker, and security.protocol"
                else:
                    continue
                cause = _CLIENT_STATE.sub("", cause)
                raise BylineError(
                    f"{problem} ({cause}); check {remedy} in --kafka-config"
                ) from error

    def metadata(self) -> ClusterMetadata:
        return self.admin.list_topics(timeout=PATIENCE)

    def producer(self, settings: Mapping[str, Any]) -> Producer:
        """A producer that keeps order, sends nothing twice, and partitions keys as Java does."""
        defaults = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "compression.type": "lz4",
            "message.max.bytes": LARGEST_RECORD,
            "message.timeout.ms": int(PATIENCE * 1000),
        }
        return Producer(self._settings({**defaults, **settings}))

    def consumer(self, group: str | None = None) -> Consumer:
        """A consumer of committed records that joins no group and commits no offset."""
        settings = {
            "group.id": group or f"{self.app}.reader",  # librdkafka insists on a name
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "fetch.wait.max.ms": 100,
            "fetch.queue.backoff.ms": 10,
        }
        return Consumer(self._settings(settings))

    def _settings(self, particular: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "client.id": self.app,
            **self.properties.for_librdkafka,
            "bootstrap.servers": self.broker,
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "socket.nagle.disable": True,
            "logger": logging.getLogger("librdkafka"),
            **particular,
        }
