"""The Python interface, and its documented examples."""

import doctest
import json
import re
import shutil
import subprocess
import sys
import uuid
from collections import namedtuple

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import byline
from byline.updates import encode
from tests.support import application
from tests.support.application import by_author, replayed
from tests.support.brokers import ROOT
from tests.support.synthetic import facts_of, write_posts

Row = namedtuple("Row", "text id author time")
FORMS = {
    "dicts": list,
    "generator": iter,
    "tuples": lambda posts: [tuple(post.values()) for post in posts],
    "objects": lambda posts: [Row(**post) for post in posts],
    "pandas": lambda posts: pd.DataFrame(posts).assign(junk=lambda frame: [object()] * len(frame)),
    "pandas, other types": lambda posts: (
        pd.DataFrame(posts)
        .astype({"author": "category", "text": object, "id": int})
        .set_index("author")
    ),
    "polars": pl.DataFrame,
    "polars, categories": lambda posts: pl.DataFrame(posts).cast({"author": pl.Categorical}),
    "pandas, two indexes": lambda posts: pd.DataFrame(posts).set_index(["author", "id"]),
    "arrow": lambda posts: pa.concat_tables(map(pa.Table.from_pylist, (posts[:9], posts[9:]))),
}


@pytest.fixture(scope="module")
def posts(rich):
    return list(byline.read_posts(rich.new))


@pytest.fixture(scope="module")
def loaded(rich):
    return byline.load(rich.model)


@pytest.fixture(scope="module")
def expected(rich):
    return replayed(rich.model, rich.new)


def lines(updates):
    return by_author(encode(update).decode() for update in updates)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_documented_examples_run(page, rich, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "posts.jsonl").write_bytes(rich.known.read_bytes() + rich.new.read_bytes())
    shutil.copy(rich.labels, "known.csv")
    shutil.copy(rich.all_labels, "checked.csv")
    shutil.copy(rich.model, "party.byline")
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    names = (
        {"byline": byline, "posts": pd.read_json("posts.jsonl", lines=True)}
        if page == "README.md"
        else {}
    )
    test = doctest.DocTestParser().get_doctest(examples, names, page, page, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert not failed
    assert tried >= 3


@pytest.mark.parametrize("form", FORMS)
def test_posts_in_any_form_and_any_parts_give_replays_updates(loaded, posts, expected, form):
    labeller = byline.Labeller(loaded)
    parts = posts[:1234], posts[1200:]  # the overlap is dropped as repeats
    assert lines(due for part in parts for due in labeller.update(FORMS[form](part))) == expected


def test_posts_without_ids_round_as_the_lines_of_one_file(rich, loaded, posts, tmp_path):
    bare = [{"author": post["author"], "text": post["text"]} for post in posts]
    labeller = byline.Labeller(loaded)
    updates = labeller.update(bare[:99]) + labeller.update(pd.DataFrame(bare).iloc[99:])
    assert lines(updates) == replayed(rich.model, write_posts(tmp_path / "bare", bare))


def test_the_frame_and_each_author_agree_with_replay(rich, loaded, posts, tmp_path):
    posts = [*posts, {"author": "7", "text": "zzz"}]
    file, out = write_posts(tmp_path / "posts", posts), tmp_path / "out.parquet"
    application.byline(
        "replay", file, "--model", rich.model, "--out", out, "--min-probability", 0.99
    )
    labeller = byline.Labeller(loaded, emit=None, min_probability=0.99)
    assert labeller.to_pandas().empty
    assert labeller.update(file) == []
    assert labeller.to_pandas().equals(pd.read_parquet(out))
    *rows, _ = labeller.to_arrow().to_pylist()
    for row in rows:
        labels = labeller[row["author"]].labels
        assert (labels["home"].label, labels["born"].value) == (row["home"], row["born"])
    assert labeller[7] == byline.Standing("7", {}, 0)
    assert (len(labeller), "nobody" in labeller, labeller.get("nobody")) == (121, False, None)


@pytest.mark.parametrize("form", ["file", "pandas", "polars", "dict", "rows"])
def test_train_gives_the_commands_very_model(rich, form, tmp_path):
    facts = {f"known-{n}": facts_of(f"known-{n}") for n in range(90)}
    rows = [{"author": author, **known} for author, known in facts.items()] + [{"author": "gap"}]
    labels = {
        "file": rich.labels,
        "pandas": pd.DataFrame(rows),
        "polars": pl.DataFrame(rows),
        "dict": facts,
        "rows": rows,
    }
    posts = (
        byline.read_posts(rich.known) if form == "file" else pd.read_json(rich.known, lines=True)
    )
    model = byline.train(posts, labels[form], ["pet", "home", "born"])
    model.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == rich.model.read_bytes()
    assert model.name == byline.load(tmp_path / "model").name


def test_a_uuid_names_an_author_by_its_usual_form(rich):
    posts = [{"author": uuid.UUID(int=7), "text": "purr"}]
    for form in (list, pd.DataFrame):
        assert byline.Labeller(rich.model).update(form(posts))[0].author == str(uuid.UUID(int=7))


def test_gaps_and_times_are_read_as_a_frame_has_them(loaded):
    times = pd.to_datetime(["2024-01-01T00:00:00Z", None, None])
    frame = pd.DataFrame(
        {"author": [1, 2, 3], "text": ["purr", "bark", None], "id": [5, None, 6], "time": times}
    )
    for posts in (frame, frame.to_dict("records"), frame.itertuples()):
        first, second = byline.Labeller(loaded).update(posts)
        assert (first.author, first.post, second.post, second.time) == ("1", "5", None, None)
        assert pd.Timestamp(first.time) == times[0]


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        (["just text"], "item 0 counting from 0: a str is not a post"),
        ([("a", "purr"), {"text": "purr"}], "item 1 .*`author`"),
        ([("a", "\ud800")], "item 0"),
        ([("a", object())], "is not text"),
        (
            pd.DataFrame({"user": ["a"], "text": ["purr"]}),
            "need one column `author`, but have user, text",
        ),
        (pd.DataFrame({"author": ["a", None], "text": "purr"}), "row 1 .*the author is missing"),
        (pd.DataFrame({"author": [1.2e18], "text": "purr"}), "a float has rounded the author"),
        (pd.DataFrame({"author": "a", "text": ["a" * 1_000_001]}), "over 1,000,000 bytes"),
        (pd.DataFrame({"author": "a", "text": [["purr"]]}), "`text` is not text"),
        (pa.table({"author": ["a"], "text": [b"\xf0"]}), "`text` is not text"),
        (pd.DataFrame({"author": [122174005], "text": "a"}).astype({"author": "f4"}), "rounded"),
        (
            pd.DataFrame([["a", "purr", 1, 2]], columns=["author", "text", "id", "id"]),
            "column `id`",
        ),
        (pl.LazyFrame({"author": ["a"], "text": ["purr"]}), "not lazy"),
        ("nowhere.jsonl", "no such file"),
    ],
)
def test_bad_posts_are_named_and_none_is_counted(loaded, posts, message):
    labeller = byline.Labeller(loaded)
    with pytest.raises(byline.BylineError, match=message):
        labeller.update(posts)
    assert not labeller


def test_damage_in_a_file_is_never_silent(rich, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(b"oops\n" + rich.new.read_bytes())
    with pytest.warns(UserWarning, match="1 bad records were skipped.*line 1"):
        assert len(list(byline.read_posts(path))) == 5000
    path.write_bytes(rich.new.read_bytes()[:-20])
    with pytest.raises(byline.BylineError, match="cut short"):
        list(byline.read_posts(path))


def test_wrong_settings_and_labels_are_explained(loaded, posts):
    with pytest.raises(byline.BylineError, match="unknown codec 'tiny'; choose compact or"):
        byline.Labeller(loaded, codec="tiny")
    for labels, message in (
        ({}, "there are none"),
        (["cat"], "give a CSV"),
        ({"a": "cat"}, "needs a dict"),
    ):
        with pytest.raises(byline.BylineError, match=message):
            byline.train(posts, labels, ["pet", "home"])


def test_importing_is_light_and_every_name_is_there():
    program = "import byline, json, sys; print(json.dumps(list(sys.modules)))"
    assert "numpy" not in json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert [getattr(byline, name).__name__ for name in byline.__all__] == byline.__all__


def test_a_users_program_passes_mypy(tmp_path):
    (program := tmp_path / "program.py").write_text(
        "import byline\n"
        "labeller = byline.Labeller(byline.train('posts.jsonl', {'ann': 'cat'}, 'pet'))\n"
        "count: int = labeller.update([('ann', 'purr')])[0].evidence\n"
        "wrong: int = labeller['ann'].author\n"
    )
    command = sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, program
    said = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False).stdout
    assert re.findall(r"program.py:(\d+): error", said) == ["4"]
    assert "Found 1 error" in said
