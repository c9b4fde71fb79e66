"""Arguments and options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from byline.choices import Codec, Emit, Kind, Recipe, Views, Weak, choice
from byline.errors import BylineError

BROKER, APP, TOPIC, PARTITIONS = "localhost:9092", "byline", "posts", 8
STATE_DIR, LOOPBACK = Path("byline-state"), "127.0.0.1"
# What help calls an option's value, where its Python type would say too little.
_PLACEHOLDERS = {
    "advertise": "HOST[:PORT]",
    "attribute": "NAME",
    "broker": "HOST:PORT",
    "group": "COLUMN",
    "schema-registry": "URL",
    "state-dir": "DIR",
    "worker": "HOST:PORT",
}


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def option(name: str, about: str, variable: str = "", **settings: Any) -> Any:
    """An option that can also be given in a BYLINE_* variable."""
    variable = variable or "BYLINE_" + name.upper().replace("-", "_")
    settings.setdefault("metavar", _PLACEHOLDERS.get(name))
    return typer.Option(f"--{name}", help=about, envvar=variable, **settings)


def is_utf8(argument: str) -> bool:
    """Python passes on an argument's other bytes as lone surrogates."""
    return not any("\udc80" <= char <= "\udcff" for char in argument)


def kinds_in(given: list[str] | None) -> dict[str, Kind]:
    kinds = {}
    for name, _, kind in (each.rpartition("=") for each in given or ()):
        if not name:
            raise BylineError(f"--kind {kind}: give NAME=classes or NAME=number")
        kinds[name] = choice(Kind, kind)
    return kinds


def shares_in(given: list[str] | None) -> dict[str, dict[str, float]]:
    """By attribute and class.

    >>> shares_in(["party:D=0.5", "party:I=.01"])
    {'party': {'D': 0.5, 'I': 0.01}}
    """
    shares: dict[str, dict[str, float]] = {}
    for each in given or ():
        if not (found := re.fullmatch(r"(.+?):(.+)=(\d*\.?\d+)", each)):
            raise BylineError(f"--share {each}: give NAME:CLASS=SHARE, such as party:D=0.52")
        shares.setdefault(found[1], {})[found[2]] = float(found[3])
    return shares


SOURCES = "Files in any known format, folders or zips of them, or - for stdin."
Sources = Annotated[list[Path], typer.Argument(metavar="POSTS", help=SOURCES)]
AnySources = Annotated[list[Path] | None, typer.Argument(metavar="POSTS", help=SOURCES)]
AuthorField = Annotated[
    str | None, option("author-field", "Where other JSON or a table has the author: user.name.")
]
TextField = Annotated[str | None, option("text-field", "Where it has the text.")]
IdField = Annotated[str | None, option("id-field", "Where it has the post's id.")]
TimeField = Annotated[str | None, option("time-field", "Where it has the time.")]
SchemaRegistry = Annotated[
    str | None, option("schema-registry", "Its URL, if the posts topic holds Avro.")
]
ModelFile = Annotated[Path, option("model", "A file made by `byline train`.")]
OtherCodec = Annotated[Codec | None, option("codec", "How state is kept; by default, as trained.")]
EmitRule = Annotated[Emit, option("emit", "Send an update on changes, or for every post.")]
MinProbability = Annotated[
    float | None, option("min-probability", "Leave a label empty below this probability.")
]
MovingMean = Annotated[
    int | None,
    option("moving-mean", "Let an author's past count for at most this many n-grams; 0 is all."),
]
_LABELS = option("labels", "A CSV: `author`, and a column per attribute.")
Labels = Annotated[Path, _LABELS]
AnyLabels = Annotated[Path | None, _LABELS]
Group = Annotated[str | None, option("group", "A column whose equal values are held out together.")]
Kinds = Annotated[
    list[str] | None,
    option(
        "kind", "A column's kind, if not to be inferred. May repeat.", metavar="NAME=classes|number"
    ),
]
TrainingRecipe = Annotated[Recipe, option("recipe", "How weights are fitted.")]
TrainingCodec = Annotated[Codec, option("codec", "How state is kept.")]
WeakMethod = Annotated[Weak, option("weak", "How to learn from unlabelled authors.")]
CoViews = Annotated[Views, option("views", "How co-training splits the n-grams in two.")]
Shares = Annotated[
    list[str] | None,
    option("share", "A class's known share of authors. May repeat.", metavar="NAME:CLASS=SHARE"),
]
# A variable of its own: where a worker's is set, `forget` must still act on the application.
ReplayState = Annotated[
    Path | None,
    option("state-dir", "The folder that keeps a replay's states.", "BYLINE_REPLAY_STATE_DIR"),
]
WorkerState = Annotated[Path, option("state-dir", "Where a worker keeps its copy of the states.")]
Token = Annotated[str | None, option("token", "The secret that lookups and the live page need.")]
Broker = Annotated[
    str | None, option("broker", "HOST:PORT, or several with commas between.", show_default=BROKER)
]
KafkaConfig = Annotated[Path | None, option("kafka-config", "A properties file: TLS and SASL.")]
App = Annotated[str, option("app", "The consumer group, and the start of its topics' names.")]
Topic = Annotated[str, option("topic", "The posts topic.")]
Partitions = Annotated[int, option("partitions", "For topics that must be created.", min=1)]
ReplicationFactor = Annotated[
    int | None,
    option("replication-factor", "For those topics; by default 3, or all brokers.", min=1, max=99),
]
Port = Annotated[int | None, option("port", "Serve HTTP on this port.", min=1, max=65535)]
Host = Annotated[str, option("host", "The address to serve on.")]
Logging = Annotated[LogFormat, option("log-format", "For the log on stderr.")]
