"""The command that runs the stream job."""

import logging
from enum import StrEnum
from typing import Annotated

import typer

from byline.choices import Emit
from byline.errors import BylineError, explained
from byline_agents.cli import options
from byline_agents.cli.connection import connected
from byline_agents.cli.options import APP, PARTITIONS, TOPIC, option

_LOOPBACK = "127.0.0.1"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def worker(
    model: options.ModelFile,
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    topic: options.Topic = TOPIC,
    start: Annotated[
        str, option("start", "Where a new application begins: earliest, latest, or a time.")
    ] = "earliest",
    state_dir: options.WorkerState = options.STATE_DIR,
    partitions: options.Partitions = PARTITIONS,
    replication_factor: options.ReplicationFactor = None,
    standbys: Annotated[
        int, option("standbys", "Other workers that keep a copy of each partition.", min=0)
    ] = 1,
    codec: options.OtherCodec = None,
    emit: options.EmitRule = Emit.CHANGES,
    min_probability: options.MinProbability = None,
    moving_mean: options.MovingMean = None,
    port: Annotated[
        int | None, option("port", "Serve probes, metrics and lookups.", min=1, max=65535)
    ] = None,
    host: Annotated[str, option("host", "The address to serve on.")] = _LOOPBACK,
    advertise: Annotated[
        str | None, option("advertise", "The HOST:PORT by which other workers reach this one.")
    ] = None,
    token: options.Token = None,
    log_format: Annotated[
        LogFormat, option("log-format", "For the log on stderr.")
    ] = LogFormat.TEXT,
) -> None:
    """Run the stream job: posts in, label updates out."""
    from byline import model_file
    from byline_agents.kafka.topics import ensure_topics
    from byline_agents.terminal.logs import log_to_stderr
    from byline_agents.web.door import Door
    from byline_agents.worker.service import Worker, run_until_signal
    from byline_agents.worker.start import parse_start

    log_to_stderr(as_json=log_format is LogFormat.JSON)
    try:
        if not port and (advertise or host != _LOOPBACK):
            raise BylineError("--host and --advertise need a --port")
        door = Door.of(host, port, advertise, token) if port else None
        since = parse_start(start)
        with connected(broker, app, kafka_config, replication_factor) as cluster:
            loaded = model_file.load(model).amended(min_probability, moving_mean)
            topics = ensure_topics(cluster, topic, partitions)
            job = Worker(cluster, topics, loaded, state_dir, codec, emit, since, standbys, door)
            run_until_signal(job.run)
    except (BylineError, OSError) as error:
        if log_format is LogFormat.TEXT:
            raise
        logging.getLogger("byline").error("%s", explained(error))
        raise typer.Exit(1) from error
