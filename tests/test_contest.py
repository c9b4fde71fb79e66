"""Whether a new model may replace the one in use."""

import numpy as np
import pytest

import byline
from byline.evaluation.contest import contest, judges_among
from byline.training.gathering import gather
from tests.support.synthetic import batch_of, few_of, make_posts

POSTS, LABELS = make_posts("known", 100, 4000), few_of(100)
SAMPLE = gather([batch_of(POSTS)], LABELS)
SWAPPED = {author: "cat" if pet == "dog" else "dog" for author, pet in LABELS.items()}


def model_of(labels, count, posts=POSTS):
    return byline.train(posts, dict(list(labels.items())[:count]), "pet", weak="none")


def verdict(challenger, holder, count=100):
    truth = {"pet": few_of(count)}
    chosen = judges_among(SAMPLE.names, truth, {}, holder)
    judges = SAMPLE.of(np.isin(SAMPLE.names, list(chosen)))
    return contest(challenger, holder, judges, truth, SAMPLE.names)


@pytest.fixture(scope="module")
def good():
    return model_of(LABELS, 60)


def test_judges_are_a_fifth_and_new_to_the_holder(good):
    assert judges_among(SAMPLE.names, {"pet": few_of(49)}, {}, None) == set()
    judges = judges_among(SAMPLE.names, {"pet": LABELS}, {}, good)
    assert (len(judges), judges & few_of(60).keys()) == (20, set())
    crowd = few_of(5000)
    assert len(judges_among(list(crowd), {"pet": crowd}, {}, None)) == 200


def test_a_group_judges_whole_and_only_if_none_of_it_was_met(good):
    groups = {f"known-{n}": f"pair-{n % 30 if n >= 40 else n - 100}" for n in range(100)}
    judges = judges_among(SAMPLE.names, {"pet": LABELS}, groups, good)
    assert judges == {f"known-{n}" for n in (*range(60, 70), *range(90, 100))}


def test_a_worse_model_loses_and_an_equal_or_better_one_wins(good):
    bad = model_of(SWAPPED, 60)
    pairs = (bad, good), (good, good), (good, bad)
    assert [verdict(*pair).passed for pair in pairs] == [False, True, True]


def test_the_test_is_waived_only_for_few_labels(good):
    bad = model_of(SWAPPED, 40)
    assert verdict(bad, good, 49) == (
        True,
        "pet has 49 labelled authors, under 50, so its test is waived",
    )
    assert verdict(good, model_of(LABELS, 45), 52).passed
    passed, reason = verdict(good, good, 65)
    assert (passed, "only 5 labelled authors" in reason) == (False, True)


def test_a_model_that_has_learnt_nothing_never_wins(good):
    flat = model_of(LABELS, 20, make_posts("known", 100, 4000, signal=0))
    for holder in (None, good):
        assert verdict(flat, holder, 20) == (
            False,
            "it would give every author the same pet; label more",
        )
