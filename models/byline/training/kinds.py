"""Whether a column of labels holds classes or a number."""

import math
import re
from collections import Counter
from collections.abc import Mapping

from byline.choices import Kind
from byline.errors import BylineError

FEW = 10  # so many different numbers, each shared by several authors, are taken for codes
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII).fullmatch
_FIGURES = re.compile(r"\W{0,2}\d[\d\s.,'’．]*\W?").fullmatch  # with a comma or a currency, perhaps
_MOSTLY = 0.8
_LARGEST = 1e30


def kind_of(name: str, labels: Mapping[str, str], given: Kind | None = None) -> Kind:
    """The kind that is given, or else the one that the values suggest. It must suit them.

    >>> [kind_of("x", dict(zip("abcdef", each))).value for each in ("121233", "123456", "aabbcc")]
    ['classes', 'number', 'classes']
    """
    values = Counter(labels.values())
    if len(values) < 2:
        found = f"all {len(labels):,} say {next(iter(values))}" if values else "there are none"
        raise BylineError(f"{name}: the labels must differ, but {found}; label more authors")
    figures = [value for value in values if _NUMBER(value) or _FIGURES(value)]
    mostly = sum(values[value] for value in figures) >= _MOSTLY * len(labels)
    varied = len(figures) > FEW or len(figures) > max(len(labels) / 2, 2)
    kind = given or (Kind.NUMBER if mostly and varied else Kind.CLASSES)
    if kind is Kind.NUMBER:
        numbers_of(name, labels, f", or make {name} classes with --kind {name}=classes")
    return kind


def numbers_of(name: str, labels: Mapping[str, str], remedy: str = "") -> dict[str, float]:
    for author, value in labels.items():
        if not (_NUMBER(value) and math.fabs(float(value)) < _LARGEST):
            raise BylineError(
                f"{name}: {author} has {value!r}, which is not a number such as 1961 or -0.25; "
                f"correct it or leave it empty{remedy}"
            )
    return {author: float(value) for author, value in labels.items()}
