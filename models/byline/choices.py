"""What users choose between. This imports nothing heavy, so that `--help` is quick."""

from enum import StrEnum
from typing import TypeVar

from byline.errors import BylineError

_Choice = TypeVar("_Choice", bound=StrEnum)


class Recipe(StrEnum):
    WINDOWS = "windows"
    PAPER = "paper"


class Kind(StrEnum):
    CLASSES = "classes"
    NUMBER = "number"


class Codec(StrEnum):
    COMPACT = "compact"
    RESERVOIR = "reservoir"
    EXACT = "exact"


class Emit(StrEnum):
    CHANGES = "changes"  # first evidence, a new label, or a probability across a threshold
    EVERY = "every"  # each post with evidence


def choice(among: type[_Choice], name: str) -> _Choice:
    if name not in list(among):
        raise BylineError(f"unknown {among.__name__.lower()} {name!r}; choose {' or '.join(among)}")
    return among(name)
