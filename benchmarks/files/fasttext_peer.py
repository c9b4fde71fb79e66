"""fastText, as a program that trains and labels."""

import os
import random
import tempfile

import fasttext
import numpy as np

from benchmarks.files import job

_PREFIX = "__label__"


class FastText:
    """A supervised model with bigrams."""

    ladder = tuple({"epoch": n, "lr": rate} for rate in (0.1, 0.5) for n in (1, 2, 5))
    tuned = ladder[4]

    @staticmethod
    def train(examples, path, **setting):
        random.Random(0).shuffle(examples)  # fastText does not
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(
                b"__label__%b %b\n" % (label.encode(), job.tidied(text)) for label, text in examples
            )
            file.flush()
            # Two classes need less than the default 100 dimensions, and less is quicker.
            shape = {"wordNgrams": 2, "dim": 8, "bucket": 1_000_000, "minCount": 3}
            model = fasttext.train_supervised(
                file.name, thread=os.cpu_count(), verbose=0, **shape, **setting
            )
        model.save_model(str(path))

    def __init__(self, path):
        self._model = fasttext.load_model(str(path))
        self._labels = sorted(self._model.labels)
        self.classes = [label.removeprefix(_PREFIX) for label in self._labels]

    def log_odds(self, texts):
        # The call behind `predict`, which would check and copy each text again.
        lines = [job.tidied(text) + b"\n" for text in texts]
        best, sureness = self._model.f.multilinePredict(lines, 1, 0.0, "strict")
        sureness, second = np.concatenate(sureness).clip(max=0.9999), self._labels[1:]
        log_odds = np.log(sureness / (1 - sureness))
        return np.where([each == second for each in best], log_odds, -log_odds).tolist()


if __name__ == "__main__":
    job.main(FastText)
