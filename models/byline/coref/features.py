"""The 25 features of a pair of mentions.

Each is worked out for a whole document at once, as a square: a row for the later mention, j, and a
column for the earlier, i. So a vector is a property of i, and `_later` makes it one of j.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from byline.arrays import Flags, Ints
from byline.coref.mentions import Mention

_Array: TypeAlias = NDArray[Any]

# How many values each feature takes.
LEXICAL = {"PRO_STR": 2, "PN_STR": 2, "SOON_STR_NONPRO": 2}
GRAMMATICAL = {
    **dict.fromkeys(("PRONOUN_1", "PRONOUN_2", "DEMONSTRATIVE_2"), 2),
    **dict.fromkeys(("BOTH_PROPER_NOUNS", "NUMBER", "GENDER", "ANIMACY"), 3),
    **dict.fromkeys(("APPOSITIVE", "PREDNOM", "BINDING", "CONTRAINDICES", "SPAN", "MAXIMALNP"), 2),
    **dict.fromkeys(("SYNTAX", "INDEFINITE", "PRONOUN", "EMBEDDED_1", "TITLE"), 2),
}
FEATURES = {**LEXICAL, **GRAMMATICAL, "WNCLASS": 3, "ALIAS": 2, "SENTNUM": 6, "PRO_RESOLVE": 2}
SIZES = tuple(FEATURES.values())

DIFFERENT, SAME, UNKNOWN = np.arange(3, dtype=np.int8)
_DISTANCES = 1, 2, 3, 6, 11  # in sentences, where each value after the first begins


def pairs_of(mentions: int) -> Flags:
    """The cells of a square that are pairs. Those of the first n mentions come first."""
    return np.tri(mentions, k=-1, dtype=bool)


def pair_codes(mentions: Sequence[Mention]) -> Ints:
    """Each pair's features, as the digits of one number."""
    pairs, found = pairs_of(len(mentions)), squares(mentions)
    codes = np.zeros(pairs.sum(), np.int64)
    for name, size in FEATURES.items():
        codes *= size
        codes += np.broadcast_to(found[name], pairs.shape)[pairs]
    return codes


def decoded(codes: Ints) -> Ints:
    """A row for each code, and a column for each feature."""
    return np.column_stack(np.unravel_index(codes, SIZES))


def squares(mentions: Sequence[Mention]) -> dict[str, _Array]:
    """Each feature by name, in a shape that broadcasts to the square."""
    each = _Properties(mentions)
    pronoun, name, same_string = each("is_pronoun"), each("is_name"), _equal(each("string"))
    opening, sentence = each("opening"), each("head.sentence").astype(np.int32)
    lemma = np.array([mention.head.lemma.lower() for mention in mentions])
    distance, found = _later(sentence) - sentence, _from_tree(each)
    indefinite = np.isin(opening, ("a", "an", "some", "any", "another"))
    found |= {
        "PRO_STR": _both(pronoun) & same_string,
        "PN_STR": _both(name) & same_string,
        "SOON_STR_NONPRO": _both(~pronoun) & same_string,
        "PRONOUN_1": pronoun,
        "PRONOUN_2": _later(pronoun),
        "DEMONSTRATIVE_2": _later(np.isin(opening, ("this", "that", "these", "those"))),
        "BOTH_PROPER_NOUNS": _later(name).astype(np.int8) + name,
        "NUMBER": _agreement(each("number")),
        "GENDER": _agreement(each("gender")),
        "ANIMACY": _agreement(each("animate")),
        "INDEFINITE": _later(indefinite & (each("head.tag") == "NOUN")) & ~found["APPOSITIVE"],
        "PRONOUN": pronoun & _later(~pronoun),
        "EMBEDDED_1": each("head.relation") == "compound",
        "TITLE": ~_both(~each("is_title")),
        "WNCLASS": _agreement(np.where(pronoun, "", lemma)),
        "ALIAS": _both(name) & _alias(each),
        "SENTNUM": np.digitize(distance, _DISTANCES).astype(np.int8),
    }
    return found | {"PRO_RESOLVE": _resolved(each, found, distance <= 2)}


class _Properties:
    """Gives one property of every mention, by its dotted name."""

    def __init__(self, mentions: Sequence[Mention]) -> None:
        self.mentions = mentions

    def __call__(self, name: str) -> _Array:
        return np.array(list(map(attrgetter(name), self.mentions)))


def _from_tree(each: _Properties) -> dict[str, _Array]:
    # A word's line identifies it.
    heads, relation, end = [m.head for m in each.mentions], each("head.relation"), each("span.end")
    head, parent = each("head.line"), np.array([h.parent.line if h.parent else 0 for h in heads])
    reflexive = np.array([word.features.get("Reflex") == "Yes" for word in heads])
    under = _later(parent) == head  # j's head depends on i's
    subject = under & _later(relation == "nsubj") & each("has_copula")
    arguments = _both(np.isin(relation, ("nsubj", "obj", "iobj", "obl")))
    modifier = _later((relation == "nmod") & each("has_preposition"))
    barriers = {
        "BINDING": arguments & _equal(parent) & ~_equal(head) & _later(~reflexive),
        "CONTRAINDICES": under & modifier & _both(~each("is_pronoun")),
        "SPAN": _later(end) <= end,  # since i starts no later
        "MAXIMALNP": _equal(each("top.line")),
    }
    return barriers | {
        "SYNTAX": np.any(list(barriers.values()), axis=0),
        "APPOSITIVE": under & _later(relation == "appos"),
        "PREDNOM": subject | subject.T,
    }


def _alias(each: _Properties) -> _Array:
    words, initials = each("name_words"), each("initials")
    abbreviates = (_later(each("head.form")) == initials) & (np.strings.str_len(initials) > 1)
    one_way = (_later(words) <= words) | abbreviates  # these are sets
    either_way: _Array = one_way | one_way.T
    return either_way


def _resolved(each: _Properties, found: dict[str, _Array], near: Flags) -> _Array:
    """Each pronoun's best candidate: in the latest sentence, then a subject, then the latest."""
    count = len(near)
    fits = pairs_of(count) & near & ~found["SYNTAX"] & found["PRONOUN_2"] & _equal(each("person"))
    for name in ("NUMBER", "GENDER", "ANIMACY"):
        fits &= found[name] != DIFFERENT
    best_first = np.lexsort((each("head.relation") == "nsubj", each("head.sentence")))[::-1]
    best = best_first[fits[:, best_first].argmax(axis=1)]
    chosen: _Array = fits & (_later(best) == np.arange(count))
    return chosen


def _later(values: _Array) -> _Array:
    return values[:, None]


def _both(flags: _Array) -> _Array:
    both: _Array = _later(flags) & flags
    return both


def _equal(values: _Array) -> _Array:
    kinds = np.unique_inverse(values).inverse_indices
    equal: _Array = _later(kinds) == kinds
    return equal


def _agreement(values: _Array) -> _Array:
    return np.where(_both(values != ""), np.where(_equal(values), SAME, DIFFERENT), UNKNOWN)
