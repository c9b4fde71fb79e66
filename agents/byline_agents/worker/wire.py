"""Records of the evidence topic. The first byte gives the format of the rest.

1 is evidence, as columns in MessagePack. 2 is an erasure: an author in UTF-8.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from byline.arrays import Ints, offsets_of
from byline.evidence import Evidence
from byline.posts.decoder import ranks_in
from byline.state.fold import Scores
from byline.state.layout import Prior
from byline.strings import Strings

_EVIDENCE, _ERASURE = b"\x01", b"\x02"
LARGEST = 900_000  # bytes; a broker's default limit is a little over a million
_SHEAF = 200  # posts; so many always fit a record, with 255 scores and the longest names

_Column = tuple[bytearray, bytearray]  # strings end to end, and the length of each


class Parcel(NamedTuple):
    """Evidence from one partition of posts, in the order of its offsets there."""

    source: str  # the posts topic's id, and the partition
    offsets: Ints
    evidence: Evidence

    def take(self, rows: Ints) -> "Parcel":
        if len(rows) == len(self.offsets):
            return self
        return Parcel(self.source, self.offsets[rows], self.evidence[rows])


Addressed = dict[int, list[Parcel]]  # by the partition of their authors


class Erasure(NamedTuple):
    author: str

    def pack(self) -> bytes:
        return _ERASURE + self.author.encode()


class _Record(msgspec.Struct):
    source: str
    model: str
    prior: Prior
    offsets: bytearray
    sums: bytearray
    counts: bytearray
    seeds: bytearray
    authors: _Column
    ids: _Column
    times: _Column


_decode = msgspec.msgpack.Decoder(_Record).decode


def sheaves_of(parcel: Parcel, rows: Ints) -> Iterator[Parcel]:
    """Some of the posts, in parcels that can be packed.

    The posts of a page share an offset, and a mark would pass over those that came in a later
    record. So each `_SHEAF` of them after the first counts as from a source of its own.
    """
    if not np.any(parcel.offsets[_SHEAF:] == parcel.offsets[:-_SHEAF]):
        yield parcel.take(rows)
        return
    sheaves = ranks_in(parcel.offsets)[rows] // _SHEAF
    starts = np.flatnonzero(np.diff(sheaves, prepend=-1))
    for sheaf, some in zip(sheaves[starts].tolist(), np.split(rows, starts[1:]), strict=False):
        source = f"{parcel.source}+{sheaf}" if sheaf else parcel.source
        yield parcel.take(some)._replace(source=source)


def pack(parcel: Parcel) -> Iterator[bytes]:
    """One record, or as many as it takes to keep each under the limit."""
    evidence, (sums, counts, seeds) = parcel.evidence, parcel.evidence.scores
    record = _EVIDENCE + msgspec.msgpack.encode(
        _Record(
            source=parcel.source,
            model=evidence.model,
            prior=evidence.prior,
            offsets=bytearray(parcel.offsets.data),
            sums=bytearray(sums.data),
            counts=bytearray(counts.astype("<u4").data),
            seeds=bytearray(seeds.data),
            authors=_pack_strings(evidence.authors),
            ids=_pack_strings(evidence.ids),
            times=_pack_strings(evidence.times),
        )
    )
    if len(record) <= LARGEST:
        yield record
    else:
        cuts = np.flatnonzero(np.diff(parcel.offsets)) + 1
        for rows in np.split(np.arange(len(evidence)), [cuts[len(cuts) // 2]]):
            yield from pack(parcel.take(rows))


def unpack(value: bytes, scores: int) -> Parcel | Erasure:
    """Raises ValueError for anything but an erasure, or evidence with that many scores a post."""
    if value[:1] == _ERASURE:
        return Erasure(value[1:].decode())
    if value[:1] != _EVIDENCE:
        raise ValueError("its format is unknown to this version of byline")
    try:
        record = _decode(memoryview(value)[1:])
    except msgspec.DecodeError as error:
        raise ValueError(error) from error
    offsets = np.frombuffer(record.offsets, "<i8")
    sums = np.frombuffer(record.sums, "<f4").reshape(len(offsets), scores)
    counts = np.frombuffer(record.counts, "<u4").astype(np.int64)
    seeds = np.frombuffer(record.seeds, "<u8")
    authors, ids, times = map(_unpack_strings, (record.authors, record.ids, record.times))
    # Compiled code checks no bounds.
    if {len(counts), len(seeds), len(authors), len(ids), len(times)} != {len(offsets)}:
        raise ValueError("its columns differ in length")
    if {*map(len, (record.prior.means, record.prior.weights, record.prior.reach))} != {scores}:
        raise ValueError("its prior is for other attributes")
    evidence = Evidence(
        record.model, record.prior, authors, ids, times, Scores(sums, counts, seeds)
    )
    return Parcel(record.source, offsets, evidence)


def _pack_strings(strings: Strings) -> _Column:
    return bytearray(strings.data.data), bytearray(strings.lengths.astype("<u2").data)


def _unpack_strings(column: _Column) -> Strings:
    data, lengths = column
    offsets = offsets_of(np.frombuffer(lengths, "<u2"))
    if offsets[-1] != len(data):
        raise ValueError("its strings overrun")
    return Strings(np.frombuffer(data, np.uint8), offsets)
