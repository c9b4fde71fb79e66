"""The command that runs the stream job."""

from pathlib import Path
from typing import Annotated

from byline.choices import Emit
from byline.errors import BylineError
from byline.posts.fields import Fields
from byline_agents.cli import options
from byline_agents.cli.connection import connected, logged
from byline_agents.cli.options import APP, LOOPBACK, PARTITIONS, TOPIC, LogFormat, option


def worker(
    model: Annotated[
        Path | None, option("model", "A model's file; by default, follow the models topic.")
    ] = None,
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
    port: options.Port = None,
    host: options.Host = LOOPBACK,
    advertise: Annotated[
        str | None, option("advertise", "The HOST:PORT by which other workers reach this one.")
    ] = None,
    token: options.Token = None,
    log_format: options.Logging = LogFormat.TEXT,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
    schema_registry: options.SchemaRegistry = None,
) -> None:
    """Run the stream job: posts in, label updates out."""
    from byline import model_file
    from byline.state.layout import PLAIN
    from byline_agents.kafka.registry import Registry
    from byline_agents.kafka.topics import ensure_models_topic, ensure_topics
    from byline_agents.kafka.values import Values
    from byline_agents.signals import run_until_signal
    from byline_agents.web.door import Door
    from byline_agents.worker.service import Worker
    from byline_agents.worker.start import parse_start
    from byline_agents.worker.supply import Follower, Supply

    with logged(log_format):
        if not port and (advertise or host != LOOPBACK):
            raise BylineError("--host and --advertise need a --port")
        door = Door.of(host, port, advertise, token) if port else None
        since, policy = parse_start(start), (min_probability, moving_mean)
        PLAIN.amended(*policy)  # refused now, and not when a model comes
        with connected(broker, app, kafka_config, replication_factor) as cluster:
            fields = Fields(author_field, text_field, id_field, time_field)
            values = Values(fields, Registry.at(schema_registry, cluster.properties))
            models = (
                Supply(model_file.load(model).amended(*policy), codec)
                if model
                else Follower(cluster, codec, lambda found: found.amended(*policy))
            )
            topics = ensure_topics(cluster, topic, partitions)
            if not model:
                ensure_models_topic(cluster)
            job = Worker(cluster, topics, models, state_dir, emit, since, standbys, door, values)
            run_until_signal(job.run)
