"""`replay --state-dir`, and `lookup` and `forget` on its folder."""

import gzip
import json
import os
import random
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byline.errors import BylineError
from byline.posts import reader as reader_module
from byline.posts.reader import Reader
from byline.posts.repeats import Repeats
from byline.store import archive as archives
from byline.store import ledger
from byline.store.ledger import LedgerReader
from tests.support.application import BYLINE, EVERY, byline, wait_until
from tests.support.synthetic import make_posts, write_posts

# Dies in place of the given commit to the table, or just after it.
DOOMED = """
import os, sys
from itertools import count
from byline.store.archive import Archive
from byline_agents.cli import main
steps, fatal, original = count(), int(sys.argv.pop(1)), Archive.commit
def commit(archive):
    next(steps) == fatal and os.kill(os.getpid(), 9)
    original(archive)
    next(steps) == fatal and os.kill(os.getpid(), 9)
Archive.commit = commit
main()
"""


@pytest.fixture
def replay(model_path, tmp_path):
    def replay(*arguments, state="state", **options):
        """The rows of the results in order of author, the updates, and stderr."""
        out, updates = tmp_path / "out.csv", tmp_path / "updates.jsonl"
        arguments += "--model", model_path, "--out", out, "--updates", updates, *EVERY
        done = byline(
            "replay", *arguments, *(["--state-dir", tmp_path / state] if state else []), **options
        )
        if done.returncode:
            return done
        return sorted(out.read_text().splitlines()), updates.read_text(), done.stderr

    return replay


def read_new(state, *files):
    """The ids of the posts that a run would count, and its reader."""
    with archives.writing(state) as archive:
        reader, ids = LedgerReader(files, archive), []
        for posts in reader:
            ids += [post.id or post.text for post in posts.records]
            archive.commit()
        archive.commit()
    return ids, reader


def without_ids(count, prefix="post"):
    return [{"author": "ann", "text": f"{prefix} {number}"} for number in range(count)]


@pytest.mark.parametrize("codec", ["compact", "exact"])
def test_days_add_up_to_one_run(replay, stream, tmp_path, codec):
    (folder := tmp_path / "days").mkdir()
    days = [stream[:2500], stream[2000:4000], [*stream[4000:], {"author": "mute", "text": "zzz"}]]
    updates = ""
    for number, posts in enumerate(days):
        write_posts(folder / f"{number}.jsonl", posts)
        rows, due, said = replay(folder, "--codec", codec)
        updates += due
    assert (rows, updates) == replay(folder, "--codec", codec, state=None)[:2]
    assert "Read 2,001 posts; 0 skipped, 0 bad, 4,500 counted before" in said
    assert replay(folder, "--codec", codec)[:2] == (rows, "")


def test_a_run_killed_again_and_again_comes_to_the_same_end(replay, tmp_path):
    posts = make_posts("new", 3000, 50_000)
    for post in posts[::2]:
        del post["id"]
    files = write_posts(tmp_path / "a", posts[:30_000]), write_posts(tmp_path / "b", posts[29_000:])
    for step in (0, 1, 2, 3, 3, 3):
        done = replay(*files, command=[sys.executable, "-c", DOOMED, str(step)], check=False)
        assert done.returncode == -signal.SIGKILL
    assert replay(*files)[:2] == replay(*files, state=None)[:2]
    assert not list(tmp_path.glob(".*"))


def test_an_unfinished_run_keeps_its_updates_and_its_folder_to_itself(
    replay, model_path, stream_file, tmp_path
):
    state, options = tmp_path / "state", ["--model", model_path, "--out", tmp_path / "o.csv"]
    command = [*BYLINE, "replay", "-", *options, "--state-dir", state, *EVERY]
    with subprocess.Popen([*command, "--updates", tmp_path / "u"], stdin=subprocess.PIPE) as first:
        first.stdin.write(stream_file.read_bytes())
        first.stdin.flush()
        wait_until(
            lambda: not byline("lookup", "new-7", "--state-dir", state, check=False).returncode
        )
        assert "in use by another" in replay(stream_file, check=False).stderr
        first.kill()
    done = byline("replay", stream_file, *options, "--state-dir", state, check=False)
    assert "give --updates" in done.stderr
    byline("forget", "new-7", "--state-dir", state)
    assert b'"new-7"' not in (state / "replay/updates.jsonl").read_bytes()
    others = [
        line for line in replay(stream_file, state=None)[1].splitlines() if '"new-7"' not in line
    ]
    assert [line for line in replay(stream_file)[1].splitlines() if '"new-7"' not in line] == others


def test_lookup_and_forget(replay, stream, tmp_path):
    name, state = "Zoë/the erasable", tmp_path / "state"
    posts = [post | {"author": name} if post["author"] == "new-7" else post for post in stream]
    path = write_posts(tmp_path / "posts", posts)
    rows, updates, _ = replay(path)
    last = [update for update in map(json.loads, updates.splitlines()) if update["author"] == name][
        -1
    ]
    found = json.loads(byline("lookup", name, "--state-dir", state).stdout)
    assert found == {key: last[key] for key in ("author", "labels", "evidence")}

    said = byline("forget", name, "nobody", "--state-dir", state).stderr
    assert said == f"{state}: erased {name!r}\n{state}: there was no state for 'nobody'\n"
    assert not any(b"erasable" in each.read_bytes() for each in state.glob("*/*"))
    assert "no state" in byline("lookup", name, "--state-dir", state, check=False).stderr
    assert replay(path)[0] == [row for row in rows if name not in row]


def test_a_folder_of_another_kind_or_layout_is_refused(replay, stream_file, tmp_path):
    for command in ("lookup", "forget"):
        done = byline(command, "ann", "--state-dir", tmp_path / "none", check=False)
        assert "holds no replay" in done.stderr
    assert not (tmp_path / "none").exists()
    replay(stream_file)
    assert "holds states for" in replay(stream_file, "--codec", "exact", check=False).stderr


def test_a_file_is_known_by_its_posts(tmp_path):
    posts, state = without_ids(40_000), tmp_path / "state"
    first = write_posts(tmp_path / "first.jsonl", posts[:30_000])
    assert len(read_new(state, first, first)[0]) == 30_000
    packed, saved = tmp_path / "copy.gz", tmp_path / "saved"
    packed.write_bytes(gzip.compress(first.read_bytes()))
    saved.write_bytes(b"\xef\xbb\xbf\n" + first.read_bytes().replace(b"\n", b"\r\n"))
    assert read_new(state, packed, saved)[0] == []

    older = shutil.copy(first, tmp_path / "older")
    ids, reader = read_new(state, write_posts(first, posts), older)
    assert (ids, reader.counted_before) == ([post["text"] for post in posts[30_000:]], 60_000)
    reader.check()
    assert read_new(state, write_posts(first, without_ids(2, "new")))[0] == ["new 0", "new 1"]


@pytest.mark.parametrize("change", ["edited", "shortened"])
def test_a_changed_file_is_left_out_with_the_reason(tmp_path, change):
    posts, state = without_ids(100), tmp_path / "state"
    read_new(state, write_posts(tmp_path / "posts", posts))
    posts[50:] = [] if change == "shortened" else without_ids(70, "other")
    for _ in range(2):
        ids, reader = read_new(state, write_posts(tmp_path / "posts", posts))
        assert ids == []
        with pytest.raises(BylineError, match="same post as 100 that were counted before"):
            reader.check()


def test_a_file_with_posts_put_in_front_is_left_out(tmp_path):
    posts, state = without_ids(100), tmp_path / "state"
    read_new(state, write_posts(tmp_path / "posts", posts[1:]))
    ids, reader = read_new(state, write_posts(tmp_path / "posts", posts))
    assert ids == []
    with pytest.raises(BylineError, match="put in front of those counted before"):
        reader.check()


def test_a_run_that_fails_or_a_table_that_is_damaged_loses_nothing(replay, stream_file, tmp_path):
    rows, state = replay(stream_file)[0], tmp_path / "state"
    assert replay(write_posts(tmp_path / "empty", []), check=False).returncode == 1
    with archives.reading(state) as (archive, _):
        assert archive.is_finished
    (state / "replay/CURRENT").rename(tmp_path / "CURRENT")
    assert "CURRENT is missing" in replay(stream_file, check=False).stderr
    (tmp_path / "CURRENT").rename(state / "replay/CURRENT")
    assert replay(stream_file)[:2] == (rows, "")


def test_a_folder_and_an_application_are_not_mistaken_for_each_other(tmp_path):
    done = byline("forget", "ann", "--state-dir", tmp_path, "--broker", "?", check=False)
    assert "give one" in done.stderr
    variables = os.environ | {"BYLINE_REPLAY_STATE_DIR": str(tmp_path)}
    done = byline("forget", "ann", "--broker", "?", check=False, env=variables)
    assert "give HOST:PORT" in done.stderr


def test_a_file_that_was_still_being_written_is_finished_later(tmp_path):
    path, state = write_posts(tmp_path / "posts", without_ids(3)), tmp_path / "state"
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    assert read_new(state, path)[0] == ["post 0", "post 1"]
    path.write_bytes(whole)
    assert read_new(state, path)[0] == ["post 2"]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 9))
def test_the_window_of_repeats_spans_runs(tmp_path_factory, seed, window):
    folder, draw = tmp_path_factory.mktemp("window"), random.Random(seed)
    files = []
    for number in range(8):
        ids = [f"first {number}", *(str(draw.randrange(20)) for _ in range(draw.randrange(12)))]
        posts = [{"author": "ann", "text": "", "id": each} for each in ids]
        files.append(write_posts(folder / str(number), posts))
    with pytest.MonkeyPatch.context() as patch:
        for module in (reader_module, ledger):
            patch.setattr(module, "Repeats", partial(Repeats, window))
        expected = [post.id for posts in Reader(files) for post in posts.records]
        assert [each for file in files for each in read_new(folder / "s", file)[0]] == expected
    with archives.writing(folder / "s") as archive:
        assert sum(len(seeds) // 8 for _, seeds in archive.notes(b"recent ")) <= 2 * window + 24
