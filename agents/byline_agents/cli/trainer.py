"""The command that runs the training service."""

import re
from typing import Annotated

from byline.choices import Codec, Recipe, Views, Weak
from byline.errors import BylineError
from byline.posts.fields import Fields
from byline_agents.cli import options
from byline_agents.cli.connection import connected, logged
from byline_agents.cli.options import APP, LOOPBACK, TOPIC, LogFormat, option

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def trainer(
    archives: options.AnySources = None,
    attribute: Annotated[
        list[str] | None,
        option("attribute", "What to learn, if the labels have several. May repeat."),
    ] = None,
    once: Annotated[bool, option("once", "Fit once, and exit.")] = False,
    every: Annotated[str, option("every", "Refit this often: 90s, 30m, 6h or 1d.")] = "6h",
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    topic: options.Topic = TOPIC,
    replication_factor: options.ReplicationFactor = None,
    kind: options.Kinds = None,
    recipe: options.TrainingRecipe = Recipe.WINDOWS,
    codec: Annotated[
        Codec | None, option("codec", "How state is kept, for the first model.")
    ] = None,
    group: options.Group = None,
    weak: options.WeakMethod = Weak.AUTO,
    views: options.CoViews = Views.RANDOM,
    share: options.Shares = None,
    min_probability: options.MinProbability = None,
    moving_mean: options.MovingMean = None,
    port: options.Port = None,
    host: options.Host = LOOPBACK,
    log_format: options.Logging = LogFormat.TEXT,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
    schema_registry: options.SchemaRegistry = None,
) -> None:
    """Fit models to the posts topic and the truth topic, and publish those that are no worse."""
    from byline.files import is_stream
    from byline.posts.sources import find_sources
    from byline.state.layout import PLAIN
    from byline.training.plan import Plan
    from byline_agents.kafka.registry import Registry
    from byline_agents.kafka.topics import check_posts_name
    from byline_agents.kafka.values import Values
    from byline_agents.signals import run_until_signal
    from byline_agents.trainer.refit import Refit
    from byline_agents.trainer.service import Trainer
    from byline_agents.web.door import Door

    with logged(log_format):
        if not port and host != LOOPBACK:
            raise BylineError("--host needs a --port")
        fields = Fields(author_field, text_field, id_field, time_field)
        if any(map(is_stream, find_sources(archives or (), fields).files)) and not once:
            raise BylineError("each fit reads the archives again, so a pipe needs --once")
        door, seconds = Door.of(host, port, None, None) if port else None, _seconds_in(every)
        plan = Plan(
            recipe=recipe,
            policy=PLAIN.amended(min_probability, moving_mean),
            kinds=options.kinds_in(kind),
            weak=weak,
            views=views,
            shares=options.shares_in(share),
        )
        with connected(broker, app, kafka_config, replication_factor) as cluster:
            check_posts_name(cluster, topic)
            values = Values(fields, Registry.at(schema_registry, cluster.properties))
            refit = Refit(
                cluster, topic, archives or (), plan, attribute or (), group, codec, values
            )
            run_until_signal(Trainer(refit, None if once else seconds, door).run)


def _seconds_in(period: str) -> float:
    found = re.fullmatch(r"(\d*\.?\d+)([smhd]?)", period)
    if not found or (seconds := float(found[1]) * _SECONDS[found[2] or "s"]) < 1:
        raise BylineError(f"--every {period}: give a second or more, as in 90s, 30m, 6h or 1d")
    return seconds
