from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from byline import model_file
from byline.choices import Codec, Kind, Recipe
from byline.errors import BylineError
from byline.evaluation.trial import Trial
from byline.explain import explain
from byline.model import Attempt
from byline.replay import Replay
from byline.state.coder import Coder
from byline.state.fold import Scores
from byline.state.layout import Attribute, Prior
from byline.strings import Strings
from byline.text.alphabet import current_alphabet
from byline.text.ngrams import Style, all_ngrams
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary
from byline.training.calibration import calibrate
from byline.training.corpus import Corpus, Sieve
from byline.training.gathering import gather
from byline.training.lanes import LANES, STEPS, WEIGHTS, Examples, Lanes, aligned, descend
from byline.training.limits import choose, search
from byline.training.plan import Plan
from byline.training.task import Task
from byline.training.train import train
from byline.training.windows import Windows
from tests.support.synthetic import TELLING, batch_of, make_posts, pet_of

PET = Attribute("pet", ("cat", "dog"))


def pets(posts):
    return {post["author"]: pet_of(post["author"]) for post in posts}


def labels_after(model, posts):
    updates = Replay(model).update(batch_of(posts))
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
        ({}, "there are none"),
        ({"a-0": "dog", "a-2": "dog"}, "must differ, but all 2 say dog"),
        ({"a-0": "dog", "a-1": "cat", "a-2": "fish"}, "two classes need two authors each"),
        ({"a-0": "dog", "a-1": "cat", "a-2": "dog"}, "dog has 2, cat has 1; label more"),
        ({"a-0": "dog", "a-2": "dog", "absent": "cat"}, "but dog has 2; label more"),
        ({"a-0": "1", "a-1": "2", "a-2": "3"}, "a number needs 4 authors"),
        ({f"a-{n}": str(max(n, 5)) for n in range(30)}, "all have one value"),
        ({f"a-{n}": f"{n},5" for n in range(6)}, "a-0 has '0,5', which is not a number"),
        ({"x": "dog", "y": "cat"}, "none of the 2 labelled authors"),
    ],
)
def test_labels_that_cannot_be_learnt_are_explained(labels, message):
    with pytest.raises(BylineError, match=message):
        train([batch_of(make_posts("a", 6, 100))], {"pet": labels})


@pytest.mark.parametrize("text", ["", "hi"])
def test_too_little_text_is_explained(text):
    posts = [{"author": f"a-{n}", "text": text} for n in range(4)]
    with pytest.raises(BylineError, match="too little text"):
        train([batch_of(posts)], {"pet": pets(posts)})


def test_four_authors_are_enough_to_train_but_not_to_be_sure():
    posts = make_posts("a", 4, 400, signal=0.3)
    labels = labels_after(train([batch_of(posts)], {"pet": pets(posts)}), make_posts("b", 9, 900))
    assert max(each["pet"].probability for each in labels.values()) < 0.9


def test_a_group_is_held_out_together():
    authors = [f"a-{n}" for n in range(60)]
    groups = {author: str(n // 3) for n, author in enumerate(authors)}
    task = Task.of(
        "pet", Kind.CLASSES, authors, {author: pet_of(author) for author in authors}, groups
    )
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


def task_of(truth):
    return Task(PET, 1.0 * truth, np.arange(len(truth)), [])


def test_calibration_undoes_a_scale_and_a_shift_and_ignores_a_useless_term():
    sums, counts, authors, truth = noisy_scores()
    corpus = SimpleNamespace(sample=SimpleNamespace(authors=authors), counts=counts)
    noise = np.random.default_rng(1).normal(size=len(sums))
    inputs = [np.array(terms)[:, :, None] for terms in ([sums], [50 * sums + 3 * counts, noise])]
    plain, skewed = (calibrate(task_of(truth), corpus, terms) for terms in inputs)
    assert skewed.loss == pytest.approx(plain.loss, abs=2e-3)
    assert plain.prior.means[0] == pytest.approx(
        np.log(truth.mean() / (1 - truth.mean())), abs=0.15
    )
    one, other = plain.apply(inputs[0], counts), skewed.apply(inputs[1], counts)
    assert np.corrcoef(one.ravel(), other.ravel())[0, 1] > 0.995


def test_the_search_narrows_the_reservoir_for_weak_evidence():
    sums, counts, authors, truth = noisy_scores()
    seeds = np.arange(1, len(sums) + 1, dtype=np.uint64)

    def limit(scale):
        scores = Scores((scale * sums).astype(np.float32).reshape(-1, 1), counts, seeds)
        trial = Trial(scores, authors, Prior((0.0,), (200.0,)), 1)
        return choose(search(task_of(truth), trial, Codec.RESERVOIR), Recipe.WINDOWS)

    assert limit(1) < limit(50)


def test_the_paper_chooses_its_limit_by_wrong_labels_and_the_default_by_loss():
    attempts = [
        Attempt(1, 0.10, 0.5),
        Attempt(2, 0.11, 0.3),
        Attempt(4, 0.12, 0.301),
        Attempt(8, 0.2, 0.4),
    ]
    assert [choose(attempts, recipe) for recipe in (Recipe.PAPER, Recipe.WINDOWS)] == [1, 4]


def test_each_lane_descends_as_plain_numpy_does():
    rng, starts = np.random.default_rng(0), np.arange(0, 300, 6)
    features = rng.integers(20, size=310).astype(np.uint32)
    scales, kinds = rng.random(50, np.float32), rng.integers(3, size=50, dtype=np.int32)
    examples = Examples(starts, starts + 9, rng.integers(4, size=50), scales, kinds)
    lanes = Lanes(aligned(20, 2), aligned(), aligned(4), aligned(4), aligned(3))
    lanes.importance[:] = rng.random((3, LANES))
    lanes.table[:, STEPS], lanes.targets[:] = rng.random((20, LANES)), rng.random((4, LANES))
    lanes.taught[:] = rng.random((4, LANES)) < 0.7
    descend(features, examples, lanes)
    weights, bias = np.zeros((20, LANES)), np.zeros(LANES)
    for start, end, author, scale, kind in zip(*examples, strict=True):
        uses = np.bincount(features[start:end], minlength=20)
        error = lanes.targets[author] - expit(scale * uses @ weights + bias)
        error *= lanes.taught[author] * lanes.importance[kind]
        weights, bias = (
            weights + np.outer(uses, error * scale) * lanes.table[:, STEPS],
            bias + 0.002 * error,
        )
    assert lanes.table[:, WEIGHTS] == pytest.approx(weights, abs=1e-4)


def test_training_and_scoring_see_the_same_features():
    """Known words hold their pieces' weights, and unknown ones are scored by them."""
    posts = make_posts("a", 9, 300)
    for number, post in enumerate(posts):
        post["text"] += f" whiskers{number % 70} lalalalala{number % 3}"
    sample = gather([batch_of(posts)], pets(posts), bounded=True)
    corpus = Corpus.of(sample, current_alphabet(), Windows.style, Sieve(5, 3, 10**6))
    weights = np.random.default_rng(0).standard_normal((len(corpus.hashes), LANES + 3), np.float32)
    scorer = Scorer(
        corpus.alphabet, corpus.style, Vocabulary(corpus.hashes), corpus.parts @ weights
    )
    sums, counts = scorer.score(sample.texts)
    assert not corpus.is_ngram.all()
    assert counts.tolist() == corpus.counts.tolist()
    assert sums == pytest.approx(corpus.sums(weights), abs=1e-4)


def test_a_corpus_counts_each_authors_features_as_plain_numpy_does():
    posts = make_posts("a", 9, 300)
    for number, post in enumerate(posts):
        post["text"] += f" purr purr incomprehensibilities{number % 3}" * (number % 2)
    sample = gather([batch_of(posts)], pets(posts))
    corpus = Corpus.of(sample, current_alphabet(), Windows.style, Sieve(5, 3, 10**6))
    plain = np.zeros(corpus.by_author.shape)
    np.add.at(plain, (np.repeat(sample.authors, np.diff(corpus.offsets)), corpus.features), 1)
    assert np.array_equal(corpus.by_author.toarray(), plain)
    assert np.array_equal(corpus.uses, plain.sum(axis=0))
    assert np.array_equal(corpus.users, np.count_nonzero(plain, axis=0))


def test_one_attribute_is_fitted_the_same_before_and_after_another():
    posts = make_posts("a", 30, 900)
    weights = train([batch_of(posts)], {"pet": pets(posts), "again": pets(posts)}).scorer.weights
    assert weights.any()
    assert np.array_equal(weights[:, 0], weights[:, 1])


def test_the_papers_recipe_is_liblinear_on_relative_frequencies():
    posts = [*make_posts("a", 40, 2000), {"author": "a-99", "text": "bark " * 50}]
    model = train([batch_of(posts)], {"pet": pets(posts)}, Plan(Recipe.PAPER))
    scorer, (fit,), authors = model.scorer, model.card.fits, [f"a-{n}" for n in range(40)]
    shares = np.zeros((40, len(scorer.vocabulary)))
    for row, author in enumerate(authors):  # the author of one post is no example
        texts = Strings.of([post["text"] for post in posts if post["author"] == author])
        found = scorer.vocabulary.find(all_ngrams(texts, scorer.alphabet, scorer.style)[0])
        np.add.at(shares[row], found[found >= 0], 1 / (found >= 0).sum())
    plain = LogisticRegression(C=fit.strength, solver="liblinear").fit(
        shares, list(map(pet_of, authors))
    )
    assert shares @ scorer.weights[:, 0] == pytest.approx(plain.decision_function(shares), abs=0.02)
    assert (fit.prior_weight, scorer.style) == (0, Style(symbols=True))


def test_the_papers_recipe_explains_authors_with_too_few_posts():
    posts = make_posts("a", 200, 400)
    with pytest.raises(BylineError, match="authors with 10 posts or more"):
        train([batch_of(posts)], {"pet": pets(posts)}, Plan(Recipe.PAPER))


def test_an_explanation_adds_up_to_what_the_exact_codec_says(model):
    text = "Purr purr, word3 zebra word333"
    explanation = explain(model, text)
    (update,) = Replay(model, Codec.EXACT).update(batch_of([{"author": "a", "text": text}]))
    assert explanation.labels == update.labels
    assert "zebra" in explanation.unknown
    log_odds = explanation.prior[0] + sum(pull for (pull,) in explanation.pulls.values())
    assert 1 / (1 + np.exp(log_odds)) == pytest.approx(update.labels["pet"].probability, abs=1e-4)


def test_a_word_that_everyone_uses_still_counts_by_how_often(model):
    assert explain(model, "purr").labels["pet"].probability > 0.55
