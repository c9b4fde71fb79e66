"""The commands that make, judge and show models."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from byline.choices import Codec, Recipe, Views, Weak
from byline.errors import BylineError
from byline.files import STDOUT, check_apart, replacing
from byline.posts.fields import Fields
from byline_agents.cli import options
from byline_agents.cli.options import option


def train(
    sources: options.Sources,
    labels: options.Labels,
    attribute: Annotated[list[str], option("attribute", "A column to learn. May repeat.")],
    out: Annotated[Path, option("out", "Where to write the model.")],
    kind: options.Kinds = None,
    recipe: options.TrainingRecipe = Recipe.WINDOWS,
    codec: options.TrainingCodec = Codec.COMPACT,
    group: options.Group = None,
    weak: options.WeakMethod = Weak.AUTO,
    views: options.CoViews = Views.RANDOM,
    share: options.Shares = None,
    min_probability: options.MinProbability = None,
    moving_mean: options.MovingMean = None,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
) -> None:
    """Fit a model to posts and some authors' labels, and print its held-out quality."""
    from byline import model_file
    from byline.posts.reader import Reader
    from byline.state.layout import PLAIN
    from byline.training import train as training
    from byline.training.plan import Plan
    from byline.truth import read_truth, with_groups
    from byline_agents.terminal import models, progress

    if out == STDOUT:
        raise BylineError("a model is not text; give --out a file's name")
    reader = Reader(sources, Fields(author_field, text_field, id_field, time_field))
    policy = PLAIN.amended(min_probability, moving_mean)
    truth, groups = with_groups(partial(read_truth, labels), attribute, group)
    check_apart([out], [labels, *reader.files])
    kinds, shares = options.kinds_in(kind), options.shares_in(share)
    plan = Plan(recipe, codec, policy, kinds, groups, weak, views, shares)
    with replacing(out) as file, progress.bars() as bars:
        posts, advance = progress.reading_whole(bars, reader), progress.shares(bars, "Fitting")
        file.write(saved := model_file.dumps(training.train(posts, truth, plan, advance)))
    models.show_training(model_file.loads(saved), truth, out)


def evaluate(
    sources: options.Sources,
    labels: options.Labels,
    model: Annotated[Path | None, option("model", "A file made by `byline train`.")] = None,
    attribute: Annotated[
        list[str] | None, option("attribute", "A column to judge; by default, the model's.")
    ] = None,
    folds: Annotated[
        int | None, option("folds", "Cross-validate a recipe, in this many folds.", min=2)
    ] = None,
    recipe: Annotated[Recipe | None, option("recipe", "The recipe, for --folds.")] = None,
    kind: options.Kinds = None,
    group: options.Group = None,
    weak: Annotated[Weak | None, option("weak", "The weak method, for --folds.")] = None,
    views: options.CoViews = Views.RANDOM,
    share: options.Shares = None,
    codec: Annotated[Codec | None, option("codec", "The codec to show first.")] = None,
    min_probability: options.MinProbability = None,
    moving_mean: options.MovingMean = None,
    json: Annotated[bool, option("json", "Print JSON, for scripts.")] = False,
    report: Annotated[Path | None, option("report", "Also write an HTML page.")] = None,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
) -> None:
    """Measure quality against the number of posts seen, on authors that were not trained on."""
    import msgspec

    from byline import model_file
    from byline.evaluation.evaluate import Question
    from byline.posts.reader import Reader
    from byline.truth import read_truth
    from byline_agents.terminal import progress
    from byline_agents.terminal.quality import show_evaluation

    if report == STDOUT:
        raise BylineError("the results go to stdout; give --report a file's name")
    reader = Reader(sources, Fields(author_field, text_field, id_field, time_field))
    check_apart([report], [labels, *reader.files, *filter(None, [model])])
    question = Question(
        model=model_file.load(model) if model else None,
        folds=folds,
        attributes=attribute or (),
        group=group,
        recipe=recipe,
        codec=codec,
        kinds=options.kinds_in(kind),
        weak=weak,
        views=views,
        shares=options.shares_in(share),
        min_probability=min_probability,
        moving_mean=moving_mean,
    )
    with replacing(report) if report else nullcontext() as page, progress.bars() as bars:
        posts, advance = progress.reading_whole(bars, reader), progress.shares(bars, "Judging")
        evaluation = question.answer(posts, partial(read_truth, labels), page, advance)
    if json:
        sys.stdout.buffer.write(msgspec.json.encode(evaluation) + b"\n")
    else:
        show_evaluation(evaluation)
    if report:
        progress.say(f"Report written to {report}")


def inspect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `byline train`.")],
    text: Annotated[str | None, option("text", "Explain how this post is scored.")] = None,
    top: Annotated[int, option("top", "N-grams to show for each class.", min=0, max=50)] = 15,
) -> None:
    """Show a model's attributes, quality and strongest n-grams, or explain one post."""
    from byline import model_file
    from byline_agents.terminal import models

    if text is None:
        models.show_model(model_file.load(model), top)
    elif options.is_utf8(text):
        models.show_explanation(model_file.load(model), text)
    else:
        raise BylineError("--text is not UTF-8")


def suggest(
    sources: options.Sources,
    labels: options.AnyLabels = None,
    attribute: Annotated[
        list[str] | None, option("attribute", "A column that is being labelled. May repeat.")
    ] = None,
    count: Annotated[int, option("count", "How many authors to list.")] = 10,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
) -> None:
    """List the unlabelled authors most worth labelling next, as CSV rows to fill in."""
    from byline.posts.reader import Reader
    from byline.results import writer_for
    from byline.training.few.suggest import suggest, truth_for
    from byline.truth import read_truth
    from byline_agents.terminal import progress

    reader = Reader(sources, Fields(author_field, text_field, id_field, time_field))
    truth = truth_for(partial(read_truth, labels) if labels else None, attribute or ())
    with progress.bars() as bars:
        authors = suggest(progress.reading_whole(bars, reader), truth, count)
    header: list[tuple[str, type]] = [(name, str) for name in ("author", *truth)]
    columns = [authors, *([""] * len(authors) for _ in truth)]
    writer_for(STDOUT)(sys.stdout.buffer, header, [columns])
