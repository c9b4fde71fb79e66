from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byline import model_file
from byline.errors import BylineError
from byline.explain import explain
from byline.text.alphabet import EXPANDS, Alphabet, pack
from tests.support.application import EVERY, by_author, replayed

STORED = Path(__file__).parent / "stored"


def test_a_model_survives_saving_and_is_named_by_its_checksum(model, model_path):
    assert model_file.dumps(model) == model_path.read_bytes()
    assert bytes.fromhex(model.name) in model_path.read_bytes()[:20]


@given(st.data())
def test_any_changed_or_missing_byte_is_refused(model_path, data):
    saved = model_path.read_bytes()
    at = data.draw(st.integers(0, 60) | st.integers(0, len(saved) - 1))
    for damaged in (saved[:at], saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :]):
        with pytest.raises(BylineError):
            model_file.loads(damaged)


def test_another_file_and_a_later_format_are_named_as_such(model_path, training_files):
    with pytest.raises(BylineError, match=r"labels\.csv: not a byline model"):
        model_file.load(training_files[1])
    with pytest.raises(BylineError, match=r"format 5.*upgrade byline"):
        model_file.loads(model_path.read_bytes().replace(b"\n\x04\x00", b"\n\x05\x00", 1))


def test_impossible_contents_are_refused_despite_a_right_checksum(model):
    scorer, (fit,) = model.scorer, model.card.fits
    table = scorer.alphabet.table.copy()
    table[200] = pack(len(scorer.alphabet.pool), EXPANDS, 5) ^ 200
    scorers = [
        replace(scorer, weights=scorer.weights[1:]),
        replace(scorer, weights=scorer.weights * np.nan),
        replace(scorer, weights=scorer.weights * 1e30),
        replace(scorer, alphabet=Alphabet(table, scorer.alphabet.pool)),
        replace(scorer, alphabet=Alphabet(table[:128], scorer.alphabet.pool)),
    ]
    change = msgspec.structs.replace
    fits = [[], [change(fit, limits={})], [change(fit, prior_weight=-1.0)]]
    fits += [[change(fit, prior_means=(0.0, 0.0))], [change(fit, baseline=2.0)]]
    fits += [[fit, fit], [change(fit, authors=(0, 0))], [change(fit, prior_means=(1e300,))]]
    fits += [[change(fit, curve=[change(fit.curve[0], balanced_accuracy=np.nan)])]]
    fits += [[change(fit, attribute=change(fit.attribute, classes=c))] for c in [("a",), (*"abc",)]]
    models = [replace(model, scorer=each) for each in scorers]
    models += [replace(model, card=change(model.card, fits=each)) for each in fits]
    for each in models:
        with pytest.raises(BylineError, match="damaged"):
            model_file.loads(model_file.dumps(each))


def test_a_model_of_format_4_gives_the_same_updates():
    """It was trained on made-up posts, with a share given."""
    updates = replayed(STORED / "v4/tilted.byline", STORED / "v2/later.jsonl", *EVERY)
    assert updates == by_author((STORED / "v4/tilted.jsonl").read_text().splitlines())
    assert model_file.load(STORED / "v4/tilted.byline").card.fits[0].shares == (0.3, 0.7)


@pytest.mark.parametrize("name", ["v1/pets", "v2/rich", "v3/few", "v4/tilted"])
def test_a_model_ends_links_where_it_did_in_training_even_if_saved_again(name):
    loaded = model_file.load(STORED / f"{name}.byline")
    for each in (loaded, model_file.loads(model_file.dumps(loaded))):
        pulls = explain(each, "nap (https://example.org/a)purr").pulls
        assert ("purr" in pulls) == (name == "v4/tilted")
