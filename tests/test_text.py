import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from byline.hashing import START, absorb, mix
from byline.strings import Strings
from byline.text.alphabet import current_alphabet, normal_form
from byline.text.ngrams import Scratch, Style, all_ngrams, ngrams_of, spell
from byline.text.pieces import MOST_PIECES, pieces_of
from byline.text.scorer import Scorer
from byline.text.vocabulary import Vocabulary

FAMILY = "👨\u200d👩\u200d👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def tokens(text, **style):
    ngrams = spell(text, current_alphabet(), Style(**style))
    return [words for words, _ in ngrams[: (len(ngrams) + 1) // 2]]


def hashes(text):
    return [ngram for _, ngram in spell(text, current_alphabet(), Style())]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \n\t\0", []),
        ("Hello, WORLD!!", ["hello", ",", "world", "!", "!"]),
        ("don’t 'quote' rock'n'roll", ["don't", "'", "quote", "'", "rock'n'roll"]),
        ("Straße ＦＵＬＬ ﬁn 𝐁𝐨𝐥𝐝", ["strasse", "full", "fin", "bold"]),
        ("Привет, κόσμος مرحبا हिन्दी", ["привет", ",", "κόσμοσ", "مرحبا", "हिन्दी"]),
        ("한국어 말", ["한국어", "말"]),
        ("日本語がabc ง่าย", ["日", "本", "語", "が", "abc", "ง่", "า", "ย"]),
        ("#Rust @Ann_1 # a@b.org", ["#rust", "@ann_1", "#", "a", "@", "b", ".", "org"]),
        ("soft\u00adhyphen zero\u200bwidth", ["softhyphen", "zero", "width"]),
        (f"{FAMILY}🇺🇸🇩🇪👍🏽{SCOTLAND}", [FAMILY, "🇺🇸", "🇩🇪", "👍🏽", SCOTLAND]),
        ("❤\ufe0f❤ ™ a1\ufe0f\u20e3", ["❤", "❤", "™", "a", "1\u20e3"]),
        ("see https://t.co/a?b=c#d, then", ["see", "<link>", ",", "then"]),
        ("«https://example.org/a»bien", ["«", "<link>", "»", "bien"]),
        ("(WWW.example.org/é) www", ["(", "<link>", ")", "www"]),
        ("http://a.b/c😀", ["<link>", "😀"]),
        ("http://a.b" + ";" * 90, ["<link>"] + [";"] * 90),
        ("mine RT @other: theirs", ["mine"]),
        ("RT @other theirs", []),
        ("please RT this, art @home", ["please", "rt", "this", ",", "art", "@home"]),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected


def test_ngrams_are_unigrams_then_ordered_bigrams():
    a, b, again, ab, ba = hashes("a b a")
    assert a == again
    assert len({a, b, ab, ba}) == 4


WORD = r"[\p{L}\p{N}_--\p{Han}]"
PLAIN = regex.compile(
    rf"""(?V1x)
    (?P<link>(?:{WORD}+(?:'{WORD}+)*(?=://)|www(?=\.{WORD}))
        (?:[{WORD}!-~--[<>"]]*[{WORD}!-~--[<>".,;:!?')\]}}]])?)
    | (?:\#|(?<!{WORD})@)?{WORD}+(?:'{WORD}+)*
    | \p{{Regional_Indicator}}{{2}}
    | \S"""
)


def plain_tokens(text):
    """The tokenizer as a regular expression, for text without marks or joiners."""
    found = []
    for match in PLAIN.finditer(normal_form(text)):
        if found[-1:] == ["rt"] and regex.match("@.", match[0]):
            return found[:-1]
        found.append("<link>" if match["link"] else match[0])
    return found


PIECES = [*"aZ9_ßя日 \n'’#@.,;:)/\"<«😀🇺", "RT", "rt ", "www", "www.", "https://", "://", "…"]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_agrees_with_a_plain_tokenizer(text):
    assert tokens(text, loose_links=True) == plain_tokens(text)
    if not {*")'’"} & {*text}:
        assert tokens(text) == plain_tokens(text)


PAIRS = (
    "«» »« ‹› “” „“ ‘’ ‚‘ '' \"\" `` () [] {} <> "
    "（） ［］ ｛｝ ＜＞ ＂＂ ＇＇ 「」 ｢｣ 『』 【】 〔〕 《》 〈〉 〝〞"
)


@pytest.mark.parametrize("pair", PAIRS.split())
@pytest.mark.parametrize("word", ["bien", "를", "日"])
@pytest.mark.parametrize("link", ["https://example.org/a", "www.example.org/a_(b)?c[0]=1"])
def test_a_link_ends_at_a_closing_quote_or_bracket(pair, word, link):
    opening, closing = map(normal_form, pair)
    found = tokens(f"{pair[0]}see {link}{pair[1]}{word}")
    assert found == [opening, "see", "<link>", closing, word]


def test_a_link_keeps_its_own_brackets_and_apostrophes():
    assert tokens("it's https://a.b/Moore's_law_(rule), so") == ["it's", "<link>", ",", "so"]
    assert tokens("[a](http://a.b/(c))d") == ["[", "a", "]", "(", "<link>", ")", "d"]


@pytest.mark.parametrize("sign", ";.!?)'")
def test_a_link_before_a_million_signs_is_a_link_and_those_signs(sign):
    text = Strings.of(["https://example.org/a" + sign * 1_000_000 + " bien"])
    found = all_ngrams(text, current_alphabet(), Style())[0][:1_000_002]
    link, mark, word = hashes(f"www.a {sign} bien")[:3]
    assert np.array_equal(found, np.repeat(np.array([link, mark, word], np.uint64), [1, 10**6, 1]))


EMOJI = [
    *(FAMILY, FAMILY + "\u200d👦", "🇺🇸", SCOTLAND, "👍🏽", "☝🏿", "👩🏽\u200d🚀", "👨\u200d🦰"),
    *("🏳\ufe0f\u200d🌈", "❤\ufe0f\u200d🔥", "🙂\u200d↔\ufe0f", "#\ufe0f\u20e3", "7\ufe0f\u20e3"),
    "👩🏻\u200d❤\ufe0f\u200d💋\u200d👨🏿",
]


@given(st.lists(st.sampled_from(EMOJI), min_size=1, max_size=5))
def test_each_emoji_is_one_token_among_words_and_other_emoji(emoji):
    whole = [each.replace("\ufe0f", "") for each in emoji]
    assert tokens("yes" + "".join(emoji) + "no") == ["yes", *whole, "no"]


# Python's own forms would spell out signs such as ™, which byline keeps as emoji.
LETTERS = st.characters(
    categories=["Ll", "Lu", "Lt", "Lo", "Mn", "Nd"], exclude_characters="ℹ\u0345\u034f"
)


@settings(max_examples=500)
@given(st.text(st.one_of(LETTERS, st.sampled_from("e \u0301\u0323\u0302")), max_size=12))
def test_unicode_form_and_case_do_not_matter(text):
    assert hashes(text) == hashes(normal_form(text))


@given(st.lists(st.text(), max_size=6))
def test_a_text_has_the_same_ngrams_alone_and_in_a_batch(texts):
    ngrams, offsets = all_ngrams(Strings.of(texts), current_alphabet(), Style())
    together = [part.tolist() for part in np.split(ngrams, offsets[1:])[:-1]]
    assert together == [hashes(text) for text in texts]


@pytest.mark.parametrize(
    ("piece", "ngrams"),
    [("!", 599_999), ("\u0301\u0323", 1), ("www.", 3), ("a'", 3), ("\ufdfa", 1_800_001)],
)
def test_long_runs_of_one_thing(piece, ngrams):
    style = Style(once=True, symbols=True)
    assert len(all_ngrams(Strings.of([piece * 300_000]), current_alphabet(), style)[0]) == ngrams


@given(st.lists(st.text("abc !", max_size=40), max_size=5), st.booleans())
def test_scorer_sums_the_weights_of_known_ngrams(texts, once):
    known = list(dict.fromkeys(hashes("a b ! ab a a")))
    weights = np.arange(2.0 * len(known), dtype=np.float32).reshape(-1, 2)
    vocabulary = Vocabulary(np.array(known, np.uint64))
    sums, counts = Scorer(current_alphabet(), Style(once), vocabulary, weights).score(
        Strings.of(texts)
    )
    counted = [dict.fromkeys(hashes(text)) if once else hashes(text) for text in texts]
    rows = [[known.index(ngram) for ngram in each if ngram in known] for each in counted]
    assert counts.tolist() == [len(each) for each in rows]
    assert sums.tolist() == [weights[each].sum(axis=0).tolist() for each in rows]


def pieces(word):
    scratch = Scratch.for_texts(texts := Strings.of([word]))
    ngrams_of(texts.data, current_alphabet(), Style(), scratch)
    chars = scratch.chars[slice(*scratch.spans[0])]
    hashed = np.empty(MOST_PIECES, np.uint64)
    return hashed[: pieces_of(chars, scratch.ngrams[0], hashed)].tolist()


def plain_pieces(word):
    edged = f"<{word}>"
    runs = [edged[at : at + 6] for at in range(len(edged) - 5)]
    return [*runs, edged[-3:]] if 4 <= len(word) <= 40 else []


@given(st.lists(st.text("aя", min_size=1, max_size=44), min_size=1, max_size=4))
def test_pieces_are_equal_where_their_letters_are(words):
    pairs = {pair for word in words for pair in zip(pieces(word), plain_pieces(word), strict=True)}
    assert len(pairs) == len(dict(pairs)) == len({letters for _, letters in pairs})
    assert not dict(pairs).keys() & set(hashes(" ".join(words)))


POSTS = st.lists(st.sampled_from(["a", "purring", "purrings", "ring" * 9, "!", "é"]), max_size=30)


@settings(deadline=None)
@given(st.lists(POSTS.map(" ".join), max_size=6), st.booleans(), st.integers(1, 10))
def test_scorer_adds_ngrams_and_then_pieces_in_order(texts, once, scores):
    features = [*hashes("a purring ! é"), *pieces("purring"), *pieces("ring" * 3)]
    features = list(dict.fromkeys(features))
    weights = np.random.default_rng(0).normal(size=(len(features), scores)).astype(np.float32)
    weight_of = dict(zip(features, weights, strict=True))
    vocabulary = Vocabulary(np.array(features, np.uint64))
    scorer = Scorer(current_alphabet(), Style(once, pieces=True), vocabulary, weights)
    distinct = dict.fromkeys if once else list
    for text, total, count in zip(texts, *scorer.score(Strings.of(texts)), strict=True):
        known = [ngram for ngram in distinct(hashes(text)) if ngram in weight_of]
        unknown = [word for word in distinct(text.split()) if hashes(word)[0] not in weight_of]
        parts = [piece for word in unknown for piece in pieces(word) if piece in weight_of]
        added = map(weight_of.get, known and known + parts)
        assert total.tolist() == sum(added, np.zeros(scores, np.float32)).tolist()
        assert count == len(known)


@pytest.mark.parametrize("letter", ["a", "я"])
def test_a_word_has_its_plain_hash_whatever_its_length_and_place(letter):
    state = START
    for length in range(1, 100):
        state = np.uint64(absorb(state, ord(letter)))
        for indent in range(18):
            assert hashes(" " * indent + letter * length) == [mix(state)]


def test_only_an_unknown_word_is_weighed_by_its_pieces_and_it_adds_no_evidence():
    assert pieces("https://example.org") == pieces(FAMILY) == []
    features = np.array([*hashes("purring"), *pieces("purring")], np.uint64)
    weights = np.array([[100]] + [[1]] * (len(features) - 1), np.float32)
    scorer = Scorer(current_alphabet(), Style(True, True), Vocabulary(features), weights)
    sums, counts = scorer.score(Strings.of(["purring", "purring Purrings purrings", "purrings"]))
    assert (sums.ravel().tolist(), counts.tolist()) == ([100, 103, 0], [1, 1, 0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@ann #Rust a@b # :", "<mention> <hashtag> a @ b # :"),
        (
            ":) ;-) =D :P! :'( :/",
            "<emoticon> <emoticon> <emoticon> <emoticon> ! <emoticon> <emoticon>",
        ),
        ("note:do : ) 10:30 :- http://a.b", "note : do : ) 10 : 30 : - <link>"),
        ("hi:)RT @ann :(", "hi <emoticon>"),
    ],
)
def test_the_papers_symbols(text, expected):
    assert " ".join(tokens(text, symbols=True)) == expected


@given(st.lists(st.text("ab日", max_size=2), max_size=40))
def test_strings_find_their_distinct_values(texts):
    names, which = Strings.of(texts).distinct()
    assert names.decoded() == list(dict.fromkeys(texts))
    assert names[which].decoded() == texts
    assert len(set(Strings.of(texts).hashes().tolist())) == len(names)
