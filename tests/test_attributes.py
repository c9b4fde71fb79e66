"""Several classes, numbers, and the minimum probability, through every command."""

import csv
import json

import numpy as np
import pytest
from jsonschema import validate

from byline import model_file, updates
from byline.choices import Kind, Recipe
from byline.errors import BylineError
from byline.explain import explain
from byline.interface.labeller import Labeller
from byline.training.kinds import kind_of
from byline.training.plan import Plan
from byline.training.train import train
from tests.support.application import EVERY, by_author, byline, replayed
from tests.support.brokers import ROOT
from tests.support.synthetic import batch_of, facts_of, make_posts, make_rich_posts

SCHEMA = json.loads((ROOT / "docs" / "update.schema.json").read_text())


def rows_of(*arguments):
    return list(csv.DictReader(byline("replay", *arguments).stdout.splitlines()))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["0", "1"] * 20, Kind.CLASSES),
        (["0", "1"], Kind.CLASSES),
        (list("0123") * 20, Kind.CLASSES),
        ([str(year) for year in range(1950, 1970)] * 9, Kind.NUMBER),
        (["-1.5", "2e3", ".5", "+7"], Kind.NUMBER),
        (["18-24", "25-34", "35-44"] * 9, Kind.CLASSES),
        ([f"{age}-{age + 4}" for age in range(15, 90, 5)] * 3, Kind.CLASSES),
        (["nan", "inf", "1_0", "٣"], Kind.CLASSES),
    ],
)
def test_a_columns_kind_is_inferred(values, kind):
    assert kind_of("x", dict(enumerate(values))) is kind


def test_a_stray_word_among_numbers_is_named_unless_classes_are_asked_for():
    labels = {f"a-{n}": str(1950 + n) for n in range(20)} | {"bo": "unknown"}
    with pytest.raises(BylineError, match=r"bo has 'unknown'.*--kind born=classes"):
        kind_of("born", labels)
    assert kind_of("born", labels, Kind.CLASSES) is Kind.CLASSES


def test_train_and_inspect_show_each_kind(rich):
    shown = byline("inspect", rich.model).stdout
    for part in (
        "6 bytes of state",
        "home: 3 classes",
        "born: a number (90 authors)",
        "mean error",
    ):
        assert part in rich.printed
        assert part in shown
    assert all(word in shown for word in ("canyon", "for higher", "stream"))
    explained = byline("inspect", rich.model, "--text", "bark snow sled vinyl").stdout
    assert all(part in explained for part in ("pet: dog", "home: north", "born: 19", "lower"))


@pytest.mark.parametrize("codec", ["compact", "reservoir", "exact"])
def test_replay_labels_every_attribute(rich, codec):
    rows = rows_of(rich.new, "--model", rich.model, "--codec", codec)
    names = [name + end for name in ("pet", "home", "born") for end in ("", "_probability")]
    assert list(rows[0]) == ["author", *names, "evidence"]
    for name in ("pet", "home"):
        assert np.mean([row[name] == facts_of(row["author"])[name] for row in rows]) > 0.93
    assert np.mean([abs(float(row["born"]) - facts_of(row["author"])["born"]) for row in rows]) < 7
    assert {row["born_probability"] for row in rows} == {""}


def test_an_explanation_adds_up_for_every_kind(rich):
    model, text = model_file.load(rich.model), "purr sun beach stream"
    (update,) = Labeller(model, codec="exact").update([("ann", text)])
    assert explain(model, text).labels == update.labels


def test_a_label_is_empty_below_the_minimum_probability(rich):
    options = rich.new, *EVERY
    plain, strict = (
        replayed(rich.model, *options),
        replayed(rich.model, *options, "--min-probability", 0.85),
    )
    changes, empty = replayed(rich.model, rich.new, "--min-probability", 0.85), 0
    for author, lines in strict.items():
        last = None
        for line, full in zip(lines, map(json.loads, plain[author]), strict=True):
            for label in (full["labels"]["pet"], full["labels"]["home"]):
                if label["probability"] < 0.85:
                    label["label"], empty = None, empty + 1
            assert json.loads(line) == full
            shown = full["labels"]["pet"]["label"], full["labels"]["home"]["label"]
            assert shown == last or line in changes[author]
            last = shown
    assert empty > 500
    for line in changes["new-1"]:
        validate(json.loads(line), SCHEMA)
        assert updates.encode(updates.decode(line.encode())).decode() == line


def test_a_model_carries_its_policy_and_a_run_can_override_it(rich, tmp_path):
    options = "--labels", rich.labels, "--attribute", "home", "--out", (model := tmp_path / "model")
    said = byline(
        "train", rich.known, *options, "--min-probability", 0.99, "--moving-mean", 50
    ).stdout
    assert "empty below a probability of 0.99" in said
    assert "at most 50 n-grams" in said
    strict, lax, steady = (
        rows_of(rich.new, "--model", model, *more)
        for more in ([], ["--min-probability", 0], ["--moving-mean", 0])
    )
    assert all(row["home"] for row in lax)
    assert not all(row["home"] for row in strict)
    assert strict != steady


def test_a_kind_can_be_overridden_and_a_lone_class_is_left_out(rich, tmp_path):
    rows = [f"known-{n},{n % 3 if n else 7}" for n in range(90)]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["author,Level", *rows]))
    command = (
        "train",
        rich.known,
        "--labels",
        labels,
        "--attribute",
        "level",
        "--out",
        tmp_path / "m",
    )
    said = byline(*command).stdout
    assert "level: 3 classes, of 89 authors" in said
    assert "Left out: '7'. A class needs two" in said
    assert "level: a number (90 authors)" in byline(*command, "--kind", "LEVEL=number").stdout
    for kind, message in (
        ("number", "NAME=classes"),
        ("x=number", "not among"),
        ("level=x", "unknown kind"),
    ):
        assert message in byline(*command, "--kind", kind, check=False).stderr


def test_one_mistyped_number_is_named_and_spoils_nothing(rich, tmp_path):
    (labels := tmp_path / "labels.csv").write_text(
        rich.labels.read_text().replace(",1940", ",19400", 1)
    )
    options = "--labels", labels, "--attribute", "born", "--out", tmp_path / "model"
    assert (
        "1 far from the rest, such as known-0 (19400)"
        in byline("train", rich.known, *options).stdout
    )
    rows = rows_of(rich.new, "--model", tmp_path / "model")
    assert np.mean([abs(float(row["born"]) - facts_of(row["author"])["born"]) for row in rows]) < 7


def test_fifty_classes_are_learnt_and_too_many_refused():
    posts = make_posts("a", 600, 9000)
    for post in posts[::2]:
        post["text"] += f" town{int(post['author'][2:]) % 50}"
    model = train([batch_of(posts)], {"state": {f"a-{n}": f"s{n % 50}" for n in range(200)}})
    labeller = Labeller(model)
    labeller.update(posts)
    assert (
        np.mean([labeller[f"a-{n}"].labels["state"].label == f"s{n % 50}" for n in range(200, 600)])
        > 0.97
    )
    with pytest.raises(BylineError, match=r"at most 255 scores.*300 of them for state"):
        train([batch_of(posts)], {"state": {f"a-{n}": f"s{n % 300}" for n in range(600)}})


def test_the_papers_recipe_takes_every_kind():
    posts = make_rich_posts("a", 120, 6000)
    truth = {
        name: {f"a-{n}": str(facts_of(f"a-{n}")[name]) for n in range(120)}
        for name in ("home", "born")
    }
    home, born = (
        fit.curve[-1] for fit in train([batch_of(posts)], truth, Plan(Recipe.PAPER)).card.fits
    )
    assert home.accuracy > 0.9
    assert born.mean_error < born.baseline / 2


def test_a_worker_gives_what_replay_does_and_lookups_follow_its_policy(app, rich):
    policy = "--min-probability", 0.99, "--moving-mean", 200
    app.publish(rich.new)
    app.drain(worker := app.worker(rich.model, *policy).ready())
    expected = replayed(rich.model, rich.new, *policy)
    assert app.updates() == expected
    assert by_author(app.run("watch", "--once").stdout.splitlines()) == expected
    unsure = next(a for a, lines in expected.items() if '"home":{"label":null' in lines[-1])
    answer = app.run("lookup", unsure).stdout
    assert json.loads(answer)["labels"]["home"]["label"] is None
    assert byline("lookup", unsure, "--worker", worker.address).stdout == answer


def test_a_replays_folder_and_its_seed_follow_its_policy(app, rich, tmp_path):
    state = "--state-dir", tmp_path / "archive"
    rows = rows_of(rich.new, "--model", rich.model, *state, "--min-probability", 0.99)
    row = next(row for row in rows if not row["home"])
    app.run("seed", state[1])
    answers = (
        byline("lookup", row["author"], *state).stdout,
        app.run("lookup", row["author"]).stdout,
    )
    for answer in (*answers, *app.updates()[row["author"]]):
        labels = json.loads(answer)["labels"]
        assert (labels["home"]["label"], labels["born"]) == (None, {"value": float(row["born"])})
