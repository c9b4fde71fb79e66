"""What a recipe must do."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from byline.arrays import Flags, Singles
from byline.state.layout import Prior
from byline.text.ngrams import Style
from byline.training.corpus import Corpus
from byline.training.task import Task

Advance = Callable[[float], None]  # told each share of some work, as it is done


class Learnt(NamedTuple):
    """One attribute's weights, ready for the running mean."""

    weights: Singles  # a row for each feature, and a column for each score
    held_out: Singles  # each post's sums, by weights that never saw its author
    prior: Prior
    strength: float
    informative: bool
    judged: Flags | None = None  # whose sums are held out, if not every labelled author's


class Learner(Protocol):
    style: Style
    least_uses: int  # of a feature that is kept
    least_authors: int

    def __init__(self, corpus: Corpus) -> None: ...

    def learn(self, task: Task, advance: Advance) -> Learnt: ...
