"""The programs that are compared. All take `train` and `replay`, with the same options."""

import sys
from typing import NamedTuple

from benchmarks.files.fasttext_peer import FastText
from benchmarks.files.sklearn_peer import Hashing
from tests.support.application import BYLINE


class Engine(NamedTuple):
    title: str
    peer: type | None = None

    def train(self, posts, labels, attribute, model):
        known = "--labels", labels, "--attribute", attribute
        return [*self._program, "train", posts, *known, "--out", model]

    def replay(self, posts, model, out, form="plain"):
        told = ("--form", form) if self.peer else ()  # byline works it out
        return [*self._program, "replay", posts, "--model", model, "--out", out, *told]

    @property
    def _program(self):
        return [sys.executable, "-m", self.peer.__module__] if self.peer else BYLINE


OURS = Engine("byline")
FASTTEXT, SKLEARN = PEERS = Engine("fastText", FastText), Engine("scikit-learn", Hashing)
