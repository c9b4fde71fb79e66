"""A model as a plain binary file, for the Kafka Streams peer.

It is a version, then arrays, each after its length. All is big-endian, as Java reads it.
"""

import math
import struct

import numpy as np

from byline.choices import Codec
from byline.state.bands import THRESHOLDS
from byline.state.coder import Coder
from byline.state.layout import PLAIN
from byline.text.ngrams import Style

VERSION = 1


def check_fits_peers(model):
    """The peers do only the default job, which spares them byline's other branches."""
    if not (
        [len(attribute.classes) for attribute in model.attributes] == [2]
        and (model.card.codec, model.card.policy) == (Codec.COMPACT, PLAIN)
        and model.scorer.style == Style(once=True, pieces=True)
        and not model.prior.ceilings
    ):
        raise SystemExit("the peers need one attribute of two classes, trained with the defaults")


def export(model, path):
    (attribute,), scorer, grids = model.attributes, model.scorer, Coder(model.layout()).grids
    table, pool = scorer.alphabet.table, scorer.alphabet.pool
    names = model.name, attribute.name, *attribute.classes
    arrays = [
        *((list(name.encode()), "u1") for name in names),
        (table ^ np.arange(len(table), dtype=np.uint32), ">u4"),
        (pool, ">u4"),
        (grids.means[0], ">f8"),
        (grids.counts, ">f8"),
        ([math.log(each / (1 - each)) for each in THRESHOLDS], ">f8"),
        ([*model.prior.means, *model.prior.weights], ">f8"),
        (scorer.weights[:, 0], ">f4"),
        (scorer.vocabulary.ngrams, ">u8"),
    ]
    with path.open("wb") as file:
        file.write(struct.pack(">i", VERSION))
        for values, form in arrays:
            file.write(struct.pack(">i", len(values)) + np.asarray(values, form).tobytes())
    return path
