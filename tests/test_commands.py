"""train, replay and inspect, as users run them."""

import csv
import json
import os
import pty
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.support.application import BYLINE, byline, replayed
from tests.support.synthetic import pet_of, write_posts


def rows_of(text):
    return list(csv.DictReader(text.splitlines(keepends=True)))


def test_train_reports_quality_on_stdout_and_counts_on_stderr(training_files, tmp_path):
    posts, labels = training_files
    (more := tmp_path / "labels.csv").write_text(labels.read_text() + "absent,cat\n")
    out = tmp_path / "model"
    done = byline(
        "train", posts, "--labels", more, "--attribute", "pet", "--out", out, "--codec", "exact"
    )
    assert "held-out accuracy" in done.stdout
    assert (
        "80 of 81 labelled authors were found among the posts; missing, for example: absent"
        in done.stdout
    )
    assert "Read 4,000 posts" in done.stderr
    assert "8 bytes of state an author, in the exact codec" in byline("inspect", out).stdout


def test_replay_writes_a_row_for_each_author_in_each_format(model_path, stream, tmp_path):
    posts = write_posts(tmp_path / "posts.jsonl", [*stream, {"author": "mute", "text": "zzz"}])
    for name in ("a.csv", "a.jsonl", "a.parquet"):
        byline("replay", posts, "--model", model_path, "--out", tmp_path / name)
    *rows, mute = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert list(mute.items()) == [
        ("author", "mute"),
        ("pet", None),
        ("pet_probability", None),
        ("evidence", 0),
    ]
    assert [row["author"] for row in rows] == list(dict.fromkeys(p["author"] for p in stream))
    assert sum(row["pet"] == pet_of(row["author"]) for row in rows) > 0.95 * len(rows)
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == [*rows, mute]
    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in [*rows, mute]]
    assert rows_of((tmp_path / "a.csv").read_text()) == as_text


def test_updates_have_the_documented_form_and_end_at_the_final_rows(
    model, model_path, stream, stream_file
):
    every = replayed(model_path, stream_file, "--emit", "every")
    assert sum(map(len, every.values())) == len(stream)
    first = json.loads(every[stream[0]["author"]][0])
    assert list(first) == ["author", "labels", "evidence", "model", "post", "time"]
    assert (first["model"], first["post"], first["time"]) == (model.name, "0", stream[0]["time"])
    for row in rows_of(byline("replay", stream_file, "--model", model_path).stdout):
        last = json.loads(every[row["author"]][-1])
        label = {"label": row["pet"], "probability": float(row["pet_probability"])}
        assert (last["labels"], last["evidence"]) == ({"pet": label}, int(row["evidence"]))
    for author, changes in replayed(model_path, stream_file).items():
        assert changes[0] == every[author][0]
        assert set(changes) <= set(every[author])


def test_standard_input_and_variables_serve_too(model_path, stream_file):
    variables = os.environ | {"BYLINE_MODEL": str(model_path)}
    piped = byline("replay", "-", input=stream_file.read_text(), env=variables)
    assert piped.stdout == byline("replay", stream_file, "--model", model_path).stdout


def test_a_csv_holds_no_formula(model_path, tmp_path):
    authors = ["=1+1", "@ann", " +cmd", "-5", 'a,"b"\nc']
    posts = write_posts(tmp_path / "posts", [{"author": each, "text": "purr"} for each in authors])
    rows = rows_of(byline("replay", posts, "--model", model_path).stdout)
    assert [row["author"] for row in rows] == ["'=1+1", "'@ann", "' +cmd", "-5", 'a,"b"\nc']


def test_damaged_input_gives_what_could_be_read_and_a_failure(model_path, stream_file):
    stream_file.write_bytes(stream_file.read_bytes()[:-20])
    done = byline("replay", stream_file, "--model", model_path, check=False)
    assert (done.returncode, len(rows_of(done.stdout))) == (1, 300)
    assert "cut short in line 6,000" in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("replay nowhere --model MODEL --out kept.csv", "nowhere: no such file"),
        ("replay empty --model MODEL --out kept.csv", "empty: no post found"),
        ("replay POSTS --model nowhere --out kept.csv", "nowhere: No such file"),
        ("replay POSTS --model kept.csv", "not a byline model"),
        ("replay POSTS --model MODEL --out a.xlsx", "unknown format"),
        ("replay POSTS --model MODEL --out no/a.csv", "folder does not exist"),
        ("replay kept.csv --model MODEL --out kept.csv", "already uses that file"),
        ("replay POSTS --model MODEL --out kept.csv --updates kept.csv", "already uses"),
        ("train POSTS empty --labels LABELS --attribute pet --out kept.csv", "no post found"),
        ("train POSTS --labels LABELS --attribute age --out kept.csv", "no column `age`"),
        ("train POSTS --labels LABELS --attribute evidence --out kept.csv", "two columns"),
        ("publish POSTS --speed 0", "above 0"),
        ("replay POSTS --model MODEL --updates -", "give --out a file"),
        ("inspect MODEL --text caf\udce9", "not UTF-8"),
        ("publish POSTS --topic byline.labels", "one of byline's own topics"),
        ("watch --broker PLAINTEXT://127.0.0.1:1", "give HOST:PORT"),
        ("watch --broker 127.0.0.1:1,", "give HOST:PORT"),
        ("watch --app a/b", "cannot name a topic"),
    ],
)
def test_errors_name_the_cause_and_harm_no_file(
    command, message, model_path, training_files, tmp_path
):
    (tmp_path / "kept.csv").write_text("earlier results")
    (tmp_path / "empty").touch()
    names = {"MODEL": model_path, "POSTS": training_files[0], "LABELS": training_files[1]}
    done = byline(*(names.get(word, word) for word in command.split()), check=False, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "kept.csv": "earlier results",
        "empty": "",
    }


def test_inspect_shows_the_model_and_explains_a_post(model, model_path):
    shown = byline("inspect", model_path).stdout
    for part in (model.name, "pet: cat (40 authors) or dog (40 authors)", "m′ = ", "purr", "bark"):
        assert part in shown
    explained = byline("inspect", model_path, "--text", "purr [/nap] \x1b\u202e zebra").stdout
    assert explained.startswith("pet: cat, with probability")
    assert "zebra" in explained
    assert not {"\x1b", "\u202e"} & set(explained)
    assert "gives no label" in byline("inspect", model_path, "--text", "zebra").stdout


def test_a_terminal_gets_a_progress_bar(model_path, stream_file):
    screen, terminal = pty.openpty()
    command = [*BYLINE, "replay", stream_file, "--model", model_path]
    variables = os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=variables, check=True
    )
    assert "━" in os.read(screen, 100_000).decode(errors="ignore")
    assert done.stdout.startswith(b"author,")
    os.close(screen)
    os.close(terminal)
