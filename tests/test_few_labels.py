"""Learning from a few labelled authors, and choosing whom to label next."""

import csv
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import byline
from byline.choices import Codec, Weak
from byline.errors import BylineError
from byline.state.coder import Coder
from byline.state.fold import Rules, Scores, fold
from byline.state.layout import PLAIN, Attribute, Layout, Prior
from byline.training.few.ridge import Ridge
from byline.training.few.usage import Usage
from byline.training.gathering import gather
from byline.training.plan import Plan
from byline.training.train import corpus_of, train
from byline.truth import read_truth
from byline.updates import labels_of
from tests.support.application import byline as command
from tests.support.synthetic import (
    batch_of,
    facts_of,
    few_of,
    make_posts,
    make_rich_posts,
    pet_of,
    write_few,
    write_posts,
)

POSTS, NEW = make_posts("known", 120, 6000), make_posts("new", 100, 5000, seed=1)
METHODS = [(method, "random") for method in Weak if method not in (Weak.AUTO, Weak.NONE)]
METHODS += [(Weak.CO_TRAINING, "type"), (Weak.CO_TRAINING, "greedy")]


def said(model, posts, name="pet", **options):
    labeller = byline.Labeller(model, **options)
    labeller.update(posts)
    return {author: labeller[author].labels[name] for author in labeller}


def accuracy(model, posts, name="pet"):
    found = said(model, posts, name)
    return np.mean([each.label == facts_of(author)[name] for author, each in found.items()])


@pytest.mark.parametrize(("method", "views"), METHODS)
def test_each_method_learns_two_classes_and_three(method, views):
    model = byline.train(POSTS, few_of(6), "pet", weak=method, views=views)
    assert (model.card.fits[0].weak, model.card.fits[0].unlabelled) == (method, 114)
    assert accuracy(model, NEW) > 0.9
    assert byline.train(POSTS, few_of(6), "pet", weak=method, views=views).name == model.name

    known, new = (make_rich_posts(prefix, 120, 9000) for prefix in ("known", "new"))
    model = byline.train(known, few_of(18, "home"), "home", weak=method, views=views)
    assert accuracy(model, new, "home") > 0.6


def test_train_picks_a_method_and_says_so_unless_told_not_to(tmp_path):
    posts, labels = write_posts(tmp_path / "p.jsonl", POSTS), write_few(tmp_path / "l", few_of(4))
    arguments = "train", posts, "--labels", labels, "--attribute", "pet", "--out", tmp_path / "m"
    shown = command(*arguments).stdout
    assert "116 unlabelled authors, by the spectral method" in shown
    assert "above 0.83" in shown
    assert "under 10 labels" in shown
    assert accuracy(byline.load(tmp_path / "m"), NEW) > 0.95
    assert "spectral" in command("inspect", tmp_path / "m").stdout
    assert "unlabelled" not in command(*arguments, "--weak", "none").stdout
    write_few(labels, few_of(6) | {"known-8": "dgo"})
    shown = command(*arguments, "--min-probability", 0.95).stdout
    assert "Only one author is 'dgo'" in shown
    assert "pet will stay empty" in shown


@pytest.mark.parametrize(("count", "method"), [(6, "auto"), (6, "em"), (60, "none")])
def test_a_settled_class_that_has_no_author_is_never_given(count, method):
    layout = Layout((Attribute("pet", ("cat", "dgo", "dog")),), Codec.COMPACT, (16.0,))
    model = train([batch_of(POSTS)], {"pet": few_of(count)}, Plan(weak=Weak(method), layout=layout))
    labeller = byline.Labeller(model, emit="every")
    assert {update.labels["pet"].label for update in labeller.update(NEW)} == {"cat", "dog"}
    assert model.layout() == layout


def test_a_roomy_layout_has_the_classes_whose_authors_have_yet_to_post():
    labels = few_of(6) | {"ann": "fish", "bo": "fish", "cy": "dgo"}
    model = train([batch_of(POSTS)], {"pet": labels}, Plan(roomy=True))
    assert model.attributes[0].classes == ("cat", "dog", "fish")


def test_one_label_of_each_class_is_enough():
    model = byline.train(POSTS, few_of(2), "pet")
    assert accuracy(model, NEW) > 0.95
    assert max(each.probability for each in said(model, NEW).values()) <= 0.75


def test_the_labels_alone_are_used_where_they_do_better():
    """A rare word tells the pet, and the authors divide by something else."""
    random = np.random.default_rng(0)

    def posts_of(prefix):
        posts = make_posts(prefix, 200, 8000, signal=0)
        for post in posts:
            side = int(post["author"].split("-")[1]) // 2 % 7
            post["text"] += "".join(f" side{side}x{n}" for n in random.integers(9, size=9))
            post["text"] += f" {pet_of(post['author'])}" * (random.random() < 0.15)
        return posts

    model = byline.train(posts_of("known"), few_of(30), "pet")
    assert model.card.fits[0].weak is Weak.NONE
    assert accuracy(model, posts_of("new")) > 0.95


def test_many_labels_leave_the_unlabelled_out():
    posts = make_posts("known", 300, 6000)
    theirs = [post for post in posts if post["author"] in few_of(101)]
    assert len({byline.train(each, few_of(101), "pet").name for each in (posts, theirs)}) == 1


def test_lopsided_labels_do_not_drown_the_posts():
    labels = {author: pet for author, pet in few_of(16).items() if pet == "cat"} | few_of(3)
    assert accuracy(byline.train(POSTS, labels, "pet"), NEW) > 0.95


@pytest.mark.parametrize("method", ["auto", "em"])
def test_a_known_share_is_met(method):
    posts = make_posts("known", 400, 24_000, signal=0.06)
    skewed = [p for p in posts if (n := int(p["author"][6:])) % 2 or n < 100]
    model = byline.train(skewed, few_of(6), "pet", weak=method, shares={"pet": {"Cat": 0.8}})
    found = Counter(each.label for each in said(model, skewed).values())
    assert found["cat"] / found.total() == pytest.approx(0.8, abs=0.06)


def test_labels_that_mean_nothing_give_little_confidence():
    noise = make_posts("known", 120, 6000, signal=0)
    models = (
        byline.train(noise, dict([*few_of(120).items()][n : n + 10]), "pet")
        for n in range(0, 60, 10)
    )
    sureness = [each.probability for model in models for each in said(model, noise).values()]
    assert np.mean(sureness) < 0.65


@given(
    st.sampled_from(Codec),
    st.integers(2, 5),
    st.floats(0.6, 0.99),
    st.lists(st.floats(-1e4, 1e4), min_size=20, max_size=20),
)
def test_no_codec_takes_a_probability_far_past_the_ceiling(codec, classes, ceiling, sums):
    attribute = Attribute("pet", tuple("abcde"[:classes]))
    coder = Coder(Layout((attribute,), codec, () if codec is Codec.EXACT else (4.0,)))
    rules = Rules.of(Prior.of([0] * attribute.scores, 5).capped(ceiling), PLAIN)
    sums = np.array(sums, np.float32).reshape(4, 5)[:, : attribute.scores].copy()
    scores = Scores(sums, np.full(4, 9), np.arange(4, dtype=np.uint64))
    means = fold(coder, rules, scores, np.zeros(4, np.int64), coder.fresh(1)).means
    assert (
        max(each["pet"].probability for each in labels_of([attribute], means, PLAIN))
        <= ceiling + 1e-6
    )


def test_ridge_agrees_with_a_plain_one():
    sample = gather([batch_of(POSTS[:900])], few_of(30))
    usage = Usage.of(corpus_of(sample, "windows", 1), np.ones(30, bool))
    targets, rows = np.random.default_rng(0).normal(size=(30, 1)), usage.frequencies.toarray()
    roots = np.sqrt(usage.counts.sum(axis=0) / usage.totals.sum())
    centred = (rows - np.average(rows, 0, usage.trust)) / roots
    penalty, weighed = np.median((centred**2).sum(axis=1)), centred.T * usage.trust
    plain = np.linalg.solve(weighed @ centred + penalty * np.eye(len(roots)), weighed @ targets)
    ridge = Ridge(usage)
    assert rows @ ridge.weights(ridge.fit(targets)) == pytest.approx(centred @ plain, abs=1e-3)


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (6, {"weak": "magic"}, "unknown weak method"),
        (6, {"views": "type"}, "views are for co-training"),
        (110, {"weak": "em"}, "needs the posts of 20 unlabelled authors, but has 10"),
        (1, {}, "the labels must differ"),
        (6, {"shares": {"pet": {"cow": 0.5}}}, "no class of pet"),
        (6, {"shares": {"pet": {"cat": 1.5}}}, "between 0 and 1"),
        (6, {"shares": {"pet": {"cat": 0.2, "dog": 0.2}}}, "must add up to 1"),
        (6, {"shares": {"home": {"north": 0.5}}}, "not among the attributes"),
    ],
)
def test_what_cannot_be_done_is_named(count, options, message):
    with pytest.raises(BylineError, match=message):
        byline.train(POSTS, few_of(count), "pet", **options)


def test_cross_validation_uses_the_unlabelled_too():
    found = byline.evaluate(POSTS, few_of(6), attributes="pet", folds=3).attributes["pet"]
    assert (found.authors, found.curves["compact"][-1].accuracy) == (6, 1)


def test_suggestions_go_to_the_kinds_of_author_that_have_no_label():
    posts = make_rich_posts("known", 120, 12_000)
    kinds = {(facts_of(a)["pet"], facts_of(a)["home"]) for a in byline.suggest(posts, count=6)}
    assert len({pet for pet, _ in kinds}) == 2
    assert len({home for _, home in kinds}) == 3
    cats = {author: pet for author, pet in few_of(12).items() if pet == "cat"}
    assert pet_of(byline.suggest(POSTS, cats, "pet", count=1)[0]) == "dog"
    assert sorted(byline.suggest(POSTS, few_of(117), "pet")) == [f"known-11{n}" for n in (7, 8, 9)]
    with pytest.raises(BylineError, match="every author of these posts has a label"):
        byline.suggest(POSTS, few_of(120), "pet")


def test_suggestions_are_rows_to_fill_in_that_no_spreadsheet_runs(tmp_path):
    posts = write_posts(tmp_path / "p", [post | {"author": "@" + post["author"]} for post in POSTS])
    labels = write_few(tmp_path / "l", {"@known-0": "dog", "@known-1": "cat"})
    shown = command("suggest", posts, "--labels", labels, "--attribute", "pet", "--count", 5).stdout
    header, *rows = csv.reader(shown.splitlines())
    assert (header, [row[0][:2] + row[1] for row in rows]) == (["author", "pet"], ["'@"] * 5)
    labels.write_text(labels.read_text() + shown.replace(",\n", ",cat\n"))
    authors = read_truth(labels, ["pet"])["pet"].keys()
    assert (len(authors), {author[0] for author in authors}) == (7, {"@"})
