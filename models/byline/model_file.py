"""The model file: a magic line, a version, a SHA-256, then zstd-compressed MessagePack.

It holds data only, so loading one runs no code.
"""

import hashlib
import io
import math
import struct
from pathlib import Path

import msgspec
import numpy as np

from byline.choices import Codec
from byline.errors import BylineError
from byline.model import Card, Fit, Model
from byline.text.alphabet import Alphabet
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary
from byline.zstandard import zstd

VERSION = 1
SIZE_LIMIT = 1 << 30  # bytes, unpacked
_MAGIC = b"byline model\n"
_HEAD = struct.Struct(f"<{len(_MAGIC)}sH32s")


class _Body(msgspec.Struct):
    """Arrays are stored as their little-endian bytes."""

    card: Card
    alphabet_table: bytearray
    alphabet_pool: bytearray
    ngrams: bytearray
    weights: bytearray
    trained_on: bytearray


def dumps(model: Model) -> bytes:
    scorer = model.scorer
    arrays = *scorer.alphabet, scorer.vocabulary.ngrams, scorer.weights, model.trained_on
    body = _Body(model.card, *(bytearray(array.tobytes()) for array in arrays))
    packed = zstd.compress(msgspec.msgpack.encode(body))
    return _HEAD.pack(_MAGIC, VERSION, hashlib.sha256(packed).digest()) + packed


def load(path: Path) -> Model:
    with path.open("rb") as file:
        head = file.read(len(_MAGIC))  # some other large file is refused without reading it
        return loads(head + file.read() if head == _MAGIC else head, str(path))


def loads(data: bytes, source: str = "model") -> Model:
    if not data.startswith(_MAGIC):
        raise BylineError(f"{source}: not a byline model; `byline train` makes one")
    try:
        _, version, checksum = _HEAD.unpack_from(data)
        if version != VERSION:
            raise BylineError(
                f"{source}: model format {version}, but this byline reads {VERSION}; upgrade byline"
            )
        packed = data[_HEAD.size :]
        if hashlib.sha256(packed).digest() != checksum:
            raise ValueError("its checksum does not match")
        return _build(_unpack(packed), name=checksum.hex()[:8])
    except (ValueError, EOFError, struct.error, msgspec.DecodeError, zstd.ZstdError) as error:
        raise BylineError(f"{source}: the model is damaged ({error}); copy it again") from error


def _unpack(packed: bytes) -> _Body:
    with zstd.open(io.BytesIO(packed)) as file:
        body = file.read(SIZE_LIMIT + 1)
    if len(body) > SIZE_LIMIT:
        raise ValueError(f"it unpacks to over {SIZE_LIMIT:,} bytes")
    return msgspec.msgpack.decode(body, type=_Body)


def _build(body: _Body, name: str) -> Model:
    # Compiled code checks no bounds, and anyone can write a file with a right checksum.
    fits = body.card.fits
    table, pool = (np.frombuffer(part, "<u4") for part in (body.alphabet_table, body.alphabet_pool))
    alphabet, ngrams = Alphabet(table, pool), np.frombuffer(body.ngrams, "<u8")
    weights = np.frombuffer(body.weights, "<f4").reshape(len(ngrams), len(fits))
    if not (fits and all(map(_is_sound, fits)) and alphabet.is_sound()):
        raise ValueError("its settings are impossible")
    if not np.isfinite(weights).all():
        raise ValueError("a weight is not a number")
    scorer = Scorer(alphabet, Vocabulary(ngrams), weights)
    return Model(body.card, scorer, np.frombuffer(body.trained_on, "<u8"), name)


def _is_sound(fit: Fit) -> bool:
    limits = [fit.limits.get(codec, 0) for codec in Codec if codec is not Codec.EXACT]
    finite = all(map(math.isfinite, [fit.prior_mean, fit.prior_weight, *limits]))
    return finite and fit.prior_weight >= 0 and min(limits) > 0
