"""What users choose between. This imports nothing heavy, so that `--help` is quick."""

from enum import StrEnum
from typing import TypeVar

from byline.errors import BylineError

_Choice = TypeVar("_Choice", bound=StrEnum)


class Recipe(StrEnum):
    WINDOWS = "windows"
    PAPER = "paper"


class Weak(StrEnum):
    """How to learn from unlabelled authors."""

    AUTO = "auto"
    NONE = "none"
    SPECTRAL = "spectral"
    EM = "em"
    FS_EM = "fs-em"
    SELF_TRAINING = "self-training"
    CO_TRAINING = "co-training"


class Views(StrEnum):
    """How co-training splits features in two."""

    RANDOM = "random"
    TYPE = "type"
    GREEDY = "greedy"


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
        what = "weak method" if among is Weak else among.__name__.lower()
        raise BylineError(f"unknown {what} {name!r}; choose {' or '.join(among)}")
    return among(name)
