"""Training from end to end: posts and known labels in, a model out."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from byline.arrays import Floats, Ints
from byline.choices import Codec, Recipe
from byline.evaluation.curves import Trial
from byline.model import Card, Fit, Model
from byline.posts.batch import Posts
from byline.state.coder import Coder
from byline.state.fold import Scores
from byline.state.layout import Layout, Prior
from byline.strings import Strings
from byline.text.alphabet import current_alphabet
from byline.text.scorer import Scorer
from byline.training.calibration import calibrate
from byline.training.corpus import Corpus, Sample
from byline.training.limits import search_limit
from byline.training.task import FOLDS, Task, attribute_of
from byline.training.windows import STRENGTHS, Windows
from byline.truth import Truth

STEPS_PER_ATTRIBUTE = FOLDS + 2
_STRONGEST = 50


def train(
    batches: Iterable[Posts],
    truth: Truth,
    *,
    recipe: Recipe = Recipe.WINDOWS,
    codec: Codec = Codec.COMPACT,
    groups: Mapping[str, str] | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> Model:
    """Fit each attribute of `truth`. The same input always gives the same model.

    Authors who share a value in `groups` are held out together.
    """
    attributes = [attribute_of(name, labels) for name, labels in truth.items()]
    sample = Sample.gather(batches, {author for labels in truth.values() for author in labels})
    tasks = [Task.of(each, sample.names, truth[each.name], groups or {}) for each in attributes]
    corpus = Corpus.of(sample, current_alphabet())
    windows = Windows(corpus.counts, sample.authors)
    fits, weights = zip(
        *(_fit(task, corpus, windows, codec, on_step) for task in tasks), strict=True
    )
    return Model(
        Card(recipe, codec, len(sample.authors), list(fits)),
        Scorer(corpus.alphabet, corpus.vocabulary, np.column_stack(weights).astype(np.float32)),
        np.sort(Strings.of(sample.names).hashes()),
    )


def _fit(
    task: Task, corpus: Corpus, windows: Windows, codec: Codec, on_step: Callable[[], None]
) -> tuple[Fit, Floats]:
    # 1. Score each labelled post with weights that never saw its author.
    posts = np.flatnonzero(task.labelled[corpus.sample.authors])
    held_out = _held_out_sums(task, corpus, windows, on_step)[:, posts]
    counts = corpus.counts.sum(axis=1)[posts].astype(np.int64)
    authors = np.unique(corpus.sample.authors[posts], return_inverse=True)[1]
    truth = task.truth[task.labelled]

    # 2. Calibrate at each strength, keep the best, and fit again on everyone.
    calibrations = [calibrate(sums, counts, authors, truth) for sums in held_out]
    best = int(np.argmin([each.loss for each in calibrations]))
    calibration, strength = calibrations[best], STRENGTHS[best]
    weights = calibration.apply(windows.fit(task.truth, task.labelled, [strength])[:, 0], 1)
    on_step()

    # 3. Stream the held-out scores through the codecs, to choose m′ and measure quality.
    sums = calibration.apply(held_out[best], counts).astype(np.float32)
    trial = Trial(Scores(sums.reshape(-1, 1), counts, corpus.sample.seeds[posts]), authors, truth)
    prior = Prior((calibration.prior_mean,), (calibration.prior_weight,))
    limits = {
        each: search_limit(trial, task.attribute, each, prior)
        for each in (Codec.COMPACT, Codec.RESERVOIR)
    }
    layout = Layout((task.attribute,), codec, (limits[codec],) if codec in limits else ())
    ranked = np.argsort(weights) if calibration.informative else np.arange(0)
    fit = Fit(
        attribute=task.attribute,
        prior_mean=calibration.prior_mean,
        prior_weight=calibration.prior_weight,
        limits=limits,
        strength=strength,
        authors=(int((~truth).sum()), int(truth.sum())),
        informative=calibration.informative,
        curve=trial.curve(Coder(layout), prior),
        strongest=(
            _spelled(corpus, weights, ranked[weights[ranked] < 0]),
            _spelled(corpus, weights, ranked[weights[ranked] > 0][::-1]),
        ),
    )
    on_step()
    return fit, weights


def _held_out_sums(
    task: Task, corpus: Corpus, windows: Windows, on_step: Callable[[], None]
) -> Floats:
    """A row for each strength and a column for each post."""
    sums = np.zeros((len(STRENGTHS), len(corpus.sample.authors)))
    for fold in range(FOLDS):
        weights = windows.fit(task.truth, task.labelled & (task.folds != fold), STRENGTHS)
        posts = np.flatnonzero(task.folds[corpus.sample.authors] == fold)
        sums[:, posts] = (corpus.counts[posts] @ weights).T
        on_step()
    return sums


def _spelled(corpus: Corpus, weights: Floats, ranked: Ints) -> list[tuple[str, float]]:
    columns = ranked[:_STRONGEST]
    return list(zip(corpus.spell(columns), weights[columns].tolist(), strict=True))
