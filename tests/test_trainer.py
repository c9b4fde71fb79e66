"""The truth topic and the trainer service, on Apache Kafka."""

import json
import os
from itertools import compress

import numpy as np
import pytest

import byline
from byline.choices import Codec, Weak
from byline.strings import Strings
from byline.training.limits import ROOMY
from byline_agents.kafka import truth
from byline_agents.kafka.topics import ensure_truth_topic
from byline_agents.kafka.values import Values
from byline_agents.shelf.shelf import Shelf
from byline_agents.trainer.history import history
from tests.support.application import wait_until
from tests.support.synthetic import few_of, make_posts, pet_of, write_posts


def on_topic(app):
    latest = {each.key().decode(): each.value() for each in app.records(app.cluster.truth)}
    return {author: value and json.loads(value) for author, value in latest.items()}


def label(app, labels, name="pet"):
    truth.amend(app.cluster, {author: {name: value} for author, value in labels.items()})


def test_labels_are_added_changed_and_retracted(app, tmp_path):
    (path := tmp_path / "a.csv").write_text("Author;pet;home\nann;cat;north\nbo;dog;\ncy;;\n")
    assert "2 of 3 authors changed" in app.publish("--labels", path).stderr
    assert on_topic(app) == {"ann": {"pet": "cat", "home": "north"}, "bo": {"pet": "dog"}}
    assert "0 of 3 authors changed" in app.publish("--labels", path).stderr
    path.write_text("author,PET,note\nann,,x\nbo,,y\ndi,cat,z\n")
    assert "2 labels retracted" in app.publish("--labels", path, "--attribute", "pet").stderr
    assert on_topic(app) == {"ann": {"home": "north"}, "bo": None, "di": {"pet": "cat"}}
    assert "retracted the labels of 'di'" in app.run("forget", "di").stderr
    assert on_topic(app)["di"] is None

    path.write_text("author,pet\nann,cat\nann,dog\n")
    assert "ann is both" in app.publish("--labels", path, check=False).stderr
    assert app.publish(check=False).returncode == 2
    assert len(app.records(app.cluster.truth)) == 6


def test_other_clients_labels_are_read_and_bad_ones_are_named(app):
    app.write(
        ensure_truth_topic(app.cluster).name,
        *[(author, '{"pet": "cat"}') for author in ("ann", "bo", "cy", "di", "ed")],
        ("bo", None),
        ("cy", '{"pet": null, "born": 1961}'),
        ("di", "dog"),
        ("ed", '{"pet": ["dog"]}'),
        ("ed", '{"Pet": " CAT"}'),
        (b"", '{"pet": "dog"}'),
        (b"\xff", '{"pet": "dog"}'),
    )
    known = truth.read_known(app.cluster)
    found = known.truth(["pet", "born"])
    assert found == {"pet": {"ann": "cat", "ed": "cat"}, "born": {"cy": "1961"}}
    assert [fault.split("offset ")[1][:2] for fault in known.faults] == ["7:", "10", "11"]


def test_history_has_archives_and_the_topic_without_repeats(app, stream, tmp_path):
    archive = write_posts(tmp_path / "archive.jsonl", stream[:4000])
    app.publish(write_posts(tmp_path / "live.jsonl", stream[3000:]))
    app.write(app.topic, ("key", "not a post"))
    batches = history(app.cluster, app.topic, [archive], Values())
    first = next(batches)
    app.write(app.topic, ("late", '{"author": "late", "text": "after the reading began"}'))
    ids = [post.id for posts in (first, *batches) for post in posts.records]
    assert sorted(ids) == sorted(post["id"] for post in stream)


def test_the_service_takes_workers_from_no_model_to_better_ones(app, training_files, tmp_path):
    worker, trainer = app.worker(None, "--emit", "every"), app.trainer("--log-format", "json")
    trainer.says("has no labels")
    assert [trainer.status(route) for route in ("/healthz", "/readyz")] == [200, 200]
    label(app, few_of(6))
    trainer.says("has no posts")
    app.publish(training_files[0])
    trainer.says("by the spectral method")
    app.drain(worker.ready())
    first = Shelf(app.cluster).current()
    assert first.layout().limits == (ROOMY[Codec.COMPACT],)
    last = {author: json.loads(updates[-1]) for author, updates in app.updates().items()}
    assert [each["labels"]["pet"]["label"] for each in last.values()] == list(map(pet_of, last))

    label(app, few_of(20))
    trainer.says("pet has 20 labelled authors, under 50, so its test is waived")
    second = Shelf(app.cluster).current()
    wait_until(lambda: worker.model() == second.name != first.name)
    label(app, dict.fromkeys(few_of(8)))
    trainer.says("pet has 12 labelled authors")
    wait_until(lambda: trainer.metrics()["byline_trainer_fits_total", "published"] >= 3)
    assert trainer.metrics()["byline_trainer_labels", "pet"] == 12
    trainer.stop()
    assert all(json.loads(line)["message"] for line in trainer.log.splitlines())
    assert "known-" not in trainer.log


def test_it_refits_on_a_schedule(app, training_files):
    label(app, few_of(10))
    trainer = app.trainer(training_files[0], "--every", "1s")
    trainer.says("it is the current model", times=2)
    trainer.stop()
    assert len(Shelf(app.cluster).entries) == 1


def test_only_a_model_that_is_no_worse_is_published(app, tmp_path):
    posts = make_posts("known", 200, 3000, signal=0.06)
    label(app, few_of(200))
    assert "it is the first" in app.train_once(write_posts(tmp_path / "faint.jsonl", posts))
    poor = Shelf(app.cluster).current()
    assert (sum(poor.card.fits[0].authors), poor.card.fits[0].weak) == (160, Weak.NONE)

    # Here a new word tells the pet.
    telling = [post | {"text": f"{post['text']} {pet_of(post['author'])}"} for post in posts]
    said = app.train_once(write_posts(tmp_path / "telling.jsonl", telling))
    good = Shelf(app.cluster).current()
    assert f"published model {good.name}: on 40 held-out authors its error in pet is 0.00%" in said
    assert good.layout() == poor.layout()
    assert (good.trained_on == poor.trained_on).all()

    wrong = {a: "cat" if pet == "dog" else "dog" for a, pet in few_of(200).items()}
    label(app, {a: wrong[a] for a in met_by(good, wrong)})
    said = app.train_once(tmp_path / "telling.jsonl")
    assert "did not publish" in said
    assert f"its error in pet is 100.00%, against 0.00% for {good.name}" in said

    label(app, few_of(200))
    app.models("rollback")
    assert "it was rolled back" in app.train_once(tmp_path / "telling.jsonl")
    assert Shelf(app.cluster).current().name == poor.name


def met_by(model, authors):
    return list(compress(authors, np.isin(Strings.of(authors).hashes(), model.trained_on)))


def test_it_keeps_the_layout_of_a_pushed_model_and_writes_no_file(app, rich, tmp_path):
    app.models("push", rich.model)
    app.publish("--labels", rich.all_labels)
    label(app, {"known-1": "east", "known-4": "east"}, "home")
    assert "authors to spare that" in app.train_once(rich.known)
    (empty := tmp_path / "empty").mkdir()
    variables = os.environ | {"TMPDIR": str(empty), "HOME": str(empty)}
    said = app.train_once(rich.known, rich.new, cwd=empty, env=variables)
    assert "Left out: 'east'" in said
    assert all(f"error in {name} is" in said for name in ("pet", "home", "born"))
    assert not any(empty.iterdir())
    assert Shelf(app.cluster).current().layout() == byline.load(rich.model).layout()
    for option in (("--attribute", "pet"), ("--codec", "exact")):
        assert "cannot change" in app.train_once(rich.known, *option, check=False)


def test_with_several_attributes_it_asks_which(app, rich, tmp_path):
    app.publish(rich.known, "--labels", rich.labels)
    assert "has pet, home, born; name those" in app.train_once(check=False)
    assert "needs labels for age" in app.train_once("--attribute", "age", check=False)
    assert "published model" in app.train_once("--attribute", "Home", "--codec", "exact")
    assert str(Shelf(app.cluster).current().layout()) == "Home (north/south/west), exact codec"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--every", "soon"], "give a second or more"),
        (["-"], "a pipe needs --once"),
        (["--host", "0.0.0.0"], "needs a --port"),
        (["missing.jsonl"], "no such file"),
    ],
)
def test_bad_options_are_refused_at_once(app, arguments, message):
    assert message in app.run("trainer", *arguments, check=False).stderr
