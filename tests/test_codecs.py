"""One set of invariants, run over every codec."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import softmax

from benchmarks import averaging
from byline.choices import Codec
from byline.state import compact, morris, reservoir
from byline.state.bands import THRESHOLDS
from byline.state.coder import Coder
from byline.state.fold import Rules, Scores, fold
from byline.state.layout import PLAIN, Attribute, Layout, Policy, Prior
from byline.state.rounding import round_at_random, round_to_grid, uniform

LIMIT = 8.0
PRIOR = Prior((0.3,), (20.0,))
RULES = Rules.of(PRIOR, PLAIN)
EVEN_CHANCES = (np.arange(2000) + 0.5) / 2000


@pytest.fixture(params=Codec, scope="module")
def coder(request):
    limits = () if request.param is Codec.EXACT else (LIMIT,)
    return Coder(Layout((Attribute("pet", ("cat", "dog")),), request.param, limits))


def scores_of(sums, counts, seed=0):
    seeds = np.random.default_rng(seed).integers(2**64, size=len(sums), dtype=np.uint64)
    return Scores(np.array(sums, np.float32).reshape(-1, 1), np.array(counts, np.int64), seeds)


def one_author(coder, scores, states=None, prior=PRIOR):
    states = states or coder.fresh(1)
    return fold(
        coder, Rules.of(prior, PLAIN), scores, np.zeros(len(scores.counts), np.int64), states
    ), states


def assert_unbiased(values, expected):
    assert abs(values.mean() - expected) <= 4 * values.std() / np.sqrt(len(values)) + 1e-6


posts = st.lists(st.tuples(st.floats(-500, 500), st.integers(0, 80)), min_size=1, max_size=40)


def test_size(coder):
    (state,) = coder.dump(coder.fresh(1))
    assert len(state) == coder.size == (8 if coder.grids.means.size == 0 else 2)


@pytest.mark.parametrize("history", [[], [(30.0, 25), (-70.0, 60)]])
@pytest.mark.parametrize(("total", "count"), [(3.0, 1), (-0.2, 7), (45.0, 30), (-60.0, 3)])
def test_each_step_is_unbiased(coder, history, total, count):
    """The last case lies beyond m′, so the reservoir rewrites history."""
    _, start = one_author(coder, scores_of([s for s, _ in history], [z for _, z in history]))
    (mean,), seen = (column[0] for column in coder.read(start))
    mean = mean if history else PRIOR.means[0]
    tries = 40_000
    states = coder.load(coder.dump(start) * tries) if history else coder.fresh(tries)
    trace = fold(
        coder, RULES, scores_of([total] * tries, [count] * tries), np.arange(tries), states
    )
    weight = PRIOR.weights[0] + seen
    assert_unbiased(trace.means[:, 0], (weight * mean + total) / (weight + count))
    assert_unbiased(trace.counts, seen + count)


def test_a_long_stream_ends_near_the_true_mean(coder):
    rng, authors, length = np.random.default_rng(1), 400, 200
    counts = rng.integers(1, 60, authors * length)
    sums = rng.normal(1.5 * counts, 6 * np.sqrt(counts))
    states = coder.fresh(authors)
    fold(coder, RULES, scores_of(sums, counts), np.arange(authors * length) % authors, states)
    means, seen = coder.read(states)
    assert means.mean() == pytest.approx(1.5, abs=0.05)
    assert_unbiased(seen, counts.sum() / authors)


@pytest.mark.parametrize("sign", [1, -1])
def test_saturates_and_never_wraps(coder, sign):
    most = coder.load([b"\0" * (coder.size // 2) + b"\xff" * (coder.size // 2)])
    ceiling = coder.read(most)[1][0]
    trace, states = one_author(coder, scores_of([sign * 1e13] * 50, [10**9] * 50))
    assert np.all(np.diff(trace.counts) >= 0)
    assert np.all(trace.counts <= ceiling)
    assert trace.means[-1, 0] == pytest.approx(sign * (LIMIT if coder.size == 2 else 1e4), rel=1e-4)
    assert coder.read(coder.load(coder.dump(states)))[1] == trace.counts[-1]
    assert one_author(coder, scores_of([1.0], [10**9]), most)[0].counts[0] == ceiling


@given(posts, st.sets(st.integers(0, 40)))
def test_repeatable_and_independent_of_batch_boundaries(coder, posts, cuts):
    scores = scores_of(*zip(*posts, strict=True))
    whole, final = one_author(coder, scores)
    stored, traces = None, []
    for rows in np.split(np.arange(len(posts)), sorted(cuts)):
        trace, states = one_author(coder, scores.take(rows), coder.load([stored]))
        stored = coder.dump(states)[0] if states.known[0] else None
        traces.append(trace)
    for at_once, in_parts in zip(whole, zip(*traces, strict=True), strict=True):
        assert np.array_equal(at_once, np.concatenate(in_parts))
    assert stored == (coder.dump(final)[0] if final.known[0] else None)


def test_a_post_with_no_known_ngram_changes_nothing(coder):
    trace, states = one_author(coder, scores_of([0.0], [0]))
    assert not states.known[0]
    assert not trace.due[0]
    before = coder.dump(one_author(coder, scores_of([9.0], [4]), states)[1])
    assert coder.dump(one_author(coder, scores_of([0.0], [0]), states)[1]) == before


@given(posts)
def test_an_update_is_due_on_first_evidence_a_new_label_or_a_threshold(coder, posts):
    trace, _ = one_author(coder, scores_of(*zip(*posts, strict=True)))
    expected, last = [], None
    for (_, count), (mean,) in zip(posts, trace.means, strict=True):
        probability = 1 / (1 + np.exp(-abs(mean)))
        standing = mean > 0, sum(probability >= threshold for threshold in THRESHOLDS)
        expected.append(count > 0 and standing != last)
        last = standing if count else last
    assert trace.due.tolist() == expected


def test_with_no_prior_weight_the_first_post_sets_the_mean(coder):
    trace, _ = one_author(coder, scores_of([20.0], [10]), prior=Prior((0.0,), (0.0,)))
    assert trace.means[0, 0] == pytest.approx(2, abs=0.15)


@given(posts)
def test_exact_is_the_closed_form(posts):
    coder = Coder(Layout((Attribute("pet", ("cat", "dog")),), Codec.EXACT, ()))
    sums, counts = np.array([(total if count else 0, count) for total, count in posts]).T
    trace, _ = one_author(coder, scores_of(sums, counts))
    expected = (20 * 0.3 + sums.cumsum()) / (20 + counts.cumsum())
    assert trace.means[:, 0] == pytest.approx(expected, abs=1e-3)
    assert trace.counts.tolist() == counts.cumsum().tolist()


@given(st.integers(0, 254), st.floats(-3, 3), st.floats(0, 1))
def test_rounding_is_the_same_wherever_the_search_begins(code, steps, chance):
    grid = compact.means(LIMIT)
    value = grid[code] + steps * np.gradient(grid)[code]
    assert len({round_to_grid(grid, value, chance, near) for near in range(256)}) == 1


@given(st.floats(-LIMIT, LIMIT))
def test_rounding_picks_a_neighbour_and_is_right_on_average(value):
    grid = compact.means(LIMIT)
    picked = np.array([round_to_grid(grid, value, chance) for chance in EVEN_CHANCES])
    assert np.ptp(picked) <= 1
    assert grid[picked].mean() == pytest.approx(value, abs=1e-3)
    wholes = [round_at_random(value, chance) for chance in EVEN_CHANCES]
    assert np.mean(wholes) == pytest.approx(value, abs=1e-3)


def test_draws_from_one_seed_are_uniform_and_independent():
    draws = np.array([[uniform(np.uint64(seed), n) for n in range(3)] for seed in range(1, 5000)])
    assert np.abs(np.sort(draws, axis=0).T - np.linspace(0, 1, len(draws))).max() < 0.03
    assert np.abs(np.corrcoef(draws.T) - np.eye(3)).max() < 0.05


@pytest.mark.parametrize(("counts", "base"), [(compact.COUNTS, 1.05), (reservoir.COUNTS, 1.3)])
def test_morris_error_is_as_stated(counts, base):
    rng, estimates = np.random.default_rng(0), []
    for _ in range(400):
        code = 0
        for chance in rng.random(2000):
            code = morris.add(counts, code, 3, chance)
        estimates.append(counts[code] / 6000)
    assert_unbiased(np.array(estimates), 1)
    assert np.std(estimates) == pytest.approx(np.sqrt((base - 1) / 2), rel=0.2)


def test_rewriting_history_clamps_at_the_ends():
    assert reservoir.rewrite_history(250.0, 255, 0.5, True, 0.5) == reservoir.SIZE
    assert reservoir.rewrite_history(5.0, 255, 0.5, False, 0.5) == 0


MIXED = (
    Attribute("home", ("n", "s", "w")),
    Attribute("born", (), 1960, 10),
    Attribute("pet", ("c", "d")),
)
mixed_posts = st.lists(
    st.tuples(st.lists(st.floats(-60, 60), min_size=5, max_size=5), st.integers(0, 9)),
    min_size=1,
    max_size=30,
)


@pytest.mark.parametrize("codec", Codec)
@given(mixed_posts, st.sampled_from([0, 0.45, 0.85]))
def test_many_attributes_share_a_count_and_any_of_them_makes_an_update_due(codec, posts, least):
    coder = Coder(Layout(MIXED, codec, () if codec is Codec.EXACT else (8.0, 4.0, 6.0)))
    assert coder.size == (24 if codec is Codec.EXACT else 6)
    sums, counts = zip(*posts, strict=True)
    scores = scores_of(counts, counts)._replace(sums=np.array(sums, np.float32))
    prior, author = Prior((0.1, 0.2, -0.3, 0, 0), (20.0,) * 5), np.zeros(len(posts), np.int64)
    trace = fold(coder, Rules.of(prior, Policy(least)), scores, author, coder.fresh(1))

    def shown(chances):
        label = chances.argmax() if chances.max() >= least else None
        return label, sum(chances.max() >= threshold for threshold in THRESHOLDS)

    expected, last = [], None
    for count, means in zip(counts, trace.means, strict=True):
        home, pet = softmax(means[:3]), softmax([0, means[4]])
        assume(means[4] == 0 or abs(means[4]) > 1e-9)
        standing = shown(home), np.floor(means[3] * 5), shown(pet)
        expected.append(count > 0 and standing != last)
        last = standing if count else last
    assert trace.due.tolist() == expected
    assert codec is Codec.EXACT or (np.abs(trace.means) <= np.array([8, 8, 8, 4, 6]) + 1e-9).all()


def test_a_moving_mean_follows_an_author_who_changes(coder):
    scores, author = scores_of([20.0] * 300 + [-20.0] * 60, [10] * 360), np.zeros(360, np.int64)
    plain, moving = (
        fold(coder, Rules.of(PRIOR, Policy(0, most)), scores, author, coder.fresh(1))
        for most in (0, 100)
    )
    assert plain.means[-1, 0] > 0.5
    assert moving.means[-1, 0] == pytest.approx(-2, abs=0.3)
    assert moving.counts.tolist() == plain.counts.tolist()


def test_a_reservoirs_error_falls_as_its_bits_grow():
    truth, estimates = averaging.run(streams=150)
    four, eight, twelve = (np.abs(each - truth).mean() for each in estimates.values())
    assert four > 2 * eight > 2 * twelve
