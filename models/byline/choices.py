"""What users choose between. This imports nothing heavy, so that `--help` is quick."""

from enum import StrEnum


class Recipe(StrEnum):
    WINDOWS = "windows"


class Codec(StrEnum):
    COMPACT = "compact"
    RESERVOIR = "reservoir"
    EXACT = "exact"


class Emit(StrEnum):
    CHANGES = "changes"  # first evidence, a new label, or a probability across a threshold
    EVERY = "every"  # each post with evidence
