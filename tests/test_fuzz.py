"""Seeded fuzzing of the tokenizer and the model loader.

BYLINE_FUZZ_ROUNDS lengthens it, and BYLINE_FUZZ_SEED varies it. Compiled code checks no bounds
unless NUMBA_BOUNDSCHECK=1, which needs a NUMBA_CACHE_DIR of its own.
"""

import hashlib
import math
import os
import random
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import pytest

from byline import Labeller, model_file
from byline.choices import Codec
from byline.errors import BylineError
from byline.explain import explain
from byline.strings import Strings
from byline.text.alphabet import CODE_POINTS, current_alphabet
from byline.text.ngrams import Style, all_ngrams, spell
from byline.updates import encode_lines
from byline.zstandard import zstd
from byline_agents.terminal.models import show_explanation, show_model
from tests.support import synthetic

ROUNDS = int(os.environ.get("BYLINE_FUZZ_ROUNDS", 100))
SEED = int(os.environ.get("BYLINE_FUZZ_SEED", 0))
MODELS = sorted((Path(__file__).parent / "stored").glob("*/*.byline"))
HEAD = len(b"byline model\n") + 2 + 32

PARTS = [
    *"ab1_ \n\0'’\"@#:;/.-()[]<>«»（）`日ง😀🇺🏽",
    *"\u200d\ufe0f\u20e3\u0301\u0323\u00ad\ufdfa\U000e0067",
    *("RT ", "www.", "https://", ":-)", "purr", "whiskers", "x" * 39),
]
ODD = [
    *(0, 1, -1, 255, 2**31, 2**32, 2**63 - 1, 2**64 - 1, -(2**63), True, False, None),
    *(0.0, 0.5, -0.5, 1e-300, 1e-40, 1e-3, 1e6, 1e14, 1e49, 1e308, math.inf, -math.inf, math.nan),
    *("", "author", "cat", "exact", "paper", "spectral", "\x1b[2J[/b]", b"", [], {}, [[]], [0.0]),
]
POSTS = synthetic.make_rich_posts("new", 25, 100)


def text_from(rng):
    def part():
        char = chr(rng.randrange(rng.choice([0x250, 0x3400, CODE_POINTS])))
        return rng.choice(PARTS) if rng.random() < 0.8 or "\ud800" <= char <= "\udfff" else char

    return "".join(part() * rng.choice([1, 1, 1, 2, 40]) for _ in range(rng.randrange(12)))


def style_from(rng):
    return Style(*(rng.random() < 0.5 for _ in Style._fields))


def test_any_text_has_the_ngrams_that_it_spells_whatever_came_before_it():
    rng, alphabet = random.Random(SEED), current_alphabet()
    for _ in range(5 * ROUNDS):
        texts, style = [text_from(rng) for _ in range(4)], style_from(rng)
        ngrams, offsets = all_ngrams(Strings.of(texts), alphabet, style)
        for text, found in zip(texts, np.split(ngrams, offsets[1:-1]), strict=True):
            spelt = [ngram for _, ngram in spell(text, alphabet, style)]
            counted = list(dict.fromkeys(spelt)) if style.once else spelt
            assert found[found > 0].tolist() == counted, text


def test_bytes_that_are_not_utf8_are_scored_and_harm_no_other_post(model):
    rng, alone = random.Random(SEED), model.scorer.score(Strings.of(["purr whiskers"]))
    for _ in range(5 * ROUNDS):
        junk = bytes(rng.choice([rng.randrange(256), 0xF7, 0xBF]) for _ in range(rng.randrange(9)))
        data = np.frombuffer(bytearray(junk + b"purr whiskers"), np.uint8)
        sums, counts = model.scorer.score(Strings(data, np.array([0, len(junk), len(data)])))
        assert np.isfinite(sums).all()
        assert (sums[1], counts[1]) == (alone[0][0], alone[1][0])


def sealed(packed, version=model_file.VERSION):
    """A file with a right checksum, whatever it holds."""
    number = struct.pack("<H", version)
    checksum = hashlib.sha256(number * (version >= 3) + packed).digest()
    return b"byline model\n" + number + checksum + packed


def opened(path):
    saved = path.read_bytes()
    return saved[HEAD - 34], zstd.decompress(saved[HEAD:])


def mutated(value, rng):
    """With one change, somewhere within it."""
    if isinstance(value, bytes) and value and rng.random() < 0.9:
        data = bytearray(value)
        for _ in range(rng.choice([1, 4, 40])):
            at = 4 * rng.randrange(min(len(data) // 4, rng.choice([128, 0x3400, 2**30])) or 1)
            data[at : at + 4] = rng.choice(
                [rng.randbytes(4), struct.pack("<I", rng.randrange(16) << 21)]
            )
        return bytes(data if rng.random() < 0.9 else data[: -rng.choice([1, 4, 8])])
    if isinstance(value, dict | list) and value and rng.random() < 0.97:
        value = value.copy()
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if isinstance(value, dict):  # most of a model's settings are deep within these
            key = next((k for k in ("card", "fits") if k in value and rng.random() < 0.75), key)
        if (draw := rng.random()) < 0.04:
            del value[key]
        elif draw < 0.08 and isinstance(value, list):
            value.append(value[key])
        else:
            value[key] = mutated(value[key], rng)
        return value
    alike = [each for each in ODD if type(each) is type(value)]
    return rng.choice(alike if alike and rng.random() < 0.8 else ODD)


def use(model, rng):
    """Whatever loads must give labels and shares that are numbers, and be fit to show."""
    labeller = Labeller(model, codec=rng.choice(list(Codec)), emit="every", moving_mean=0)
    updates = labeller.update([*POSTS, *(("odd", text_from(rng)) for _ in range(9))])
    assert b'"probability":null' not in (lines := encode_lines(updates))
    assert b'"value":null' not in lines
    assert labeller.to_arrow().num_rows == len(labeller)
    with suppress(BylineError):
        for shares in labeller.summary().shares.values():
            assert all(0 <= s.low <= s.share <= s.high <= 1 for s in shares.values())
    explain(model, text_from(rng))
    show_explanation(model, "purr nap snow vinyl purring")
    show_model(model, 3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_model_changed_behind_its_checksum_is_refused_or_works(capsys):
    originals, used = list(map(opened, MODELS)), 0
    for number in range(ROUNDS):
        rng = random.Random(f"{SEED} {number}")
        version, body = rng.choice(originals)
        if rng.random() < 0.1:
            at = rng.randrange(4000)
            body = body[:at] + rng.randbytes(rng.randrange(3)) + body[at + 1 :]
        else:
            fields = msgspec.msgpack.decode(body)
            for _ in range(rng.choice([1, 1, 2, 3])):
                fields = mutated(fields, rng)
            body = msgspec.msgpack.encode(fields)
        try:
            model = model_file.loads(sealed(zstd.compress(body, 1), version))
        except BylineError:
            continue
        try:
            use(model, rng)
        except Exception as error:
            raise AssertionError(f"round {number} of seed {SEED}") from error
        used += 1
        assert "\x1b[2J" not in capsys.readouterr().out
    assert ROUNDS / 10 < used < ROUNDS


def with_fields(**changes):
    fields = msgspec.msgpack.decode(opened(MODELS[-1])[1]) | changes
    return zstd.compress(msgspec.msgpack.encode(fields))


CAPPED = """
import resource, sys, byline
from byline import model_file
byline.load(sys.argv[1])
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 200_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        print(byline.load(path).attributes[0].name)
    except byline.BylineError as error:
        print(error)
"""


def test_bombs_are_refused_within_200_mb(tmp_path):
    crowded = np.arange(1, 400_001, dtype="<u8") << np.uint64(32)
    bombs = {
        "unpacks to over": zstd.compress(bytes(10_000_000)) * 1000,
        "its settings take": with_fields(card={"fits": [{}] * 12_000_000}),
        "recursion": with_fields(card=msgspec.Raw(b"\x81\xa1a" * 100_000 + b"\x00")),
        "truncated": zstd.compress(b"\x81\xa4card\xdd\xff\xff\xff\xff"),
        "its tables": with_fields(ngrams=crowded.tobytes(), weights=bytes(4 * len(crowded))),
    }
    for number, packed in enumerate(bombs.values()):
        (tmp_path / str(number)).write_bytes(sealed(packed))
    command = [sys.executable, "-c", CAPPED, MODELS[-1], *sorted(tmp_path.iterdir())]
    real, *said = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert real == "pet"
    for cause, line in zip(bombs, said, strict=True):
        assert "damaged" in line
        assert cause in line
