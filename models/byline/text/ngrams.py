"""The features of a post: its unigrams and bigrams, as hashes."""

import unicodedata
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from byline.arrays import Bytes, Chars, Hashes, Ints, compiled, inlined
from byline.hashing import EMPTY, SALT, pair, probe, salted
from byline.machine import LANES
from byline.strings import Strings
from byline.text.alphabet import LONGEST_EXPANSION, Alphabet, point_of
from byline.text.normalize import PADDING, normalize
from byline.text.symbols import NAMES, generalise
from byline.text.tokens import tokenize


class Style(NamedTuple):
    """How a model reads a post."""

    once: bool = False  # an n-gram counts once, however often the post has it
    pieces: bool = False  # an unknown word is weighed by its pieces
    symbols: bool = False  # mentions, hashtags and emoticons are one symbol each
    loose_links: bool = False  # as before format 4: a link runs on past `)` or `'` into a word


class Scratch(NamedTuple):
    """Room to work on one post at a time."""

    chars: Chars
    breaks: Ints
    spans: Ints
    ngrams: Hashes
    seen: Hashes
    salt: np.uint64 = SALT

    @classmethod
    def for_texts(cls, texts: Strings) -> Self:
        # Only a character of two bytes or more expands. Untouched pages cost nothing.
        longest = int(texts.lengths.max(initial=0))
        room = (longest + 1) * LONGEST_EXPANSION // 2 + PADDING
        ngrams, seen = np.empty(2 * room, np.uint64), np.empty(4 * room, np.uint64)
        breaks, spans = np.empty(room // LANES, np.int64), np.empty((room, 2), np.int64)
        return cls(np.empty(room, np.uint32), breaks, spans, ngrams, seen)


@compiled
def ngrams_of(text: Bytes, alphabet: Alphabet, style: Style, scratch: Scratch) -> int:
    """Leave the unigrams, then the bigrams, in `scratch.ngrams`; return how many there are.

    One that does not count again is left EMPTY, so unigrams stay in step with `scratch.spans`.
    """
    count = ngrams_with_repeats(text, alphabet, style, scratch)
    if style.once:
        blank_repeats(scratch.ngrams[:count], scratch.seen, scratch.salt)
    return count


@inlined
def ngrams_with_repeats(text: Bytes, alphabet: Alphabet, style: Style, scratch: Scratch) -> int:
    """As `ngrams_of`, for a caller that sees to `style.once` itself."""
    chars, breaks, spans, ngrams, _, _ = scratch
    length = normalize(text, alphabet, chars)
    tokens = tokenize(chars, length, style.loose_links, breaks, ngrams, spans)
    if style.symbols:
        tokens = generalise(chars, tokens, ngrams, spans)
    bigrams = ngrams[tokens:]
    for at in range(tokens - 1):
        bigrams[at] = pair(ngrams[at], ngrams[at + 1])
    return max(2 * tokens - 1, 0)


@compiled
def blank_repeats(ngrams: Hashes, room: Hashes, salt: np.uint64) -> None:
    """Make EMPTY each n-gram that is the same as an earlier one."""
    size = 1
    while size < 4 * len(ngrams) and 2 * size <= len(room):
        size *= 2
    seen = room[:size]
    seen[:] = EMPTY
    for at in range(len(ngrams)):
        key = salted(ngrams[at], salt)
        slot = probe(seen, key)
        ngrams[at], seen[slot] = ngrams[at] * np.uint64(seen[slot] == EMPTY), key


def all_ngrams(texts: Strings, alphabet: Alphabet, style: Style) -> tuple[Hashes, Ints]:
    """The n-grams of all the texts end to end, and the offsets between texts."""
    scratch, offsets = Scratch.for_texts(texts), np.zeros(len(texts) + 1, np.int64)
    ngrams = np.empty(len(texts.data), np.uint64)
    while True:
        _collect(texts.data, texts.offsets, alphabet, style, scratch, ngrams, offsets)
        if offsets[-1] <= len(ngrams):
            return ngrams[: offsets[-1]], offsets
        ngrams = np.empty(offsets[-1], np.uint64)  # over one n-gram a byte, which is rare


@compiled
def _collect(
    data: Bytes,
    starts: Ints,
    alphabet: Alphabet,
    style: Style,
    scratch: Scratch,
    ngrams: Hashes,
    offsets: Ints,
) -> None:
    for post in range(len(starts) - 1):
        count = ngrams_of(data[starts[post] : starts[post + 1]], alphabet, style, scratch)
        offsets[post + 1] = offsets[post] + count
        into = ngrams[offsets[post] : offsets[post + 1]]
        for at in range(len(into)):
            into[at] = scratch.ngrams[at]


def spell(text: str, alphabet: Alphabet, style: Style) -> list[tuple[str, int]]:
    """Each n-gram of a text as people read it, with its hash. Repeats are among them.

    >>> from byline.text.alphabet import current_alphabet
    >>> [ngram for ngram, _ in spell("Who’s in? https://t.co/x", current_alphabet(), Style())]
    ["who's", 'in', '?', '<link>', "who's in", 'in ?', '? <link>']
    """
    texts = Strings.of([text])
    scratch = Scratch.for_texts(texts)
    count = ngrams_of(texts.data, alphabet, style._replace(once=False), scratch)
    hashes = scratch.ngrams[:count].tolist()
    tokens = [
        NAMES.get(token) or _text_of(scratch.chars[start:end])
        for token, (start, end) in zip(hashes, scratch.spans[: (count + 1) // 2], strict=False)
    ]
    return list(zip(tokens + [" ".join(two) for two in pairwise(tokens)], hashes, strict=True))


def _text_of(chars: Chars) -> str:
    return unicodedata.normalize("NFC", "".join(chr(point_of(char)) for char in chars))
