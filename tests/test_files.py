"""Tables, arrays, exports, zips and folders."""

import csv
import gzip
import io
import json
import subprocess
import zipfile
from datetime import UTC, datetime

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byline import read_posts
from byline.errors import BylineError
from byline.posts.batch import Post
from byline.posts.decoder import Decoder
from byline.posts.fields import USUAL, Fields
from byline.posts.lines import read_lines
from byline.posts.table import read_table
from byline.sheets import find_header
from byline.zstandard import zstd
from tests.support.application import BYLINE, byline, replayed
from tests.support.platforms import as_bytes, comment, plain, read, status, tweet_v1, write_export

ROWS = [
    plain("1017819745880543238", 'She said "café"; twice, too', "1344795471831699457"),
    plain("José", "two\nlines 😀", "2"),
    plain("007", "", "3"),
]
POSTS = [Post(**row) for row in ROWS]


def as_csv(rows=ROWS, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_parquet(rows=ROWS):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO(), row_group_size=2)
    return sink.getvalue()


def as_zip(**members):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return sink.getvalue()


def as_lines(rows=ROWS):
    return b"\n".join(as_bytes(rows))


@pytest.fixture
def saved(tmp_path):
    def save(data, name="posts"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    return save


def whole(*paths, fields=USUAL):
    posts, reader = read(*paths, fields=fields)
    reader.check()
    return posts


SAVED = {
    "csv": as_csv(),
    "semicolons": b"\xef\xbb\xbfsep=;\r\n" + as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t", lineterminator="\n").rstrip(),
    "old mac": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title": b"My posts,,,\r\n\r\n" + as_csv() + b",,,\r\n \r\n",
    "headers": as_csv().replace(b"author,text", b" Author , TEXT"),
    "joined": as_csv(ROWS[:1]) + b"\xef\xbb\xbf" + as_csv(ROWS[1:]),
    "joined in another order": as_csv(ROWS[:1])
    + as_csv([dict(reversed(r.items())) for r in ROWS[1:]]).replace(b"text", b"Text"),
    "more columns": as_csv([{"": n, "likes": "1,5"} | row for n, row in enumerate(ROWS)]),
    "floats": as_csv().replace(b",2,", b",2.0,"),
    "csv.gz": gzip.compress(as_csv()),
    "array": json.dumps(ROWS).encode(),
    "laid out": json.dumps(ROWS, indent=2).encode().replace(b"\n", b"\r\n"),
    "objects laid out": "\n".join(json.dumps(row, indent=1) for row in ROWS).encode(),
    "an array a line": as_lines([ROWS[:2], [], ROWS[2:]]),
    "old mac lines": as_lines().replace(b"\n", b"\r"),
    "array.zst": zstd.compress(json.dumps(ROWS).encode()),
    "parquet": as_parquet(),
    "parquet.gz": gzip.compress(as_parquet()),
    "zip": as_zip(**{"b/2.parquet": as_parquet(ROWS[1:]), "a.csv": as_csv(ROWS[:1]), "x.png": ""}),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_is_known_by_its_content_and_gives_the_same_posts(saved, kind):
    posts, reader = read(saved(SAVED[kind]))
    reader.check()
    assert (posts, reader.bad) == (POSTS, 0)


@pytest.mark.parametrize("kind", ["csv", "array", "laid out", "parquet", "zip", "csv.gz"])
def test_a_file_that_is_cut_short_says_so(saved, kind):
    with pytest.raises(BylineError, match=r"posts: .*cut short"):
        whole(saved(SAVED[kind][:-26]))


@pytest.mark.parametrize("kind", ["semicolons", "array.zst", "parquet"])
def test_standard_input_may_be_of_any_kind(saved, model_path, kind):
    command = [*BYLINE, "replay", "-", "--model", model_path]
    done = subprocess.run(command, input=SAVED[kind], capture_output=True, check=True)
    assert [row.split(",")[0] for row in done.stdout.decode().split()[1:]] == [
        post.author for post in POSTS
    ]


cells = st.text(st.sampled_from('ab,;"\r\n\t é😀'), max_size=8).map(str.lstrip)


@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from(",;\t|"), st.integers(1, 20))
def test_text_survives_csv_and_json_read_in_any_pieces(texts, delimiter, size):
    def pieces(data):
        return (data[at : at + size] for at in range(0, len(data), size))

    rows = [plain(text=text) for text in texts]
    table = as_csv(rows, delimiter=delimiter)
    lines = b"\n".join(map(msgspec.json.encode, rows))
    for stretches in (
        read_table(pieces(table), find_header(table.decode(), ["author", "text"]), USUAL),
        read_lines(pieces(lines), Decoder()),
    ):
        assert [post.text for each in stretches for post in each.posts.records] == texts


def test_a_pipe_of_csv_is_not_held_back():
    def blocks():
        yield b"author,text\nann,hi\n"
        pytest.fail("it waited for more")

    stretches = read_table(blocks(), find_header("author,text", ["text"]), USUAL)
    assert next(stretches).posts.records == [Post("ann", "hi")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"ann,one, two,5", "line 3: it has more cells"),
        (b"ann,5", "line 3: it has fewer cells"),
        (b",hi,5", "line 3: the author is missing"),
        (b"NA,hi,5", "line 3: the author is missing"),
        (b"1.01782E+18,hi,5", "line 3: a spreadsheet has rounded"),
        (b"ann,hi,1E+18", "line 3: a spreadsheet has rounded"),
        (b"ann,caf\xe9,5", "line 3: it is not UTF-8"),
        (b'ann,"quoted" and not,5', "line 3: not valid CSV"),
    ],
)
def test_a_bad_row_is_named_and_its_neighbours_are_read(saved, row, cause):
    posts, reader = read(saved(b"author,text,id\na,b,1\n%s\nc,d,2\n" % row))
    assert ([post.author for post in posts], reader.bad) == (["a", "c"], 1)
    assert cause in reader.first_bad[0]


def test_rows_that_a_stray_quote_swallows_all_count_as_bad(saved):
    data = b"author,text\n" + b"a,b\n" * 500 + b'a,"oops\n' + b"a,b\n" * 50 + b'a,"fine"\n'
    with pytest.raises(BylineError, match=r"52 of 552 .* lines 502 to 553: .*stray quote"):
        whole(saved(data))


def test_rows_between_two_stray_quotes_of_a_tsv_are_not_one_post(saved):
    posts, reader = read(saved(b'author\ttext\na\t"open\nb\thi\nc\tscreen 15"\nd\thi\n'))
    assert (posts, reader.bad) == ([Post("d", "hi")], 3)


def test_what_precedes_the_damage_in_a_packed_table_is_read(saved):
    data = gzip.compress(as_csv([plain(text="a\n" * 9, id=str(n)) for n in range(3000)]))
    assert len(read(saved(data[: len(data) // 2]))[0]) > 1000


def test_lines_that_start_with_a_bracket_still_fail_one_at_a_time(saved):
    posts, reader = read(saved(b'[INFO] started\n{"author": {"cut\n' + as_lines()))
    assert (posts, reader.bad) == (POSTS, 3)


def test_a_gap_is_no_id_and_an_author_that_byline_guarded_is_itself(saved):
    data = b"author,text,id\n'@ann,a,NA\n'@ann,b,NA\n"
    assert whole(saved(data)) == [Post("@ann", "a"), Post("@ann", "b")]


@pytest.mark.parametrize(("name", "write"), [("posts.csv", as_csv), ("posts", as_parquet)])
def test_columns_by_name(saved, name, write):
    path = saved(write([{"Who": "ann", "text": "hi", "n": 1, "id": 2}]), name)
    assert whole(path, fields=Fields("who", id="n")) == [Post("ann", "hi", "1")]
    with pytest.raises(BylineError, match=r"no column `author`; it has Who, text.*--author-field"):
        whole(path)
    with pytest.raises(BylineError, match="no column `when`"):
        whole(path, fields=Fields("who", time="when"))


def test_parquet_of_any_types_with_bad_rows(saved):
    noon = datetime(2021, 3, 4, 12, tzinfo=UTC)
    rows = [{"by": {"id": n}, "text": "hi", "time": noon} for n in (7.0, None, 2.0**60)]
    posts, reader = read(saved(as_parquet(rows)), fields=Fields("by.id"))
    assert [(post.author, datetime.fromisoformat(post.time)) for post in posts] == [("7", noon)]
    assert [cause.split(", ")[1][:22] for cause in reader.first_bad] == [
        "row 2: the author is m",
        "row 3: a float has rou",
    ]


def test_a_dump_packed_with_the_largest_window_is_read(saved):
    options = {zstd.CompressionParameter.window_log: 31}
    packer = zstd.ZstdCompressor(options=options)  # as a stream, or the window would shrink to fit
    data = packer.compress(as_lines([comment(id=str(n)) for n in range(9)])) + packer.flush()
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.decompress(data)
    assert len(whole(saved(data, "RC_2021-03.zst"))) == 9


@pytest.mark.parametrize("write", [as_csv, lambda rows: msgspec.json.encode(rows)])
def test_a_character_split_across_two_reads_is_whole(saved, write):
    rows = [plain(text="😀" * 100_000, id=str(n)) for n in range(9)]
    data = write(rows)
    assert any(data[at] & 0xC0 == 0x80 for at in range(0, len(data), 1 << 20))
    assert whole(saved(gzip.compress(data))) == [Post(**row) for row in rows]


@pytest.fixture
def export(tmp_path):
    parts = {
        "tweets.js": [("R&D", "1"), ("RT @bo: theirs", "2")],
        "tweets-part10.js": [("last", "4")],
        "tweets-part2.js": [("next", "3")],
        "deleted-tweets.js": [("gone", "5")],
    }
    return write_export(tmp_path / "export" / "data", parts).parent


def test_every_part_of_an_export_is_read_as_a_folder_or_a_zip(export, saved):
    members = {str(path.relative_to(export)): path.read_bytes() for path in export.rglob("*.js")}
    for source in (export, export / "data", saved(as_zip(**members), "twitter.zip")):
        posts, reader = read(source)
        assert [(post.author, post.text) for post in posts] == [
            ("7", "R&D"),
            ("7", "next"),
            ("7", "last"),
        ]
        assert (reader.skipped, reader.bad) == (1, 0)


def test_an_old_export_is_read(tmp_path):
    write_export(tmp_path, {})
    (tmp_path / "tweet.js").write_text('window.YTD.tweet.part0 = [ {"full_text" : "hi"} ];\n')
    assert whole(tmp_path) == [Post("7", "hi")]


def test_an_export_with_no_account_says_so(export):
    (export / "data" / "account.js").unlink()
    with pytest.raises(BylineError, match=r"tweets\.js: .*account\.js"):
        whole(export)


def test_a_folder_gives_all_that_holds_posts_and_names_the_tables_that_do_not(saved, tmp_path):
    saved(as_lines([status("a@b")]), "1.json")
    saved(gzip.compress(as_csv([plain("b")])), "2/part.csv.gz")
    saved(as_parquet([plain("c")]), "3.parquet")
    saved(as_zip(**{"./p.jsonl": as_lines([tweet_v1("d")]), "l.csv": "author,pet"}), "4.zip")
    saved(zstd.compress(as_lines([comment("e")])), "RC_2021-03.zst")
    saved(gzip.compress(b"a log\n"), "log.gz")
    saved(b"author,text\n", "part-0.csv")
    saved(b"author,pet\nb,cat\n", "labels.csv")
    saved(as_zip(**{"cat.png": ""}), "pictures.zip")
    posts, reader = read(tmp_path)
    reader.check()
    assert [post.author for post in posts] == ["a@b", "b", "c", "d", "e"]
    assert [cause.split("/")[-1].split(":")[0] for cause in reader.left_out] == [
        "labels.csv",
        "log.gz",
        "part-0.csv",
        "pictures.zip",
        "l.csv",
    ]
    with pytest.warns(UserWarning, match="4 files are left out"):
        read_posts(tmp_path)


def test_a_file_of_retweets_is_an_error_only_if_there_is_nothing_else(saved):
    retweets = saved(as_lines([tweet_v1(retweeted_status={})]), "retweets")
    assert whole(retweets, saved(as_lines())) == POSTS
    with pytest.raises(BylineError, match="all 1 records are skipped"):
        whole(retweets)


def test_tables_train_the_same_model_and_give_the_same_updates(
    saved, training_files, model_path, tmp_path
):
    posts, labels = training_files
    rows = [json.loads(line) for line in posts.read_text().splitlines()]
    rows = [{"by": row.pop("author")} | row for row in rows]
    tables = saved(as_csv(rows[:1000]), "in/1.csv"), saved(as_parquet(rows[1000:]), "in/2.parquet")
    source, model = (tables[0].parent, "--author-field", "by"), tmp_path / "model"
    byline("train", *source, "--labels", labels, "--attribute", "pet", "--out", model)
    assert model.read_bytes() == model_path.read_bytes()
    assert replayed(model_path, *source) == replayed(model_path, posts)
