"""Whether an engine did the whole job, judged by its updates against those of `byline replay`."""

from typing import NamedTuple
from zlib import crc32

import msgspec

# For unkeyed posts, whose order sways the rounding and so the labels of doubtful authors.
LEAST_AGREEMENT, MOST_DRIFT = 0.97, 0.25


class _Update(msgspec.Struct, gc=False):
    author: str
    labels: dict[str, dict]
    post: str


class _Author(msgspec.Struct, gc=False):
    author: str


read_update = msgspec.json.Decoder(_Update).decode
_read_author = msgspec.json.Decoder(_Author).decode


class Digest(NamedTuple):
    updates: int
    chains: dict[bytes, int]  # a checksum of each author's updates, in order
    lasts: dict[bytes, bytes]

    @classmethod
    def of(cls, records):
        count, chains, lasts = 0, {}, {}
        for author, update in records:
            count += 1
            chains[author], lasts[author] = crc32(update, chains.get(author, 0)), update
        return cls(count, chains, lasts)

    @classmethod
    def of_lines(cls, lines):
        return cls.of((_read_author(line).author.encode(), line[:-1]) for line in lines)


def fault(found, expected, keying):
    """What is wrong with an engine's updates, or None."""
    if found.lasts.keys() != expected.lasts.keys():
        return f"{len(found.lasts.keys() ^ expected.lasts.keys()):,} authors are missing or extra"
    if keying == "keyed":
        wrong = found.chains != expected.chains and found.chains.items() - expected.chains.items()
        return f"the updates of {len(wrong):,} authors differ" if wrong else None
    if abs(found.updates / expected.updates - 1) > MOST_DRIFT:
        return f"there are {found.updates:,} updates, not about {expected.updates:,}"
    pairs = ((last, expected.lasts[author]) for author, last in found.lasts.items())
    same = sum(one == other or _label(one) == _label(other) for one, other in pairs)
    share = same / len(found.lasts)
    return f"only {share:.1%} of the final labels agree" if share < LEAST_AGREEMENT else None


def _label(update):
    (verdict,) = read_update(update).labels.values()
    return verdict["label"]
