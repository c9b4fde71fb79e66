"""Whether a new model may replace the one in use."""

import numpy as np
import pytest

import byline
from byline.evaluation.contest import contest
from byline.evaluation.judges import panel_among
from byline.training.gathering import gather
from byline.training.plan import Plan
from tests.support.synthetic import batch_of, few_of, make_posts

POSTS, LABELS = make_posts("known", 100, 4000), few_of(100)
SAMPLE = gather([batch_of(POSTS)], LABELS)
SWAPPED = {author: "cat" if pet == "dog" else "dog" for author, pet in LABELS.items()}


def model_of(labels, count, posts=POSTS):
    return byline.train(posts, dict(list(labels.items())[:count]), "pet", weak="none")


def judges_among(authors, truth, groups, holder):
    return panel_among(authors, truth, Plan(groups=groups), holder).judges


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


def test_no_class_loses_the_authors_that_it_needs():
    first = sorted(judges_among(SAMPLE.names, {"pet": LABELS}, {}, None))
    truth = {
        "pet": LABELS | dict.fromkeys(first[:3], "fish"),
        "home": {first[3]: "n", first[4]: "s"},
    }
    judges = judges_among(SAMPLE.names, truth, {}, None)
    assert (len(judges), len(judges & {*first[:3]}), judges & {*first[3:5]}) == (20, 1, set())


def test_a_group_too_large_for_the_panel_judges_all_the_same():
    groups = {f"known-{n}": f"site-{n // 25}" for n in range(100)}
    assert len(judges_among(SAMPLE.names, {"pet": LABELS}, groups, None)) == 25


def test_those_whom_a_weak_method_read_do_not_judge_it_but_are_kept_for_the_next():
    weak = byline.train(POSTS, few_of(10), "pet")
    held_out, judges = panel_among(SAMPLE.names, {"pet": LABELS}, Plan(), weak)
    assert (len(held_out), judges) == (20, set())


def test_the_test_is_waived_only_for_few_labels(good):
    bad = model_of(SWAPPED, 40)
    reason = "pet has 49 labelled authors, under 50, so its test is waived"
    assert verdict(bad, model_of(LABELS, 45), 49) == (True, reason, True)
    assert verdict(good, model_of(LABELS, 45), 52).passed
    for count, lack in [(40, "40 labelled authors, under 50"), (65, "5 authors to spare")]:
        passed, reason, _ = verdict(bad, good, count)
        assert (passed, lack in reason, "learnt from 60" in reason) == (False, True, True)


def test_a_model_that_has_learnt_nothing_never_wins(good):
    flat = model_of(LABELS, 20, make_posts("known", 100, 4000, signal=0))
    for holder in (None, good):
        assert verdict(flat, holder, 20)[:2] == (
            False,
            "it would give every author the same pet; label more",
        )
