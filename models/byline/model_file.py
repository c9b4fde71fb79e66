"""The model file: a magic line, a version, a SHA-256, then zstd-compressed MessagePack.

It holds data only, so loading one runs no code.
"""

import hashlib
import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from byline.errors import BylineError
from byline.model import Card, Fit, Model
from byline.soundness import LARGEST, check_card
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Style
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary, are_scattered
from byline.zstandard import zstd

VERSION = 4
SIZE_LIMIT = 1 << 30  # bytes, unpacked
_BLOCK, _TABLES = 1 << 20, 16 << 20  # bytes: of one read; and allowed for the Unicode tables
_MOST_PACKED, _CARD_PACKED = 200, 4  # times the file's size: all of it unpacked, and its card
_DAMAGE = ValueError, EOFError, RecursionError, struct.error, msgspec.DecodeError, zstd.ZstdError
_MAGIC = b"byline model\n"
_HEAD = struct.Struct(f"<{len(_MAGIC)}sH32s")


class _Body(msgspec.Struct):
    """Arrays are stored as their little-endian bytes."""

    card: msgspec.Raw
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
    card = msgspec.Raw(msgspec.msgpack.encode(msgspec.to_builtins(model.card)))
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
        return head + _at_most(file, SIZE_LIMIT) if head == _MAGIC else head


def _at_most(file: io.BufferedIOBase, limit: int) -> bytearray:
    """Up to a block past the limit. One read would reserve the whole limit at once."""
    data = bytearray()
    while len(data) <= limit and (block := file.read(_BLOCK)):
        data += block
    return data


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
        body.style = body.style._replace(loose_links=body.style.loose_links or version < 4)
        return _build(_card_of(body, version), body, _name(checksum))
    except _DAMAGE as error:
        raise BylineError(f"{source}: the model is damaged ({error}); copy it again") from error
    except MemoryError as error:
        raise BylineError(f"{source}: too little memory to load the model; allow more") from error


def _unpack(packed: bytes) -> _Body:
    """Hashes do not compress, so a real model unpacks to no more than a multiple of its size."""
    limit = min(_TABLES + _MOST_PACKED * len(packed), SIZE_LIMIT)
    with zstd.open(io.BytesIO(packed)) as file:
        unpacked = _at_most(file, limit)
    if len(unpacked) > limit:
        raise ValueError(f"it unpacks to over {limit:,} bytes")
    body = msgspec.msgpack.decode(unpacked, type=_Body)
    if len(body.card) > _BLOCK + _CARD_PACKED * len(packed):  # as objects it takes far more
        raise ValueError(f"its settings take {len(body.card):,} bytes")
    return body


def _card_of(body: _Body, version: int) -> Card:
    fields = msgspec.msgpack.decode(body.card, type=dict[str, Any])
    card = msgspec.convert(_from_version_1(fields) if version == 1 else fields, Card)
    check_card(card)
    if version == 3:
        return msgspec.structs.replace(card, fits=list(map(_from_version_3, card.fits)))
    return card


def _from_version_3(fit: Fit) -> Fit:
    """It does not say whether shares were given, but its prior means are near those it assumes."""
    if not fit.attribute.classes:
        return fit
    logs = np.array([0, *fit.prior_means][-len(fit.authors) :])
    return msgspec.structs.replace(
        fit, shares=tuple(np.exp(logs - np.logaddexp.reduce(logs)).tolist())
    )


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
    if not (alphabet.is_sound() and are_scattered(ngrams)):
        raise ValueError("its tables are impossible")
    if not (weights.min(initial=0) >= -LARGEST and weights.max(initial=0) <= LARGEST):
        raise ValueError("a weight is too large, or not a number")
    scorer = Scorer(alphabet, body.style, Vocabulary(ngrams), weights)
    trained_on, also_read = (
        np.frombuffer(part, "<u8") for part in (body.trained_on, body.also_read)
    )
    return Model(card, scorer, trained_on, also_read, name)
