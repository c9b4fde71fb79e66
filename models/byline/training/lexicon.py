"""Every n-gram of some texts, numbered in order of appearance."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from byline.arrays import Bytes, Flags, Hashes, Ints, Rows, compiled, inlined, offsets_of
from byline.hashing import EMPTY, home_of, probe
from byline.machine import prefetch
from byline.strings import Strings
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Scratch, Style, all_ngrams, ngrams_of
from byline.text.pieces import MOST_PIECES, pieces_of
from byline.text.vocabulary import UNKNOWN, Vocabulary
from byline.threads import ahead

_CHUNK = 1_000_000  # bytes of text at a time
_AHEAD = 32  # items, whose rows of a table are on their way from memory


@dataclass(frozen=True)
class Lexicon:
    ngrams: Hashes
    first_posts: Ints  # where each n-gram first stands: its post, and its place in that
    first_places: Ints
    numbers: Rows  # the posts end to end, as numbers of n-grams; UNKNOWN for a repeat
    offsets: Ints

    @classmethod
    def of(cls, texts: Strings, alphabet: Alphabet, style: Style) -> Self:
        known, count = Vocabulary(np.empty(0, np.uint64)), 0
        new, firsts, numbers, lengths, before = [known.ngrams], [], [], [], 0
        cuts = np.searchsorted(texts.offsets[:-1], np.arange(_CHUNK, len(texts.data), _CHUNK))
        chunks = (texts[np.arange(*ends)] for ends in pairwise([0, *cuts.tolist(), len(texts)]))
        for ngrams, offsets in ahead(all_ngrams(chunk, alphabet, style) for chunk in chunks):
            if count + len(ngrams) >= 0.75 * len(known.slots):  # few of them will be new
                known = Vocabulary(np.concatenate(new), room=len(ngrams))
            found, places = np.empty(len(ngrams), np.int32), np.empty(len(ngrams), np.int64)
            added = _enrol(ngrams, known.slots, known.rows, count, found, places)
            new.append(ngrams[places[:added]])
            firsts.append(before + places[:added])
            numbers.append(found)
            lengths.append(np.diff(offsets))
            count, before = count + added, before + len(ngrams)
        offsets, first = offsets_of(np.concatenate(lengths)), np.concatenate(firsts)
        posts = np.searchsorted(offsets, first, "right") - 1
        return cls(
            np.concatenate(new), posts, first - offsets[posts], np.concatenate(numbers), offsets
        )

    @property
    def is_word(self) -> Flags:
        """Or else a bigram: those come in the second half of a post's n-grams."""
        flags: Flags = 2 * self.first_places < np.diff(self.offsets)[self.first_posts]
        return flags

    def pieces(self, texts: Strings, alphabet: Alphabet, style: Style) -> tuple[Ints, Ints, Hashes]:
        """For each piece of each word, the word's number and the piece's; and the pieces."""
        words = np.flatnonzero(self.is_word & style.pieces)
        pieces, counts = np.empty(MOST_PIECES * len(words), np.uint64), np.empty_like(words)
        firsts = self.first_posts[words], self.first_places[words]
        scratch = Scratch.for_texts(texts)
        _split(texts.data, texts.offsets, alphabet, style, scratch, firsts, pieces, counts)
        distinct, which = np.unique(pieces[: counts.sum()], return_inverse=True)
        return np.repeat(words, counts), which, distinct


@inlined
def upcoming(items: Any, at: int) -> Any:
    """An item far enough on from `at` for its row of a table to be fetched in time."""
    return items[np.uint64(min(at + _AHEAD, len(items) - 1))]


@compiled
def _enrol(ngrams: Hashes, slots: Hashes, rows: Rows, count: int, found: Rows, places: Ints) -> int:
    """Number the n-grams, note the places of those that are new, and return how many are."""
    added = 0
    for at in range(len(ngrams)):
        prefetch(slots, home_of(slots, upcoming(ngrams, at)))
        slot = probe(slots, ngrams[at])
        if rows[slot] == UNKNOWN and ngrams[at] != EMPTY:
            slots[slot], rows[slot], places[added] = ngrams[at], count + added, at
            added += 1
        found[at] = rows[slot]
    return added


@compiled
def _split(
    data: Bytes,
    offsets: Ints,
    alphabet: Alphabet,
    style: Style,
    scratch: Scratch,
    firsts: tuple[Ints, Ints],
    pieces: Hashes,
    counts: Ints,
) -> None:
    (posts, places), written = firsts, 0
    for word in range(len(counts)):
        post, place = posts[word], places[word]
        if word == 0 or post != posts[word - 1]:
            ngrams_of(data[offsets[post] : offsets[post + 1]], alphabet, style, scratch)
        chars = scratch.chars[scratch.spans[place, 0] : scratch.spans[place, 1]]
        counts[word] = pieces_of(chars, scratch.ngrams[place], pieces[written:])
        written += counts[word]
