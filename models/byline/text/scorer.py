"""The scorer: for each post, the sum of its known n-grams' weights, and their number.

A known word's weight already holds those of its pieces. An unknown word adds its pieces' weights
to the sum, and nothing to the number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from byline.arrays import Bytes, Flags, Hashes, Ints, Rows, Singles, compiled, inlined
from byline.hashing import EMPTY, home_of, probe
from byline.machine import prefetch
from byline.strings import Strings
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Scratch, Style, blank_repeats, ngrams_with_repeats
from byline.text.pieces import pieces_of
from byline.text.vocabulary import UNKNOWN, Vocabulary


class Lookup(NamedTuple):
    """A scorer, for compiled code."""

    alphabet: Alphabet
    style: Style
    slots: Hashes
    rows: Rows
    weights: Singles


class Desk(NamedTuple):
    """Room for the posts that are being scored. It may be used again, by one thread at a time."""

    scratches: tuple[Scratch, Scratch]
    found: Rows  # for each n-gram
    rows: Rows  # to be summed
    pieces: Hashes
    counted: Flags  # for UNKNOWN and then each row; between posts, set for UNKNOWN alone


@dataclass(frozen=True)
class Scorer:
    """`weights` has a row for each n-gram and piece of the vocabulary, and a column per score."""

    alphabet: Alphabet
    style: Style
    vocabulary: Vocabulary
    weights: Singles

    @property
    def lookup(self) -> Lookup:
        vocabulary = self.vocabulary
        return Lookup(self.alphabet, self.style, vocabulary.slots, vocabulary.rows, self.weights)

    def desk_for(self, texts: Strings) -> Desk:
        one, other = Scratch.for_texts(texts), Scratch.for_texts(texts)
        # A word has fewer pieces than chars, so there are at most two rows a char, like n-grams.
        found, rows = np.empty((2, len(one.ngrams)), np.int32)
        counted = np.zeros(len(self.vocabulary) + 1, bool)
        return Desk((one, other), found, rows, np.empty_like(one.ngrams), counted)

    def score(self, texts: Strings) -> tuple[Singles, Ints]:
        sums = np.empty((len(texts), self.weights.shape[1]), np.float32)
        counts = np.empty(len(texts), np.int64)
        score_each(texts.data, texts.offsets, self.lookup, self.desk_for(texts), sums, counts)
        return sums, counts


@compiled
def score_each(
    data: Bytes, offsets: Ints, lookup: Lookup, desk: Desk, sums: Singles, counts: Ints
) -> None:
    """Each turn reads a post, sums the last but one, and looks up the last.

    A step prefetches what the next will need, and memory answers while another post is read.
    """
    posts, style, (newer, older) = len(counts), lookup.style, desk.scratches
    waiting = known = pieces = 0
    for turn in range(posts + 2):
        read = 0
        if turn < posts:
            text = data[offsets[turn] : offsets[turn + 1]]
            read = ngrams_with_repeats(text, lookup.alphabet, style, newer)
        if turn >= 2:
            rows = known + _find_pieces(lookup, desk.pieces[:pieces], desk.rows[known:])
            _sum(lookup.weights, desk.rows[:rows], sums[turn - 2])
        found = desk.found[:waiting]
        _find(lookup, older.ngrams, found, newer.ngrams[:read])
        if 1 <= turn <= posts:
            known = counts[turn - 1] = _keep_known(found, desk.rows, desk.counted, style.once)
            words = found[: (waiting + 1) // 2 if style.pieces and known else 0]
            pieces = _cut(lookup, older, _keep_unknown(older, words), desk.pieces)
        newer, older, waiting = older, newer, read


@inlined
def _expect(lookup: Lookup, ngram: np.uint64) -> None:
    prefetch(lookup.slots, home_of(lookup.slots, ngram))


@inlined
def _find(lookup: Lookup, ngrams: Hashes, found: Rows, coming: Hashes) -> None:
    """Find each n-gram's row. Prefetches go in between, for a processor drops a burst of them."""
    for at in range(len(found)):
        if at < len(coming):
            _expect(lookup, coming[at])
        row = found[at] = lookup.rows[probe(lookup.slots, ngrams[at])]
        prefetch(lookup.weights, row)
        if lookup.weights.shape[1] > 1:
            prefetch(lookup.weights, row + 1)  # the row may end in another cache line
    for ngram in coming[len(found) :]:
        _expect(lookup, ngram)


@inlined
def _keep_unknown(scratch: Scratch, rows: Rows) -> int:
    """Move the tokens that have no row to the front, and return how many there are."""
    tokens, spans, kept = scratch.ngrams, scratch.spans, 0
    for at in range(len(rows)):
        if rows[at] == UNKNOWN:
            tokens[kept], spans[kept, 0], spans[kept, 1] = tokens[at], spans[at, 0], spans[at, 1]
            kept += 1
    return kept


@inlined
def _keep_known(found: Rows, rows: Rows, counted: Flags, once: bool) -> int:
    """Copy the rows that count, and return how many there are."""
    kept, counted[0] = 0, True
    for row in found:
        rows[np.uint64(kept)] = row
        kept += not counted[np.uint64(row + 1)]
        if once:
            counted[np.uint64(row + 1)] = True
    for row in rows[:kept]:
        counted[np.uint64(row + 1)] = False
    return kept


@inlined
def _cut(lookup: Lookup, scratch: Scratch, words: int, pieces: Hashes) -> int:
    """Write the pieces of the first tokens in `scratch`, and return how many there are."""
    tokens, count = scratch.ngrams[:words], 0
    if lookup.style.once and words > 1:
        blank_repeats(tokens, scratch.seen, scratch.salt)
    for at in range(words):
        if tokens[at] != EMPTY:
            word, own = scratch.chars[scratch.spans[at, 0] : scratch.spans[at, 1]], pieces[count:]
            for piece in own[: pieces_of(word, tokens[at], own)]:
                _expect(lookup, piece)
                count += 1
    return count


@inlined
def _find_pieces(lookup: Lookup, pieces: Hashes, rows: Rows) -> int:
    """Write the rows of those that are known, and return how many are."""
    known = 0
    for piece in pieces:
        row = rows[known] = lookup.rows[probe(lookup.slots, piece)]
        known += row != UNKNOWN
    return known


@inlined
def _sum(weights: Singles, rows: Rows, totals: Singles) -> None:
    """Add the rows in order, as 32-bit sums depend on that, and four scores at a time."""
    fours = len(totals) // 4 * 4
    for first in range(0, fours, 4):
        a = b = c = d = np.float32(0)
        for row in rows:
            four = weights[np.uint32(row), first:]
            a, b, c, d = a + four[0], b + four[1], c + four[2], d + four[3]
        totals[first], totals[first + 1], totals[first + 2], totals[first + 3] = a, b, c, d
    for score in range(fours, len(totals)):
        total = np.float32(0)
        for row in rows:
            total += weights[np.uint32(row), np.uint64(score)]
        totals[score] = total
