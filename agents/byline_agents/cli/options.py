"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from byline.choices import Codec, Emit


def option(name: str, about: str, **settings: Any) -> Any:
    """An option that can also be given in a BYLINE_* variable."""
    variable = "BYLINE_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", help=about, envvar=variable, **settings)


Sources = Annotated[
    list[Path],
    typer.Argument(metavar="POSTS...", help="JSON Lines files, folders of them, or - for stdin."),
]
ModelFile = Annotated[Path, option("model", "A file made by `byline train`.")]
OtherCodec = Annotated[Codec | None, option("codec", "How state is kept; by default, as trained.")]
EmitRule = Annotated[Emit, option("emit", "Send an update on changes, or for every post.")]
Broker = Annotated[str, option("broker", "HOST:PORT, or several with commas between.")]
App = Annotated[str, option("app", "The consumer group, and the start of its topics' names.")]
Topic = Annotated[str, option("topic", "The posts topic.")]
Partitions = Annotated[int, option("partitions", "For topics that must be created.", min=1)]

BROKER, APP, TOPIC, PARTITIONS = "localhost:9092", "byline", "posts", 8
