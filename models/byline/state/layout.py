"""What the bytes of a state mean. Models can share state only if their layouts are equal."""

import msgspec

from byline.choices import Codec


class Attribute(msgspec.Struct, frozen=True):
    """Something to label. Its score is the log-odds of the second class against the first."""

    name: str
    classes: tuple[str, str]


class Layout(msgspec.Struct, frozen=True):
    attributes: tuple[Attribute, ...]
    codec: Codec
    limits: tuple[float, ...]  # m′ for each score; the exact codec has none

    def __str__(self) -> str:
        names = ", ".join(f"{each.name} ({'/'.join(each.classes)})" for each in self.attributes)
        limits = f", m′ = {', '.join(f'{each:g}' for each in self.limits)}" if self.limits else ""
        return f"{names}, {self.codec} codec{limits}"


class Prior(msgspec.Struct, frozen=True):
    """Where each score starts (b), and how many n-grams that start is worth (kappa)."""

    means: tuple[float, ...]
    weights: tuple[float, ...]
