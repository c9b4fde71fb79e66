"""Models that differ from a trained one in a chosen way."""

from dataclasses import replace

import msgspec
import numpy as np

from byline import model_file
from byline.text.vocabulary import Vocabulary


def variant(model, factor=1.0, padding=0, policy=None, **changes):
    """Another model, with scaled weights, n-grams that no post has, or a changed fit."""
    random, scorer = np.random.default_rng(0), model.scorer
    ngrams = np.append(scorer.vocabulary.ngrams, random.integers(1, 2**64, padding, np.uint64))
    weights = np.vstack([scorer.weights * factor, random.normal(size=(padding, 1))])
    scorer = replace(scorer, vocabulary=Vocabulary(ngrams), weights=weights.astype(np.float32))
    fits = [msgspec.structs.replace(model.card.fits[0], **changes)]
    changed = replace(model, scorer=scorer, card=msgspec.structs.replace(model.card, fits=fits))
    return model_file.named(changed.amended(policy, None))
