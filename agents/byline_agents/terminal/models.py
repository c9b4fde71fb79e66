"""Models, laid out for a terminal."""

import math
from itertools import zip_longest
from pathlib import Path

import numpy as np

from byline.arrays import Floats
from byline.cautions import cautions, silences
from byline.choices import Weak
from byline.evaluation.cells import COVERAGE, titles
from byline.explain import explain
from byline.model import Fit, Model, met_among
from byline.state.coder import Coder
from byline.state.layout import PLAIN, STEPS_PER_UNIT, Attribute
from byline.truth import Truth
from byline.updates import Estimate, by_attribute, verdicts
from byline_agents.terminal.quality import show_curve
from byline_agents.terminal.reports import printable, say, stdout, table

_NUMBER_SIDES = "lower", "higher"
_CLASS_MEASURES = {
    "accuracy": "held-out accuracy",
    "balanced_accuracy": "balanced",
    "calibration_error": "calibration error",
}


def show_training(model: Model, truth: Truth, path: Path) -> None:
    _show_summary(model)
    for fit in model.card.fits:
        _show_fit(fit, model)
        labelled = list(truth[fit.attribute.name])
        met = met_among(labelled, model.trained_on)
        found = f"{len(met):,} of {len(labelled):,} labelled authors were found among the posts"
        examples = ", ".join([author for author in labelled if author not in met][:3])
        say(f"{found}; missing, for example: {examples}" if examples else f"{found}.")
        _show_outliers(fit, truth[fit.attribute.name])
    stdout.print()
    say(f"Saved to {path}")


def show_model(model: Model, top: int) -> None:
    _show_summary(model)
    for fit in model.card.fits:
        _show_fit(fit, model)
        limits = ", ".join(f"{limit:g} ({codec})" for codec, limit in fit.limits.items())
        start = f"b = {fit.prior_means[0]:.3f}, " if len(fit.prior_means) == 1 else ""
        say(f"m′ = {limits}; {start}kappa = {fit.prior_weight:.0f}; strength = {fit.strength:g}")
        if top and any(fit.strongest):
            stdout.print()
            _show_strongest(fit, top)


def show_explanation(model: Model, text: str) -> None:
    explanation = explain(model, text)
    if not explanation.pulls:
        say("The model knows none of this post's n-grams, so it gives no label.")
    else:
        names = [
            f"{n} (by its pieces)" if n in explanation.unknown else n for n in explanation.pulls
        ]
        parts = np.array([*explanation.pulls.values(), explanation.prior])
        for attribute, own in by_attribute(model.attributes, parts):
            label = explanation.labels[attribute.name]
            if isinstance(label, Estimate):
                say(f"{attribute.name}: {label.value:.12g}", "bold")
            else:
                said = label.label or "no label, as the likeliest class is too unsure"
                say(f"{attribute.name}: {said}, with probability {label.probability:.2%}", "bold")
            _show_pulls(attribute, names, own)
    if explanation.unknown:
        say("Unknown: " + " | ".join(explanation.unknown), "dim")


def _show_pulls(attribute: Attribute, ngrams: list[str], parts: Floats) -> None:
    """The last row of `parts` is the prior's. Many classes are shown as the best two."""
    sides, pulls, title = attribute.classes, parts[:, 0], "log-odds"
    if not attribute.classes:
        sides, pulls, title = _NUMBER_SIDES, attribute.unit * pulls, f"from {attribute.centre:.12g}"
    elif attribute.scores > 1:
        first, second = np.argsort(-parts.sum(axis=0), kind="stable")[:2]
        sides, pulls = (sides[second], sides[first]), parts[:, first] - parts[:, second]
    places = max(3 - math.floor(math.log10(attribute.unit)), 0)
    rows = table("n-gram", title, "towards", numbers=(1,))
    ranked = sorted(zip(ngrams, pulls.tolist(), strict=False), key=lambda row: -abs(row[1]))
    for ngram, pull in [*ranked, ("(the prior)", float(pulls[-1]))]:
        rows.add_row(printable(ngram), f"{pull:+.{places}f}", printable(sides[pull > 0]))
    stdout.print(rows)
    stdout.print()


def _show_summary(model: Model) -> None:
    card, size, policy = model.card, Coder(model.layout()).size, model.card.policy
    say(f"Model {model.name}", "bold")
    features = (
        f"{len(model.scorer.vocabulary):,} n-grams{' and pieces' * model.scorer.style.pieces}"
    )
    say(f"{features} from {card.posts:,} posts, by the {card.recipe} recipe")
    say(f"{size} bytes of state an author, in the {card.codec} codec")
    if policy.min_probability:
        say(f"Labels are empty below a probability of {policy.min_probability:g}")
    for silence in silences(model):
        say(silence, "bold yellow")
    if policy.moving_mean:
        say(f"An author's past counts for at most {policy.moving_mean:,} n-grams")


def _show_fit(fit: Fit, model: Model) -> None:
    attribute, total = fit.attribute, sum(fit.authors)
    stdout.print()
    if attribute.classes:
        sizes = list(zip(attribute.classes, fit.authors, strict=True))
        listed = " or ".join(f"{name} ({size:,} authors)" for name, size in sizes)
        if len(sizes) > 2:
            listed = f"{len(sizes)} classes, of {total:,} authors: " + ", ".join(
                f"{c} ({n:,})" for c, n in sizes
            )
        say(f"{attribute.name}: {listed}", "bold")
        more = (
            {n: t for n, t in titles(fit.curve).items() if n in COVERAGE}
            if model.card.policy.min_probability
            else {}
        )
        if fit.weak is not Weak.NONE:
            say(
                f"Also learnt from {fit.unlabelled:,} unlabelled authors, by the {fit.weak} method."
            )
        if fit.curve:
            show_curve(fit.curve, _CLASS_MEASURES | more, bands=False)
            say(f"Always guessing the commonest class gives {max(fit.authors) / total:.1%}.")
        else:
            say("No labelled author could be held out, so its accuracy is unknown.")
        if fit.ceiling:
            say(f"With so few labels, no probability is above {fit.ceiling:.2f}.")
    else:
        step = f"an update is due at each multiple of {attribute.unit / STEPS_PER_UNIT:g}"
        say(f"{attribute.name}: a number ({total:,} authors); {step}", "bold")
        show_curve(
            fit.curve, {"mean_error": "held-out mean error", "baseline": "baseline"}, bands=False
        )
        score = (fit.baseline - attribute.centre) / attribute.unit
        ((mean,),) = verdicts(attribute, np.array([[score]]), PLAIN)
        say(f"The baseline always guesses the mean, {mean:.12g}.")
    for caution in cautions(fit, model):
        say(caution, "bold yellow")


def _show_outliers(fit: Fit, labels: dict[str, str]) -> None:
    if fit.fences:
        low, high = fit.fences
        far = [
            f"{who} ({value})" for who, value in labels.items() if not low <= float(value) <= high
        ]
        if far:
            say(
                f"{len(far):,} far from the rest, such as {', '.join(far[:3])}: "
                f"learnt as if within {low:.12g} to {high:.12g}. "
                "Correct any slip; for a skewed number, give its logarithm.",
                "bold yellow",
            )


def _show_strongest(fit: Fit, top: int) -> None:
    sides = fit.attribute.classes or _NUMBER_SIDES
    if len(sides) > 2:
        rows = table("class", "strongest n-grams", numbers=())
        for side, strongest in zip(sides, fit.strongest, strict=True):
            rows.add_row(
                printable(side), printable(" | ".join(ngram for ngram, _ in strongest[:top]))
            )
    else:
        rows = table(f"for {sides[0]}", "weight", f"for {sides[1]}", "weight", numbers=(1, 3))
        columns = [[(printable(n), f"{w:+.1f}") for n, w in each[:top]] for each in fit.strongest]
        for left, right in zip_longest(*columns, fillvalue=("", "")):
            rows.add_row(*left, *right)
    stdout.print(rows)
