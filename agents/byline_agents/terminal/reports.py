"""Models and updates, laid out for reading."""

from itertools import zip_longest
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from byline.explain import explain
from byline.model import Fit, Model
from byline.state.coder import Coder
from byline.strings import Strings
from byline.truth import Truth
from byline.updates import Update

stdout = Console(markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot drive the terminal."""
    return "".join(
        char if char.isprintable() or char == "\u200d" else ascii(char)[1:-1] for char in text
    )


def table(*columns: str, numbers: tuple[int, ...]) -> Table:
    """An empty table; the columns at `numbers` are aligned right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for place, name in enumerate(columns):
        justify = "right" if place in numbers else "left"
        result.add_column(printable(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
    return result


def show_training(model: Model, truth: Truth, path: Path) -> None:
    _show_summary(model)
    for fit in model.card.fits:
        _show_fit(fit)
        labelled = list(truth[fit.attribute.name])
        found = (
            f"{sum(fit.authors):,} of {len(labelled):,} labelled authors were found among the posts"
        )
        absent = np.flatnonzero(~np.isin(Strings.of(labelled).hashes(), model.trained_on))
        examples = ", ".join(labelled[row] for row in absent[:3])
        _say(f"{found}; missing, for example: {examples}" if examples else f"{found}.")
    stdout.print()
    _say(f"Saved to {path}")


def show_model(model: Model, top: int) -> None:
    _show_summary(model)
    for fit in model.card.fits:
        _show_fit(fit)
        limits = ", ".join(f"{limit:g} ({codec})" for codec, limit in fit.limits.items())
        prior = f"b = {fit.prior_mean:.3f}, kappa = {fit.prior_weight:.0f}"
        _say(f"m′ = {limits}; {prior}; C = {fit.strength:g}")
        if top and any(fit.strongest):
            first, second = fit.attribute.classes
            strongest = table(f"for {first}", "weight", f"for {second}", "weight", numbers=(1, 3))
            sides = [
                [(printable(ngram), f"{weight:+.1f}") for ngram, weight in side[:top]]
                for side in fit.strongest
            ]
            for left, right in zip_longest(*sides, fillvalue=("", "")):
                strongest.add_row(*left, *right)
            stdout.print()
            stdout.print(strongest)


def show_explanation(model: Model, text: str) -> None:
    explanation = explain(model, text)
    if not explanation.pulls:
        _say("The model knows none of this post's n-grams, so it gives no label.")
    for score, (name, label) in enumerate(explanation.labels.items()):
        _say(f"{name}: {label.label}, with probability {label.probability:.2%}", "bold")
        pulls = table("n-gram", "log-odds", "towards", numbers=(1,))
        classes = model.card.fits[score].attribute.classes
        rows = [(printable(ngram), each[score]) for ngram, each in explanation.pulls.items()]
        rows.sort(key=lambda row: -abs(row[1]))
        for ngram, pull in [*rows, ("(the prior)", explanation.prior[score])]:
            pulls.add_row(ngram, f"{pull:+.3f}", printable(classes[pull > 0]))
        stdout.print(pulls)
        stdout.print()
    if explanation.unknown:
        _say("Unknown: " + " | ".join(explanation.unknown), "dim")


def show_updates(updates: list[Update]) -> None:
    for update in updates:
        line = Text(f"{printable(update.author):<22}", "bold")
        for name, label in update.labels.items():
            line.append(printable(f" {name} = {label.label} {label.probability:7.2%} "), "not bold")
        line.append(
            printable(f" {update.evidence:>7,} n-grams  {update.time or ''}"), "dim not bold"
        )
        stdout.print(line, soft_wrap=True)


def _say(line: str, style: str | None = None) -> None:
    stdout.print(printable(line), style=style, soft_wrap=True)


def _show_summary(model: Model) -> None:
    card, size = model.card, Coder(model.layout()).size
    _say(f"Model {model.name}", "bold")
    ngrams = len(model.scorer.vocabulary)
    _say(f"{ngrams:,} n-grams from {card.posts:,} posts, by the {card.recipe} recipe")
    _say(f"{size} bytes of state an author, in the {card.codec} codec")


def _show_fit(fit: Fit) -> None:
    classes = zip(fit.attribute.classes, fit.authors, strict=True)
    stdout.print()
    _say(
        f"{fit.attribute.name}: " + " or ".join(f"{c} ({n:,} authors)" for c, n in classes), "bold"
    )
    quality = table(
        "posts seen", "authors", "held-out accuracy", "calibration error", numbers=(0, 1, 2, 3)
    )
    for point in fit.curve:
        posts, error = str(point.posts or "all"), f"{point.calibration_error:.3f}"
        quality.add_row(posts, f"{point.authors:,}", f"{point.accuracy:.1%}", error)
    stdout.print(quality)
    _say(f"Always guessing the commoner class gives {max(fit.authors) / sum(fit.authors):.1%}.")
    if not fit.informative:
        _say(
            "The posts predict this no better than that guess, so every author is given the "
            "commoner class, at its overall share. More labelled authors may help.",
            "bold yellow",
        )
