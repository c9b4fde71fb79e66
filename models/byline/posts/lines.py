"""Files of JSON: a record a line, or arrays and objects in any layout."""

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from byline.posts.batch import RECORD_LIMIT
from byline.posts.decoder import TRUNCATED, Decoder
from byline.posts.nesting import Splitter, continued
from byline.posts.reading import MOST, Stretch, cut_short


def read_lines(blocks: Iterable[bytes], decoder: Decoder) -> Iterator[Stretch]:
    """A line over the record limit is never held whole, but stays over it."""
    rest, done = b"", 0
    for block in blocks:
        lines = io.BytesIO(block).readlines() or [b""]  # several times as fast as `split`
        is_ended = lines[-1].endswith(b"\n")
        lines[0] = continued(rest, lines[0])
        rest = b"" if is_ended else lines.pop()
        yield from _decoded(decoder, lines, "line", done)
        done += len(lines)
    for last in _decoded(decoder, [rest], "line", done):
        yield last
        is_closed = rest.rstrip().endswith((b"}", b"]"))
        if done and last.bad and (last.causes[0].endswith(TRUNCATED) or not is_closed):
            raise cut_short(f"line {done + 1:,}")


def read_values(blocks: Iterable[bytes], decoder: Decoder) -> Iterator[Stretch]:
    splitter, done = Splitter(), 0
    for block in blocks:
        yield from _decoded(decoder, records := splitter.split(block), "record", done)
        done += len(records)
    yield from _decoded(decoder, [splitter.rest], "record", done)
    if not splitter.is_at_rest:
        raise cut_short(f"record {done + 1:,}")


def _decoded(decoder: Decoder, records: Sequence[bytes], unit: str, done: int) -> Iterator[Stretch]:
    for start in range(0, len(records), MOST):
        some, first = records[start : start + MOST], done + start + 1
        posts, _, skipped, bad = decoder.decode(some, first + np.arange(len(some)))
        causes = [f"{unit} {first + row:,}: {cause}" for row, cause in bad if _has_ink(some[row])]
        yield Stretch(posts, skipped, len(causes), causes)


def _has_ink(record: bytes) -> bool:
    return len(record) > RECORD_LIMIT or bool(record.strip())
