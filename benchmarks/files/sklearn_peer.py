"""scikit-learn, as a program that trains and labels."""

import os

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from benchmarks.files import job


def _words(text):
    """Given as the analyzer, it spares scikit-learn's regular expression and n-gram loop."""
    words = job.tidied(text).split()
    return words + list(map(b" ".join, zip(words, words[1:], strict=False)))  # noqa: RUF007


_vectors = HashingVectorizer(analyzer=_words, alternate_sign=False, dtype=np.float32).transform


class Hashing:
    """Logistic regression on hashed unigrams and bigrams."""

    ladder = tuple({"C": strength} for strength in (1, 3, 10))
    tuned = ladder[2]

    @staticmethod
    def train(examples, path, **setting):
        from joblib import Parallel, delayed
        from scipy.sparse import vstack
        from sklearn.linear_model import LogisticRegression

        (labels, texts), cores = zip(*examples, strict=True), os.cpu_count()
        each = -(-len(texts) // cores)
        parts = (delayed(_vectors)(texts[at : at + each]) for at in range(0, len(texts), each))
        vectors = vstack(Parallel(cores, backend="multiprocessing")(parts))
        learner = LogisticRegression(solver="liblinear", dual=True, tol=0.1, random_state=0)
        learner.set_params(**setting).fit(vectors, labels)
        with path.open("wb") as file:
            weights = learner.coef_[0].astype(np.float32)
            np.savez(file, weights=weights, bias=learner.intercept_, classes=learner.classes_)

    def __init__(self, path):
        with np.load(path) as saved:
            self._weights, self._bias = saved["weights"], saved["bias"]
            self.classes = saved["classes"].tolist()

    def log_odds(self, texts):
        return (_vectors(texts) @ self._weights + self._bias).tolist()


if __name__ == "__main__":
    job.main(Hashing)
