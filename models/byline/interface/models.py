"""Making, loading and judging models. Each keyword is the command's option of the same name."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from byline import model_file
from byline.choices import Codec, Kind, Recipe, Views, Weak, choice
from byline.errors import BylineError
from byline.files import replacing
from byline.interface.labels import AnyLabels, truth_in
from byline.interface.posts import AnyPosts, File, Intake
from byline.model import Model
from byline.state.layout import PLAIN
from byline.truth import with_groups

if TYPE_CHECKING:
    from byline.evaluation.summary import Evaluation


def load(path: File) -> Model:
    """Read a model's file. That runs no code."""
    return model_file.load(Path(path))


def train(
    posts: AnyPosts,
    labels: AnyLabels,
    attributes: str | Sequence[str],
    *,
    recipe: str = Recipe.WINDOWS,
    codec: str = Codec.COMPACT,
    kinds: Mapping[str, str] | None = None,
    group: str | None = None,
    weak: str = Weak.AUTO,
    views: str = Views.RANDOM,
    shares: Mapping[str, Mapping[str, float]] | None = None,
    min_probability: float = 0.0,
    moving_mean: int = 0,
) -> Model:
    """Fit a model to posts and some authors' labels: the very one that `byline train` would."""
    from byline.training import train as training
    from byline.training.plan import Plan

    truth, groups = with_groups(partial(truth_in, labels), _listed(attributes), group)
    plan = Plan(
        recipe=choice(Recipe, recipe),
        codec=choice(Codec, codec),
        policy=PLAIN.amended(min_probability, moving_mean),
        kinds=_kinds(kinds),
        groups=groups,
        weak=choice(Weak, weak),
        views=choice(Views, views),
        shares=_shares(shares),
    )
    return model_file.named(training.train(Intake().batches(posts), truth, plan))


def evaluate(
    posts: AnyPosts,
    labels: AnyLabels,
    model: Model | File | None = None,
    *,
    attributes: str | Sequence[str] = (),
    folds: int | None = None,
    recipe: str | None = None,
    codec: str | None = None,
    kinds: Mapping[str, str] | None = None,
    group: str | None = None,
    weak: str | None = None,
    views: str = Views.RANDOM,
    shares: Mapping[str, Mapping[str, float]] | None = None,
    min_probability: float | None = None,
    moving_mean: int | None = None,
    report: File | None = None,
) -> "Evaluation":
    """Judge a model on authors that it has not met; or with `folds`, cross-validate a recipe."""
    from byline.evaluation.evaluate import Question

    question = Question(
        model=model if isinstance(model, Model | None) else load(model),
        folds=folds,
        attributes=_listed(attributes),
        group=group,
        recipe=choice(Recipe, recipe) if recipe else None,
        codec=choice(Codec, codec) if codec else None,
        kinds=_kinds(kinds),
        weak=choice(Weak, weak) if weak else None,
        views=choice(Views, views),
        shares=_shares(shares),
        min_probability=min_probability,
        moving_mean=moving_mean,
    )
    with replacing(Path(report)) if report else nullcontext() as page:
        return question.answer(Intake().batches(posts), partial(truth_in, labels), page)


def suggest(
    posts: AnyPosts,
    labels: AnyLabels | None = None,
    attributes: str | Sequence[str] = (),
    *,
    count: int = 10,
) -> list[str]:
    """The unlabelled authors who are most worth labelling next, the best first."""
    from byline.training.few import suggest as suggesting

    read = partial(truth_in, labels) if labels is not None else None
    truth = suggesting.truth_for(read, _listed(attributes))
    return suggesting.suggest(Intake().batches(posts), truth, count)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _kinds(kinds: Mapping[str, str] | None) -> dict[str, Kind]:
    return {name: choice(Kind, kind) for name, kind in (kinds or {}).items()}


def _shares(shares: Mapping[str, Mapping[str, float]] | None) -> dict[str, dict[str, float]]:
    if not all(isinstance(each, Mapping) for each in (shares or {}).values()):
        raise BylineError('shares: give them by attribute, as in {"party": {"D": 0.5}}')
    return {
        name: {str(label): float(share) for label, share in each.items()}
        for name, each in (shares or {}).items()
    }
