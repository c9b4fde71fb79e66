"""What whoever uses a model of few labels should be told."""

from collections.abc import Iterator

from byline.choices import Weak
from byline.model import Fit, Model

_SAFE, _NAMED = 10, 10  # labels; and classes


def cautions(fit: Fit, model: Model) -> Iterator[str]:
    """About how one attribute's training came out."""
    sizes = dict(zip(fit.attribute.classes, fit.authors, strict=False))
    if fit.left_out:
        yield (
            f"Left out: {_listed(fit.left_out)}. A class needs two authors or groups, "
            "and cannot join an application whose first model lacked it."
        )
    if absent := [name for name, size in sizes.items() if not size]:
        yield f"No labelled author is {_listed(absent)}, so that cannot be learnt."
    if len(sizes) > 2 and (single := [name for name, size in sizes.items() if size == 1]):
        yield f"Only one author is {_listed(single)}. Check the spelling."
    if fit.weak is not Weak.NONE and sum(fit.authors) < _SAFE:
        yield (
            f"With under {_SAFE} labels, one untypical author can swap the classes. "
            "Label those that `byline suggest` names."
        )
    if not fit.informative:
        result = ", so every author is given it" if fit.attribute.name in model.flat else ""
        yield f"The posts predict this no better than a guess{result}. More labels may help."


def silences(model: Model) -> Iterator[str]:
    """About attributes whose labels its policy would always leave empty."""
    for fit in model.card.fits:
        if fit.ceiling and fit.ceiling < (least := model.card.policy.min_probability):
            yield (
                f"{fit.attribute.name} will stay empty: so few labels allow a probability of "
                f"{fit.ceiling:.2f}, and the minimum is {least:g}. Lower it, or label more authors."
            )


def summary_cautions(model: Model) -> Iterator[str]:
    """About attributes whose shares are missing, or say little."""
    for fit in model.card.fits:
        name = fit.attribute.name
        if not fit.attribute.classes:
            yield f"{name} is a number, so it has no shares."
        elif not fit.informative:
            yield f"The posts predict {name} no better than a guess, so its shares may be any."
        elif fit.ceiling:
            yield f"{name} has only {sum(fit.authors)} labels; more would narrow its intervals."
        if fit.left_out:
            yield f"{name} lacks {_listed(fit.left_out)}, whose authors count for other classes."


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(map(repr, names[:_NAMED])) + rest
