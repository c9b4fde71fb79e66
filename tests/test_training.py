import numpy as np
import pytest

from byline import model_file
from byline.choices import Codec
from byline.errors import BylineError
from byline.evaluation.curves import Trial
from byline.explain import explain
from byline.replay import Labeller
from byline.state.coder import Coder
from byline.state.fold import Scores
from byline.state.layout import Attribute, Layout, Prior
from byline.training.calibration import calibrate
from byline.training.limits import search_limit
from byline.training.task import Task
from byline.training.train import train
from tests.support.synthetic import TELLING, batch_of, make_posts, pet_of

PET = Attribute("pet", ("cat", "dog"))


def pets(posts):
    return {post["author"]: pet_of(post["author"]) for post in posts}


def labels_after(model, posts):
    updates = Labeller(model).update(batch_of(posts))
    return {update.author: update.labels for update in updates}


def test_new_authors_are_labelled_rightly_and_with_honest_probabilities(model):
    for count, least in ((2000, 0.65), (60_000, 0.98)):
        labels = labels_after(model, make_posts("new", 2000, count, seed=2))
        right = np.mean([each["pet"].label == pet_of(author) for author, each in labels.items()])
        assert right > least
        sureness = np.mean([each["pet"].probability for each in labels.values()])
        assert sureness == pytest.approx(right, abs=0.05)


def test_the_strongest_ngrams_are_the_telling_words(model):
    for pet, strongest in zip(PET.classes, model.card.fits[0].strongest, strict=True):
        assert all(set(words.split()) & set(TELLING[pet]) for words, _ in strongest[:3])


def test_training_is_repeatable_whatever_the_batches():
    posts = make_posts("a", 30, 900)
    whole = train([batch_of(posts)], {"pet": pets(posts)})
    parts = train([batch_of(posts[:77]), batch_of(posts[77:], 77)], {"pet": pets(posts)})
    assert model_file.dumps(whole) == model_file.dumps(parts)


@pytest.mark.parametrize("seed", range(3))
def test_text_that_tells_nothing_leaves_everyone_at_the_prior(seed):
    posts = make_posts("a", 40, 1500, seed, signal=0)
    model = train([batch_of(posts)], {"pet": pets(posts)})
    assert not model.card.fits[0].informative
    assert {each["pet"].probability for each in labels_after(model, posts).values()} == {0.5}


def test_attributes_share_one_count_and_may_label_different_authors():
    posts = make_posts("a", 60, 3000)
    sound = {a: "mew" if pet == "cat" else "arf" for a, pet in list(pets(posts).items())[:40]}
    model = train([batch_of(posts)], {"pet": pets(posts), "sound": sound})
    assert Coder(model.layout()).size == 3
    assert [sum(fit.authors) for fit in model.card.fits] == [60, 40]
    labels = labels_after(model, [{"author": "x", "text": "purr nap yarn whiskers"}])["x"]
    assert (labels["pet"].label, labels["sound"].label) == ("cat", "mew")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({}, "have none"),
        ({"a-0": "dog", "a-2": "dog"}, r"exactly two classes.*dog \(2\)"),
        ({"a-0": "dog", "a-1": "cat", "a-2": "fish"}, "exactly two classes"),
        ({"a-0": "dog", "a-1": "cat", "a-2": "dog"}, "class cat has 1 of its authors"),
        ({"x": "dog", "y": "cat"}, "none of the 2 labelled authors"),
    ],
)
def test_labels_that_cannot_be_learnt_are_explained(labels, message):
    with pytest.raises(BylineError, match=message):
        train([batch_of(make_posts("a", 6, 100))], {"pet": labels})


@pytest.mark.parametrize("text", ["", "hi"])
def test_too_little_text_is_explained(text):
    posts = [{"author": f"a-{n}", "text": text} for n in range(6)]
    with pytest.raises(BylineError, match="too little text"):
        train([batch_of(posts)], {"pet": pets(posts)})


def test_four_authors_are_enough_to_train_but_not_to_be_sure():
    posts = make_posts("a", 4, 400, signal=0.3)
    labels = labels_after(train([batch_of(posts)], {"pet": pets(posts)}), make_posts("b", 9, 900))
    assert max(each["pet"].probability for each in labels.values()) < 0.9


def test_a_group_is_held_out_together():
    authors = [f"a-{n}" for n in range(60)]
    groups = {author: str(n // 3) for n, author in enumerate(authors)}
    task = Task.of(PET, authors, {author: pet_of(author) for author in authors}, groups)
    assert np.ptp(task.folds.reshape(-1, 3), axis=1).max() == 0
    assert np.bincount(task.folds).tolist() == [15] * 4


def noisy_scores(authors=400, each=60):
    rng = np.random.default_rng(0)
    truth, author = rng.random(authors) < 0.7, np.repeat(np.arange(authors), each)
    counts = rng.integers(1, 40, len(author))
    return (
        rng.normal(np.where(truth[author], 0.1, -0.1) * counts, np.sqrt(counts)),
        counts,
        author,
        truth,
    )


def test_calibration_undoes_a_scale_and_a_shift():
    sums, counts, authors, truth = noisy_scores()
    plain, skewed = (calibrate(s, counts, authors, truth) for s in (sums, 50 * sums + 3 * counts))
    assert skewed.loss == pytest.approx(plain.loss, abs=2e-3)
    assert plain.prior_mean == pytest.approx(np.log(truth.mean() / (1 - truth.mean())), abs=0.15)
    assert (
        np.corrcoef(plain.apply(sums, counts), skewed.apply(50 * sums + 3 * counts, counts))[0, 1]
        > 0.999
    )


def test_the_search_narrows_the_reservoir_for_weak_evidence():
    sums, counts, authors, truth = noisy_scores()
    seeds = np.arange(1, len(sums) + 1, dtype=np.uint64)

    def limit(scale):
        scores = Scores((scale * sums).astype(np.float32).reshape(-1, 1), counts, seeds)
        prior = Prior((0.0,), (200.0,))
        return search_limit(Trial(scores, authors, truth), PET, Codec.RESERVOIR, prior)

    assert limit(1) < limit(50)


def test_the_curve_weighs_authors_equally_and_drops_short_runs():
    """One author is always right in 7 posts, and another wrong in their only one."""
    authors, truth = np.array([0] * 7 + [1]), np.array([True, False])
    scores = Scores(np.full((8, 1), np.log(3), np.float32), np.ones(8, int), np.ones(8, np.uint64))
    coder = Coder(Layout((PET,), Codec.EXACT, ()))
    curve = Trial(scores, authors, truth).curve(coder, Prior((0.0,), (0.0,)))
    assert [(p.posts, p.authors, round(p.accuracy, 9)) for p in curve] == [
        (1, 2, 0.5),
        (5, 1, 1),
        (None, 2, 0.5),
    ]
    assert curve[0].calibration_error == pytest.approx(0.25)


def test_an_explanation_adds_up_to_what_the_exact_codec_says(model):
    text = "Purr purr, word3 zebra"
    explanation = explain(model, text)
    (update,) = Labeller(model, Codec.EXACT).update(batch_of([{"author": "a", "text": text}]))
    assert explanation.labels == update.labels
    assert "zebra" in explanation.unknown
    log_odds = explanation.prior[0] + sum(pull for (pull,) in explanation.pulls.values())
    assert 1 / (1 + np.exp(log_odds)) == pytest.approx(update.labels["pet"].probability, abs=1e-4)


def test_a_word_that_everyone_uses_still_counts_by_how_often(model):
    assert explain(model, "purr").labels["pet"].probability > 0.55
