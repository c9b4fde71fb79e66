import bz2
import gzip
import json
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byline.errors import BylineError
from byline.hashing import salted
from byline.posts import plain
from byline.posts.batch import Post
from byline.posts.decoder import Decoder
from byline.posts.repeats import Repeats
from byline.zstandard import zstd
from tests.support.platforms import decode, read
from tests.support.synthetic import batch_of

GOOD = b'{"author": "ann", "text": "hi"}'
tags = st.text(max_size=20)
posts = st.builds(Post, st.text(min_size=1, max_size=20), st.text(), tags, tags)


def lines_of(count):
    records = ({"author": f"a{n % 7}", "text": "日本語😀" * 20, "id": str(n)} for n in range(count))
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records).encode()


@given(st.lists(st.one_of(posts, st.binary(max_size=30).map(b"{".__add__))))
def test_every_record_is_a_post_or_bad_whatever_its_neighbours(items):
    records = [plain.encode(item) if isinstance(item, Post) else item for item in items]
    decoded, rows, _, bad = Decoder().decode(records, 10 + np.arange(len(records)))
    assert decoded.records == [item for item in items if isinstance(item, Post)]
    assert decoded.positions.tolist() == (10 + rows).tolist()
    assert sorted([*rows, *(record.row for record in bad)]) == list(range(len(items)))


@given(st.integers(0, len(GOOD) - 1), st.binary(max_size=3))
def test_a_mangled_record_agrees_with_the_standard_parser_or_is_bad(at, junk):
    record = GOOD[:at] + junk + GOOD[at + 1 :]
    decoded, _, _, bad = decode(record)
    assert bad or decoded.records == [Post(**json.loads(record))]


def test_numbers_become_strings_and_nulls_nothing():
    record = (
        b'{"author": 1017819745880543238, "text": "", "id": 99999999999999999999, "time": null}'
    )
    (post,) = decode(record).posts.records
    assert post == Post("1017819745880543238", "", "99999999999999999999")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"", "empty"),
        (b"secret", "malformed"),
        (b'["secret"]', "Expected `object`"),
        (b'{"text": "secret"}', "author"),
        (b'{"author": "", "text": "secret"}', "author"),
        (b'{"author": 1.5e18, "text": "secret"}', "author"),
        (b'{"author": "%s", "text": "secret"}' % (b"a" * 257), "author"),
        (b'{"author": "a", "text": null}', "text"),
        (b'{"author": "a", "text": "secret \xff"}', "UTF-8"),
        (b'{"author": "a", "text": "secret", "x": %s}' % (b"[" * 200_000), "nested"),
        (b'{"author": "a", "text": "%s"}' % (b"secret" * 200_000), "over 1,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_has_a_cause_that_does_not_quote_it(record, cause):
    decoded, _, _, ((row, message),) = decode(GOOD, record, GOOD)
    assert (len(decoded), row) == (2, 1)
    assert cause in message
    assert "secret" not in message


def test_seeds_follow_author_and_id_or_else_position():
    def seed(position, **post):
        return batch_of([{"author": "a", "text": "x"} | post], position).seeds[0]

    assert seed(0, id="1") == seed(5, id="1", text="y")
    assert seed(3) == seed(3, text="y")
    assert len({seed(0), seed(1), seed(0, id="1"), seed(0, id="2"), seed(0, author="b")}) == 5


PACKERS = {".zst": zstd.compress, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_in_several_frames_and_blocks(tmp_path, suffix):
    data, pack = lines_of(5000), PACKERS[suffix]
    (tmp_path / "plain").write_bytes(data)
    (path := tmp_path / f"posts.jsonl{suffix}").write_bytes(pack(data[:1001]) + pack(data[1001:]))
    found, reader = read(path)
    reader.check()
    assert found == read(tmp_path / "plain")[0]
    assert [post.id for post in found] == [str(n) for n in range(5000)]


@pytest.mark.parametrize("suffix", ["", *PACKERS])
def test_a_file_that_is_cut_short_is_an_error(tmp_path, suffix):
    (path := tmp_path / f"posts{suffix}").write_bytes(
        PACKERS.get(suffix, bytes)(lines_of(900))[:-9]
    )
    with pytest.raises(BylineError, match=r"posts.*(cut short|ended before)"):
        read(path)[1].check()


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_what_precedes_the_damage_in_a_compressed_file_is_read(tmp_path, suffix):
    pack = PACKERS[suffix]
    (path := tmp_path / f"posts{suffix}").write_bytes(pack(lines_of(50)) + pack(GOOD)[:12])
    assert len(read(path)[0]) == 50


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
        bytes.rstrip,
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "clean").write_bytes(lines_of(9))
    (tmp_path / "saved").write_bytes(saved(lines_of(9)))
    found, reader = read(tmp_path / "saved")
    assert (found, reader.bad) == (read(tmp_path / "clean")[0], 0)


@pytest.mark.parametrize("data", [b"", GOOD.decode().encode("utf-16"), b"who,said\nann,hi\n"])
def test_a_file_with_no_post_says_what_is_expected(tmp_path, data):
    (tmp_path / "posts").write_bytes(data)
    with pytest.raises(BylineError, match=r"no post found.*UTF-8"):
        read(tmp_path / "posts")[1].check()


def test_a_few_bad_records_are_reported_and_many_are_an_error(tmp_path):
    (path := tmp_path / "posts").write_bytes(lines_of(99) + b"oops\n")
    reader = read(path)[1]
    reader.check()
    assert "posts, line 100: JSON is malformed" in reader.first_bad[0]
    path.write_bytes(lines_of(98) + b"oops\n" * 2)
    with pytest.raises(BylineError, match="2 of 100 records are bad"):
        read(path)[1].check()


def test_a_folder_is_read_in_order_of_name_without_other_files(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("b/1.ndjson", "a.jsonl", "labels.csv", "._a.jsonl"):
        (tmp_path / name).write_text(json.dumps({"author": name, "text": ""}))
    assert [post.author for post in read(tmp_path)[0]] == ["a.jsonl", "b/1.ndjson"]


def test_a_repeat_counts_once_unless_it_has_no_id(tmp_path):
    (path := tmp_path / "posts").write_bytes(lines_of(5) + GOOD)
    found, reader = read(path, path)
    assert (len(found), reader.skipped) == (7, 5)


@given(st.lists(st.integers(0, 12), max_size=60), st.integers(1, 9))
def test_repeats_agree_with_a_plain_version_in_any_batches(ids, size):
    kept = []
    for each in ids:
        if each not in kept[max(len(kept) // 4 - 1, 0) * 4 :]:
            kept.append(each)
    repeats, posts = Repeats(window=4), [{"author": "a", "text": "", "id": str(n)} for n in ids]
    batches = [repeats.without(batch_of(posts[at : at + size])) for at in range(0, len(ids), size)]
    assert [int(post.id) for batch in batches for post in batch.records] == kept


def test_whole_floats_name_authors_and_posts_as_whole_numbers_do():
    posts, _, _, bad = decode(b'{"author": 7.0, "text": "hi", "id": 12e2}')
    assert (posts.records, bad) == ([Post("7", "hi", "1200")], [])
    assert "whole number" in decode(b'{"author": 7.5, "text": "hi"}').bad[0].cause


@pytest.mark.parametrize("shift", [0, 21, 32, 48])
def test_salted_keys_spread_over_a_table_whichever_bits_they_share(shift):
    keys, salt = (
        np.arange(1, 4097, dtype=np.uint64) << np.uint64(shift),
        np.uint64(0x9E3779B97F4A7C15),
    )
    homes = [salted(key, salt) % 8192 for key in keys]
    assert np.bincount(homes).max() < 10
