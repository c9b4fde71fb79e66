"""Records past the limits, read under a cap on memory."""

import json
import subprocess
import sys

import pytest

from byline.posts.batch import RECORD_LIMIT, TEXT_LIMIT
from byline.posts.nesting import DEEPEST
from byline.zstandard import zstd
from tests.support.platforms import decode, page, plain, status, tweet_v2

GOOD = b'{"author": "ann", "text": "hi"}'
HEADROOM = 250 << 20  # bytes, over what the process has once it has read a small file
_CAPPED = f"""
import json, resource, sys
from pathlib import Path
import psutil
from byline.posts.reader import Reader

small, *large = map(Path, sys.argv[1:])
list(Reader([small]))
cap = psutil.Process().memory_info().vms + {HEADROOM}
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for path in large:
    for _ in (reader := Reader([path])):
        pass
    print(json.dumps([reader.posts, reader.bad, reader.first_bad[0]]))
"""


def test_huge_records_are_refused_without_being_held_and_their_neighbours_are_read(tmp_path):
    start = b'{"author": "bo", "text": "'
    cases = [
        (GOOD + b"\n" + start, b"x", 400, b'"}\n' + GOOD, "longer than"),
        (b"[%s,%s" % (GOOD, start), b"x", 400, b'"},%s]' % GOOD, "longer than"),
        (GOOD + b"\n", b"[", 400, b"\n" + GOOD, "longer than"),
        (GOOD + b"\n", b"[", 7, b"\n" + GOOD, "nested"),
        (GOOD + b"\n[", b"0,", 3, b"0]\n" + GOOD, "array of over"),
        (b"author,text\nann,hi\nbo,", b"x", 400, b"\nann,hi\n", "longer than"),
        (b'author,text\nann,hi\nbo,"', b'x""', 130, b'"\nann,hi\n', "longer than"),
        (b"author,text\nann,hi\nbo,", b",", 400, b"\nann,hi\n", "longer than"),
    ]
    (small := tmp_path / "small").write_text(json.dumps([plain(text="x" * 2000)]))
    paths = [tmp_path / f"{number}.zst" for number in range(len(cases))]
    for path, (before, filler, millions, after, _) in zip(paths, cases, strict=True):
        middle = zstd.compress(filler * 10**6) * millions
        path.write_bytes(zstd.compress(before) + middle + zstd.compress(after))
    done = subprocess.run([sys.executable, "-c", _CAPPED, small, *paths], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    for line, (*_, cause) in zip(done.stdout.splitlines(), cases, strict=True):
        posts, bad, first = json.loads(line)
        assert (posts, bad) == (2, 1), first
        assert cause in first


@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"a":', b"}")])
def test_the_limit_on_nesting_is_exact_and_ignores_text(opening, closing):
    def nested(depth):
        return GOOD[:-1] + b', "x": %s1%s}' % (opening * (depth - 1), closing * (depth - 1))

    decoded = decode(nested(DEEPEST), nested(DEEPEST + 1), plain(text='"[{' * 2000))
    assert decoded.bad == [(1, "the record is nested more than 500 deep")]


def test_the_limits_on_size_are_exact_and_leave_room_for_a_page():
    half = "é" * (TEXT_LIMIT // 2)
    large = page(*(tweet_v2(id=str(n), context="x" * 10_000) for n in range(500)))
    padded = GOOD.ljust(RECORD_LIMIT)
    decoded = decode(plain(text=half), plain(text=half + "x"), padded, padded + b" ", large)
    assert ([each.row for each in decoded.bad], len(decoded.posts)) == ([1, 3], 502)


@pytest.mark.parametrize(
    "piece", ["<", "<a ", '<a "', "<p", "&", "&#9", '<p class="quote-inline">RE: <a >']
)
def test_html_that_never_closes_is_read(piece):
    count = 900_000 // len(piece)
    assert len(decode(status(content=piece * count + "end")).posts.records[0].text) > 2
