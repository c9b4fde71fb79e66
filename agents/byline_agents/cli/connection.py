"""From a command's options to its cluster and its log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from byline.errors import BylineError, explained
from byline_agents.cli.options import BROKER, LogFormat

if TYPE_CHECKING:
    from byline_agents.kafka.cluster import Cluster


@contextmanager
def connected(
    broker: str | None, app: str, kafka_config: Path | None, replicas: int | None = None
) -> Iterator["Cluster"]:
    from confluent_kafka import KafkaException

    from byline_agents.kafka.cluster import Cluster, reason
    from byline_agents.kafka.properties import Properties
    from byline_agents.terminal.logs import log_to_stderr

    log_to_stderr()
    properties = Properties.read(kafka_config) if kafka_config else Properties()
    if broker is None:
        broker = properties.values.get("bootstrap.servers", BROKER)
    try:
        yield Cluster(broker, app, properties, replicas)
    except KafkaException as error:
        raise BylineError(f"Kafka at {broker}: {reason(error)}") from error


@contextmanager
def logged(form: LogFormat) -> Iterator[None]:
    """A service's log, whose last line gives the cause of a failure in the same form."""
    from byline_agents.terminal.logs import log_to_stderr

    log_to_stderr(as_json=form is LogFormat.JSON)
    try:
        yield
    except (BylineError, OSError) as error:
        if form is LogFormat.TEXT:
            raise
        logging.getLogger("byline").error("%s", explained(error))
        raise typer.Exit(1) from error
