"""Whether a card that came from a file is one that training could have made."""

from collections.abc import Iterable

from byline.choices import Codec
from byline.errors import BylineError
from byline.model import Card, Fit
from byline.results import check_names

LARGEST = 1e15  # weight or mean; the longest post's sum of them still fits a 32-bit float
_LARGEST_NUMBER = 1e50
MOST_SCORES = 255


def check_card(card: Card) -> None:
    """Raise a ValueError if it is not."""
    try:
        check_names([fit.attribute.name for fit in card.fits])
        card.policy.check()
    except BylineError as error:
        raise ValueError("its attributes' names or its policy are impossible") from error
    scores = sum(fit.attribute.scores for fit in card.fits)
    if scores > MOST_SCORES or not all(_scores(fit) and _describes(fit) for fit in card.fits):
        raise ValueError("its settings are impossible")


def _scores(fit: Fit) -> bool:
    """Whether it can score posts."""
    attribute, classes = fit.attribute, len(fit.attribute.classes)
    limits = (fit.limits.get(codec, 0) for codec in Codec if codec is not Codec.EXACT)
    return (
        len(set(attribute.classes)) == classes != 1
        and len(fit.prior_means) == attribute.scores
        and _within(fit.prior_means, -LARGEST, LARGEST)
        and 0 <= fit.prior_weight <= LARGEST
        and _within(limits, 1e-3, 1e6)
        and 1 / _LARGEST_NUMBER <= attribute.unit <= _LARGEST_NUMBER
        and abs(attribute.centre) <= _LARGEST_NUMBER
        and (fit.ceiling is None or (classes > 1 and 0.5 < fit.ceiling < 1))
    )


def _describes(fit: Fit) -> bool:
    """Whether what it says of its training can be shown, and summed up by."""
    classes = len(fit.attribute.classes)
    return (
        len(fit.authors) == max(classes, 1)
        and _within(fit.authors, 0, 2**32)
        and any(fit.authors)
        and len(fit.strongest) == max(classes, 2)
        and (not classes or fit.baseline in range(classes))
        and len(fit.shares) in (0, classes)
        and _within([*fit.shares, fit.best_accuracy], 0, 1 + 1e-6)
    )


def _within(numbers: Iterable[float], least: float, most: float) -> bool:
    """NaN is within nothing."""
    return all(least <= number <= most for number in numbers)
