"""The command that labels an archive."""

from pathlib import Path
from typing import Annotated

from byline.choices import Emit
from byline.errors import BylineError
from byline.files import STDOUT, check_apart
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
) -> None:
    """Label the authors of an archive, without Kafka."""
    from byline import model_file
    from byline.posts.lines import find_files
    from byline_agents.terminal.replay import run

    if out == updates == STDOUT:
        raise BylineError("with --updates on stdout, give --out a file")
    check_apart([out, updates], [model, *(files := find_files(sources))])
    loaded = model_file.load(model).amended(min_probability, moving_mean)
    run(files, loaded, out, updates, codec, emit, state_dir)
