from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byline import model_file
from byline.errors import BylineError
from byline.text.alphabet import EXPANDS, Alphabet, pack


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
    with pytest.raises(BylineError, match=r"format 4.*upgrade byline"):
        model_file.loads(model_path.read_bytes().replace(b"\n\x03\x00", b"\n\x04\x00", 1))


def test_impossible_contents_are_refused_despite_a_right_checksum(model):
    scorer, (fit,) = model.scorer, model.card.fits
    table = scorer.alphabet.table.copy()
    table[200] = pack(len(scorer.alphabet.pool), EXPANDS, 5) ^ 200
    scorers = [
        replace(scorer, weights=scorer.weights[1:]),
        replace(scorer, weights=scorer.weights * np.nan),
        replace(scorer, alphabet=Alphabet(table, scorer.alphabet.pool)),
        replace(scorer, alphabet=Alphabet(table[:128], scorer.alphabet.pool)),
    ]
    change = msgspec.structs.replace
    fits = [[], [change(fit, limits={})], [change(fit, prior_weight=-1.0)]]
    fits += [[change(fit, prior_means=(0.0, 0.0))], [change(fit, baseline=2.0)]]
    fits += [[change(fit, attribute=change(fit.attribute, classes=c))] for c in [("a",), (*"abc",)]]
    models = [replace(model, scorer=each) for each in scorers]
    models += [replace(model, card=change(model.card, fits=each)) for each in fits]
    for each in models:
        with pytest.raises(BylineError, match="damaged"):
            model_file.loads(model_file.dumps(each))
