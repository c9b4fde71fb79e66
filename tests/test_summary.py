"""Shares without names: `replay --summary`, and `Labeller.summary`."""

import csv
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.special import softmax

import byline as library
from byline.choices import Codec
from byline.state.coder import Coder, States
from byline.summary import census
from byline.summary.mixture import unmix
from byline.summary.summary import LEAST_AUTHORS, summarise
from tests.support import synthetic
from tests.support.application import byline
from tests.support.variants import variant

STORED = Path(__file__).parent / "stored"


def audience(cats, dogs, seed=1):
    """One post by each of so many cat and dog owners."""
    wanted, posts = {"cat": cats, "dog": dogs}, []
    for post in synthetic.make_posts("new", 10**12, 3 * (cats + dogs) + 50, seed):
        if wanted[pet := synthetic.pet_of(post["author"])]:
            wanted[pet] -= 1
            posts.append(post)
    return posts


def summary_of(model, posts, **settings):
    (labeller := library.Labeller(model, emit=None, **settings)).update(posts)
    return labeller.summary()


def calibrated(random, sizes, distance):
    """True likelihoods of authors of classes that are normal curves about different corners."""
    corners = distance * np.eye(len(sizes))
    points = np.repeat(corners, sizes, axis=0) + random.normal(size=(sum(sizes), len(sizes)))
    return softmax(distance * points, axis=1)


@pytest.mark.parametrize("codec", Codec)
@pytest.mark.parametrize("cats", [300, 1500, 2700])
def test_shares_are_corrected_in_every_codec(model, codec, cats):
    shares = summary_of(model, audience(cats, 3000 - cats), codec=codec).shares["pet"]
    cat, true = shares["cat"], cats / 3000
    assert cat.low < true < cat.high
    assert abs(cat.share - true) < max(abs(cat.counted - true) / 2, 0.03)
    assert cat.share + shares["dog"].share == pytest.approx(1, abs=0.0011)


@pytest.mark.parametrize("sizes", [(60, 240), (285, 15), (150, 90, 45, 15), (30,) * 10])
def test_intervals_hold_the_truth_as_often_as_they_say(sizes):
    """With error rates that are all but known, chance is what is left."""
    random, true, labelled = np.random.default_rng(0), np.divide(sizes, 300), [1e4] * len(sizes)
    draws = (calibrated(random, sizes, 1.5) for _ in range(300))
    found = [unmix(each, np.full(300, 30), np.array(labelled), 0) for each in draws]
    shares, variances = np.array(found).transpose(1, 0, 2)
    assert np.abs(shares.mean(axis=0) - true).max() < 0.025
    assert 0.93 < np.mean(np.abs(shares - true) <= 1.96 * np.sqrt(variances)) < 0.995


def test_doubt_of_the_error_rates_is_that_of_so_many_labelled_authors():
    """However many authors are summed up, the interval is as wide as their teachers leave it."""
    likelihoods, evidence = calibrated(np.random.default_rng(0), (50_000,) * 2, 1), np.ones(10**5)
    few, many = (unmix(likelihoods, evidence, np.full(2, n), 0).variances[0] for n in (40.0, 640.0))
    beliefs = likelihoods[:50_000, 0]
    assert few == pytest.approx(beliefs.var() / 80 / (2 * beliefs.mean() - 1) ** 2, rel=0.25)
    assert few / many == pytest.approx(16, rel=0.25)


def test_those_who_write_most_do_not_speak_for_the_rest():
    random = np.random.default_rng(0)
    likelihoods = np.vstack(
        [calibrated(random, (900, 100), 1.2), calibrated(random, (100, 900), 6)]
    )
    found = unmix(likelihoods, np.repeat([30, 3000], 1000), np.full(2, 500.0), 0)
    assert found.shares[0] == pytest.approx(0.5, abs=0.025)


def test_a_minimum_probability_changes_nothing(model):
    posts = audience(100, 400)
    assert summary_of(model, posts, min_probability=0.95) == summary_of(model, posts)


def test_shares_given_at_training_are_divided_out(training_files, model):
    tilted = library.train(*training_files, "pet", shares={"pet": {"cat": 0.15}})
    plain, found = (
        summary_of(m, audience(1400, 600)).shares["pet"]["cat"] for m in (model, tilted)
    )
    assert found.counted < plain.counted - 0.2
    assert found.share == pytest.approx(plain.share, abs=0.01)


def test_authors_with_no_evidence_are_counted_apart(model):
    posts, silent = audience(10, 30), [(f"quiet-{n}", "zzz") for n in range(500)]
    found = summary_of(model, [*posts, *silent])
    assert (found.authors, found.without_evidence) == (40, 500)
    assert found.shares == summary_of(model, posts).shares


def test_too_few_authors_to_hide_one_are_refused(model):
    silent = [(f"quiet-{n}", "zzz") for n in range(50)]
    with pytest.raises(library.BylineError, match="needs 20 authors with evidence"):
        summary_of(model, [*audience(9, LEAST_AUTHORS - 10), *silent])
    assert summary_of(model, audience(10, LEAST_AUTHORS - 10)).authors == LEAST_AUTHORS


def test_a_model_that_tells_nothing_allows_any_share(training_files):
    labels = {f"known-{n}": "ab"[n // 2 % 2] for n in range(80)}
    blind = library.train(training_files[0], labels, "coin")
    found = summary_of(blind, audience(900, 100)).shares["coin"]["a"]
    assert (found.low, found.share, found.high) == (0, 0.5, 1)


def test_a_model_that_tells_next_to_nothing_allows_nearly_any(model):
    faint = variant(model, factor=0.01, prior_means=(0.0,))
    found = summary_of(faint, audience(100, 100)).shares["pet"]["cat"]
    assert found.high - found.low > 0.9


def test_a_class_that_was_not_learnt_may_have_any_share(rich):
    model = library.load(rich.model)
    pet, home, born = model.card.fits
    fits = [pet, msgspec.structs.replace(home, authors=(30, 30, 0)), born]
    lacking = replace(model, card=msgspec.structs.replace(model.card, fits=fits))
    north, south, west = summary_of(lacking, rich.new).shares["home"].values()
    assert (west.low, west.share, west.high) == (0, 0, 1)
    assert north.share + south.share == pytest.approx(1, abs=0.0011)


@pytest.mark.parametrize("classes", [2, 3, 60])
@pytest.mark.parametrize("distance", [0, 1e-6, 1, 5])
def test_authors_who_all_wrote_the_same_still_have_shares(classes, distance):
    alike = np.repeat(calibrated(np.random.default_rng(0), [1] * classes, distance)[:1], 20, axis=0)
    shares, variances = unmix(alike, np.ones(20), np.full(classes, 5.0), 0)
    assert shares.sum() == pytest.approx(1)
    assert np.all((shares >= 0) & (variances > 0) & np.isfinite(variances))


def test_few_labels_give_a_wider_interval(training_files, model):
    few = library.train(training_files[0], synthetic.few_of(6), "pet")
    wide, narrow = (summary_of(m, audience(200, 800)).shares["pet"]["cat"] for m in (few, model))
    assert wide.low < 0.2 < wide.high
    assert wide.high - wide.low > 2 * (narrow.high - narrow.low)


def test_many_authors_are_sampled_in_bounded_memory(model, monkeypatch):
    coder, random = Coder(model.layout(Codec.EXACT)), np.random.default_rng(0)
    odds = np.log(np.divide(*calibrated(random, (100_000, 400_000), 1.5).T))  # sorted by class
    states = coder.dump(States(odds[:, None], np.full(len(odds), 500), np.ones(len(odds), bool)))
    whole = summarise(model, coder, [states]).shares["pet"]["dog"]
    monkeypatch.setattr(census, "MOST_KEPT", 20_000)
    tracemalloc.start()
    found = summarise(model, coder, (states[at : at + 5000] for at in range(0, len(states), 5000)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < odds.nbytes / 2
    assert (found.authors, found.shares["pet"]["dog"].counted) == (500_000, whole.counted)
    assert found.shares["pet"]["dog"].share == pytest.approx(whole.share, abs=0.015)


@pytest.mark.parametrize("name", ["v1/pets", "v2/rich", "v3/few", "v4/tilted"])
def test_stored_models_give_a_summary(name):
    few, many = (
        summary_of(STORED / f"{name}.byline", posts, moving_mean=0).shares["pet"]["cat"]
        for posts in (audience(200, 600), audience(600, 200))
    )
    assert few.low < 0.25 < few.high
    assert many.low < 0.75 < many.high
    assert many.share - few.share > many.counted - few.counted


def test_models_whose_error_rates_are_unknown_are_refused(model, rich):
    posts = audience(20, 20)
    with pytest.raises(library.BylineError, match="--recipe windows"):
        summary_of(STORED / "v2" / "paper.byline", posts)
    with pytest.raises(library.BylineError, match="--moving-mean 0"):
        summary_of(model, posts, moving_mean=100)
    with pytest.raises(library.BylineError, match="born is a number"):
        summary_of(library.train(rich.known, rich.labels, "born"), posts)


def test_the_command_prints_shares_and_names_nobody(rich, tmp_path):
    done = byline("replay", rich.new, "--model", rich.model, "--summary", cwd=tmp_path)
    found = summary_of(rich.model, rich.new)
    assert list(found.shares) == ["pet", "home"]
    assert "Shares of 120 authors" in done.stdout
    rows = [line.split() for line in done.stdout.splitlines()]
    for label, each in found.shares["home"].items():
        share, low, high, counted = (f"{x:.1%}" for x in msgspec.structs.astuple(each))
        assert [label, share, low, "to", high, counted] in rows
        assert each.low < 1 / 3 < each.high
    assert "born is a number" in done.stderr
    assert "new-" not in done.stdout + done.stderr
    assert list(tmp_path.iterdir()) == []


def test_every_form_holds_the_same_figures(rich, tmp_path):
    command = "replay", rich.new, "--model", rich.model, "--summary"
    found = msgspec.to_builtins(summary_of(rich.model, rich.new))
    for name in ("s.json", "s.csv", "s.parquet"):
        assert byline(*command, "--out", tmp_path / name).stdout == ""
    assert json.loads(byline(*command, "--json").stdout) == found
    assert json.loads((tmp_path / "s.json").read_text()) == found
    rows = [
        {"attribute": name, "label": label, **share, "authors": 120, "without_evidence": 0}
        for name, shares in found["shares"].items()
        for label, share in shares.items()
    ]
    assert pq.read_table(tmp_path / "s.parquet").to_pylist() == rows
    as_text = [{key: str(value) for key, value in row.items()} for row in rows]
    assert list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines())) == as_text


@pytest.mark.parametrize("option", ["--updates", "--state-dir"])
def test_nothing_that_names_authors_goes_with_a_summary(rich, tmp_path, option):
    command = "replay", rich.new, "--model", rich.model, "--summary", option, tmp_path / "names"
    done = byline(*command, check=False)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (1, "", [])
    assert f"{option} would" in done.stderr


def test_damaged_input_gives_no_summary(model_path, stream_file, tmp_path):
    stream_file.write_bytes(stream_file.read_bytes()[:-20])
    (out := tmp_path / "shares.csv").write_text("earlier")
    done = byline(
        "replay", stream_file, "--model", model_path, "--summary", "--out", out, check=False
    )
    assert (done.returncode, out.read_text()) == (1, "earlier")
