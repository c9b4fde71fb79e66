"""The model file: a magic line, a version, a SHA-256, then zstd-compressed MessagePack.

It holds data only, so loading one runs no code.
"""

import hashlib
import io
import math
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from byline.choices import Codec
from byline.errors import BylineError
from byline.model import Card, Fit, Model
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Style
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary
from byline.zstandard import zstd

VERSION = 3
SIZE_LIMIT = 1 << 30  # bytes, unpacked
_MAGIC = b"byline model\n"
_HEAD = struct.Struct(f"<{len(_MAGIC)}sH32s")


class _Body(msgspec.Struct):
    """Arrays are stored as their little-endian bytes."""

    card: dict[str, Any]
    alphabet_table: bytearray
    alphabet_pool: bytearray
    ngrams: bytearray
    weights: bytearray
    trained_on: bytearray
    style: Style = Style()
    also_read: bytearray = bytearray()


def dumps(model: Model) -> bytes:
    scorer = model.scorer
    arrays = *scorer.alphabet, scorer.vocabulary.ngrams, scorer.weights
    table, pool, ngrams, weights, trained_on, also_read = (
        bytearray(array.tobytes()) for array in (*arrays, model.trained_on, model.also_read)
    )
    card = msgspec.to_builtins(model.card)
    body = _Body(card, table, pool, ngrams, weights, trained_on, scorer.style, also_read)
    packed = zstd.compress(msgspec.msgpack.encode(body))
    return _HEAD.pack(_MAGIC, VERSION, _checksum(VERSION, packed)) + packed


def named(model: Model) -> Model:
    """The model with the name that its file will have."""
    return replace(model, name=_name(_HEAD.unpack_from(dumps(model))[2]))


def _checksum(version: int, packed: bytes) -> bytes:
    """From format 3 on it covers the version too, so that no file passes for an older one."""
    digest = hashlib.sha256(struct.pack("<H", version) if version >= 3 else b"")
    digest.update(packed)
    return digest.digest()


def _name(checksum: bytes) -> str:
    return checksum.hex()[:8]


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(len(_MAGIC))  # some other large file is refused without reading it
        return head + file.read() if head == _MAGIC else head


def load(path: Path) -> Model:
    return loads(read(path), str(path))


def loads(data: bytes, source: str = "model") -> Model:
    if not data.startswith(_MAGIC):
        raise BylineError(f"{source}: not a byline model; `byline train` makes one")
    try:
        _, version, checksum = _HEAD.unpack_from(data)
        if not 1 <= version <= VERSION:
            raise BylineError(
                f"{source}: model format {version}, but this byline reads {VERSION}; upgrade byline"
            )
        packed = data[_HEAD.size :]
        if _checksum(version, packed) != checksum:
            raise ValueError("its checksum does not match")
        body = _unpack(packed)
        card = msgspec.convert(_from_version_1(body.card) if version == 1 else body.card, Card)
        return _build(card, body, _name(checksum))
    except (ValueError, EOFError, struct.error, msgspec.DecodeError, zstd.ZstdError) as error:
        raise BylineError(f"{source}: the model is damaged ({error}); copy it again") from error


def _unpack(packed: bytes) -> _Body:
    with zstd.open(io.BytesIO(packed)) as file:
        body = file.read(SIZE_LIMIT + 1)
    if len(body) > SIZE_LIMIT:
        raise ValueError(f"it unpacks to over {SIZE_LIMIT:,} bytes")
    return msgspec.msgpack.decode(body, type=_Body)


class _Fit1(msgspec.Struct):
    prior_mean: float
    authors: tuple[int, int]


def _from_version_1(card: dict[str, Any]) -> dict[str, Any]:
    """Its attributes have two classes each, and so one prior mean."""
    fits = []
    for fit in msgspec.convert(card.get("fits"), list[dict[str, Any]]):
        old = msgspec.convert(fit, _Fit1)
        commoner = int(old.authors[1] > old.authors[0])
        fits.append(fit | {"prior_means": [old.prior_mean], "baseline": commoner})
    return card | {"fits": fits}


def _build(card: Card, body: _Body, name: str) -> Model:
    # Compiled code checks no bounds, and anyone can write a file with a right checksum.
    table, pool = (np.frombuffer(part, "<u4") for part in (body.alphabet_table, body.alphabet_pool))
    alphabet, ngrams = Alphabet(table, pool), np.frombuffer(body.ngrams, "<u8")
    scores = sum(fit.attribute.scores for fit in card.fits)
    weights = np.frombuffer(body.weights, "<f4").reshape(len(ngrams), scores)
    least, most = card.policy.min_probability, card.policy.moving_mean
    sound = card.fits and all(map(_is_sound, card.fits)) and alphabet.is_sound() and ngrams.all()
    if not (sound and 0 <= least < 1 and most >= 0):
        raise ValueError("its settings are impossible")
    if not np.isfinite(weights).all():
        raise ValueError("a weight is not a number")
    scorer = Scorer(alphabet, body.style, Vocabulary(ngrams), weights)
    trained_on, also_read = (
        np.frombuffer(part, "<u8") for part in (body.trained_on, body.also_read)
    )
    return Model(card, scorer, trained_on, also_read, name)


def _is_sound(fit: Fit) -> bool:
    attribute, classes = fit.attribute, len(fit.attribute.classes)
    positive = [attribute.unit, *(fit.limits.get(c, 0) for c in Codec if c is not Codec.EXACT)]
    numbers = *fit.prior_means, fit.prior_weight, fit.baseline, attribute.centre, *positive
    return (
        all(map(math.isfinite, numbers))
        and fit.prior_weight >= 0
        and min(positive) > 0
        and classes != 1
        and (fit.ceiling is None or (classes > 1 and 0.5 < fit.ceiling < 1))
        and len(fit.prior_means) == attribute.scores
        and len(fit.authors) == max(classes, 1)
        and len(fit.strongest) == max(classes, 2)
        and (not classes or fit.baseline in range(classes))
    )
