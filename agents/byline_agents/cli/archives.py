"""The commands that need no broker."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from byline.choices import Codec, Emit, Recipe
from byline.errors import BylineError
from byline.files import STDOUT, check_apart, replacing
from byline_agents.cli.options import EmitRule, ModelFile, OtherCodec, ReplayState, Sources, option

if TYPE_CHECKING:
    from byline.posts.batch import Posts


def train(
    sources: Sources,
    labels: Annotated[Path, option("labels", "A CSV: `author`, and a column per attribute.")],
    attribute: Annotated[list[str], option("attribute", "A column to learn. May repeat.")],
    out: Annotated[Path, option("out", "Where to write the model.")],
    recipe: Annotated[Recipe, option("recipe", "How weights are fitted.")] = Recipe.WINDOWS,
    codec: Annotated[Codec, option("codec", "How state is kept.")] = Codec.COMPACT,
    group: Annotated[
        str | None, option("group", "A column whose equal values are held out together.")
    ] = None,
) -> None:
    """Fit a model to the posts of known authors, and print its held-out quality."""
    from byline import model_file
    from byline.posts.reader import Reader
    from byline.results import header_for
    from byline.training import train as training
    from byline.truth import read_truth
    from byline_agents.terminal import progress, reports

    columns = [name.casefold() for name, _ in header_for(attribute)]
    if clash := next((name for name in columns if columns.count(name) > 1), None):
        raise BylineError(f"results would have two columns `{clash}`; check --attribute")
    if out == STDOUT:
        raise BylineError("a model is not text; give --out a file's name")
    reader, truth = Reader(sources), read_truth(labels, attribute)
    groups = read_truth(labels, [group])[group] if group else None
    check_apart([out], [labels, *reader.files])

    with replacing(out) as file, progress.bars() as bars:

        def batches() -> Iterator["Posts"]:
            yield from progress.reading(bars, reader)
            reader.check()

        step = progress.steps(bars, "Fitting", len(truth) * training.STEPS_PER_ATTRIBUTE)
        model = training.train(
            batches(), truth, recipe=recipe, codec=codec, groups=groups, on_step=step
        )
        file.write(saved := model_file.dumps(model))
    reports.show_training(model_file.loads(saved), truth, out)


def replay(
    sources: Sources,
    model: ModelFile,
    out: Annotated[
        Path, option("out", "A row per author: .csv, .jsonl or .parquet; - is CSV on stdout.")
    ] = STDOUT,
    updates: Annotated[Path | None, option("updates", "Also write updates, as JSON Lines.")] = None,
    codec: OtherCodec = None,
    emit: EmitRule = Emit.CHANGES,
    state_dir: ReplayState = None,
) -> None:
    """Label the authors of an archive, without Kafka."""
    from byline_agents.terminal.replay import run

    if out == updates == STDOUT:
        raise BylineError("with --updates on stdout, give --out a file")
    run(sources, model, out, updates, codec, emit, state_dir)


def inspect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `byline train`.")],
    text: Annotated[str | None, option("text", "Explain how this post is scored.")] = None,
    top: Annotated[int, option("top", "N-grams to show for each class.", min=0, max=50)] = 15,
) -> None:
    """Show a model's attributes, quality and strongest n-grams, or explain one post."""
    from byline import model_file
    from byline_agents.terminal import reports

    if text is None:
        reports.show_model(model_file.load(model), top)
    elif any("\udc80" <= char <= "\udcff" for char in text):
        raise BylineError("--text is not UTF-8")
    else:
        reports.show_explanation(model_file.load(model), text)
