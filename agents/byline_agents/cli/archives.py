"""The command that labels an archive."""

from pathlib import Path
from typing import Annotated

from byline.choices import Emit
from byline.errors import BylineError
from byline.files import STDOUT, check_apart
from byline.posts.fields import Fields
from byline_agents.cli import options
from byline_agents.cli.options import option


def replay(
    sources: options.Sources,
    model: options.ModelFile,
    out: Annotated[
        Path, option("out", "A row per author: .csv, .jsonl or .parquet; - is CSV on stdout.")
    ] = STDOUT,
    updates: Annotated[Path | None, option("updates", "Also write updates, as JSON Lines.")] = None,
    codec: options.OtherCodec = None,
    emit: options.EmitRule = Emit.CHANGES,
    min_probability: options.MinProbability = None,
    moving_mean: options.MovingMean = None,
    state_dir: options.ReplayState = None,
    summary: Annotated[
        bool, option("summary", "Give each label's share, and nothing about any one author.")
    ] = False,
    json: Annotated[
        bool, option("json", "Print the summary as JSON.", "BYLINE_SUMMARY_JSON")
    ] = False,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
) -> None:
    """Label the authors of an archive, without Kafka."""
    from byline import model_file
    from byline.posts.reader import Reader
    from byline.posts.sources import find_sources
    from byline_agents.terminal.replay import run
    from byline_agents.terminal.summary import summarise

    if summary and (updates or state_dir):
        raise BylineError(
            "--summary writes nothing about any one author, but "
            f"{'--updates' if updates else '--state-dir'} would; give only one of them"
        )
    if json and not summary:
        raise BylineError("--json is for --summary; for authors, give --out a name with .jsonl")
    if out == updates == STDOUT:
        raise BylineError("with --updates on stdout, give --out a file")
    fields = Fields(author_field, text_field, id_field, time_field)
    check_apart([out, updates], [model, *find_sources(sources, fields).files])
    loaded = model_file.load(model).amended(min_probability, moving_mean)
    if summary:
        summarise(Reader(sources, fields), loaded, codec, out, json)
    else:
        run(sources, fields, loaded, out, updates, codec, emit, state_dir)
