"""`byline coref`: reading, features, scoring, the command, and its figures on GUM."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scorch import scores as scorch

from byline.coref import chains, experiment, features, treebank
from byline.coref.mentions import mentions_of
from byline.coref.treebank import read_file, read_folder
from byline.errors import BylineError
from tests.support.application import byline
from tests.support.brokers import ROOT
from tests.support.skipping import missing

# Form, tag, features, head, relation and brackets.
STORY = """
Mrs. PROPN Number=Sing 2 nmod:desc (1-person
Ada PROPN Number=Sing 8 nsubj _
Quill PROPN Number=Sing 2 flat 1)
, PUNCT _ 6 punct _
a DET _ 6 det (1-person
printer NOUN Number=Sing 2 appos 1)
, PUNCT _ 6 punct _
founded VERB _ 0 root _
the DET _ 11 det (2-group
Ink PROPN Number=Sing 11 compound (3-thing)
Guild PROPN Number=Sing 8 obj 2)

She PRON Gender=Fem|Number=Sing|Person=3 4 nsubj (1-person)
is AUX _ 4 cop _
the DET _ 4 det (1-person
Warden NOUN Number=Sing 0 root _
of ADP _ 6 case _
IG PROPN Number=Sing 4 nmod (2-group)1)

Quill PROPN Number=Sing 2 nsubj (1-person)
bought VERB _ 0 root _
herself PRON Gender=Fem|Number=Sing|Person=3|Reflex=Yes 2 iobj (1-person)
some DET _ 5 det (4-things
paper NOUN Number=Sing 2 obj (5-thing)
and CCONJ _ 7 cc _
type NOUN Number=Sing 5 conj 4)

She PRON Gender=Fem|Number=Sing|Person=3 2 nsubj (1-person)
made VERB _ 0 root _
this DET _ 4 det (6-person
Printer NOUN Number=Sing 2 obj 6)
Master NOUN Number=Sing 2 xcomp (7-rank)
"""
MENTIONS = "ada printer guild ink she warden ig quill herself supplies paper she2 printer2 master"


def conllu(story=STORY):
    lines = []
    for sentence in story.strip().split("\n\n"):
        for number, row in enumerate(sentence.splitlines(), 1):
            form, tag, found, head, relation, entity = row.split()
            misc = "_" if entity == "_" else f"Entity={entity}|SpaceAfter=No"
            lines.append(
                f"{number}\t{form}\t{form}\t{tag}\t_\t{found}\t{head}\t{relation}\t_\t{misc}"
            )
        lines.append("")
    return "\n".join(lines) + "\n"


def nouns(entities):
    """A document of one-word sentences."""
    return conllu("\n\n".join(f"w{each} NOUN _ 0 root ({each})" for each in entities))


TEXT = conllu()


def saved(folder, **texts):
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.conllu").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def read(folder, text=TEXT):
    return read_file(saved(folder, story=text) / "story.conllu")


def gist(document):
    return document.spans, features.pair_codes(mentions_of(document)).tolist()


def sets(documents):
    found = {}
    for place, chains_ in enumerate(documents):
        for mention, chain in enumerate(chains_):
            found.setdefault((place, chain), set()).add((place, mention))
    return list(found.values())


def by_scorch(keys, responses):
    key, response = sets(keys), sets(responses)
    return [100 * each for each in (*scorch.muc(key, response), *scorch.b_cubed(key, response))]


@pytest.fixture
def story(tmp_path):
    """Each feature's value for each pair, by the mentions' names, the earlier first."""
    names, (document,) = MENTIONS.split(), read(tmp_path)
    pairs = [f"{i}-{j}" for place, j in enumerate(names) for i in names[:place]]
    columns = features.decoded(features.pair_codes(mentions_of(document))).T.tolist()
    return {
        feature: dict(zip(pairs, column, strict=True))
        for feature, column in zip(features.FEATURES, columns, strict=True)
    }


@pytest.fixture
def folders(tmp_path):
    train = saved(tmp_path / "train", a=TEXT, b=nouns([1, 2, 1, 3, 2]), c=TEXT)
    return "--train", train, "--test", saved(tmp_path / "test", d=TEXT, lone=nouns([1]))


@pytest.fixture(scope="module")
def gum():
    folder = Path(os.environ.get("BYLINE_TEST_DATA", ROOT.parent / "shared" / "data")) / "coref"
    if not folder.is_dir():
        missing("needs the GUM documents: set BYLINE_TEST_DATA to the folder that holds `coref`")
    return read_folder(folder / "train"), read_folder(folder / "test")


@pytest.mark.parametrize(
    ("feature", "pairs"),
    [
        ("PRO_STR", "she-she2"),
        ("PN_STR", ""),
        ("SOON_STR_NONPRO", "printer-printer2"),
        ("APPOSITIVE", "ada-printer"),
        ("PREDNOM", "she-warden"),
        (
            "BINDING",
            "ada-guild quill-supplies quill-paper herself-supplies herself-paper she2-printer2",
        ),
        ("CONTRAINDICES", "warden-ig"),
        ("SPAN", "guild-ink warden-ig supplies-paper"),
        ("MAXIMALNP", "guild-ink warden-ig supplies-paper"),
        ("ALIAS", "ada-quill guild-ink guild-ig"),
        ("PRO_RESOLVE", "ada-she quill-herself quill-she2"),
    ],
)
def test_features_of_a_pair(story, feature, pairs):
    assert {pair for pair, value in story[feature].items() if value} == set(pairs.split())


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        ("PRONOUN_1", {"she-warden": 1, "ada-she": 0}),
        ("PRONOUN_2", {"she-warden": 0, "ada-she": 1}),
        ("PRONOUN", {"she-warden": 1, "she-herself": 0}),
        ("DEMONSTRATIVE_2", {"ada-printer2": 1, "printer2-master": 0}),
        ("BOTH_PROPER_NOUNS", {"ada-guild": 2, "ada-she": 1, "she-warden": 0}),
        ("NUMBER", {"ada-paper": 1, "ada-supplies": 0}),
        ("GENDER", {"ada-she": 1, "she-quill": 2}),
        ("ANIMACY", {"ada-she": 1, "ada-paper": 0, "ada-guild": 2}),
        ("SYNTAX", {"ada-guild": 1, "guild-ink": 1, "ada-printer": 0}),
        ("INDEFINITE", {"ada-supplies": 1, "ada-printer": 0, "ada-warden": 0}),
        ("EMBEDDED_1", {"ink-she": 1, "guild-ink": 0}),
        ("TITLE", {"ada-master": 1, "ada-warden": 0}),
        ("WNCLASS", {"printer-printer2": 1, "ada-printer": 0, "she-she2": 2}),
        ("SENTNUM", {"ada-ink": 0, "ada-she": 1, "ada-quill": 2, "ada-master": 3}),
    ],
)
def test_features_of_its_mentions(story, feature, expected):
    assert {pair: story[feature][pair] for pair in expected} == expected


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.rstrip(),
        TEXT.replace("\n\n", "\n \n\n# text = More\n"),
        "# a remark\n# newdoc id = other\n# global.Entity = eid-etype\n" + TEXT,
        TEXT.replace("2\tis", "2-3\tisthe" + "\t_" * 8 + "\n2\tis"),
        TEXT.replace("2\tis", "1.1\the" + "\t_" * 7 + "\tEntity=(9-person)\n2\tis"),
        TEXT.replace("Warden", "War\u2028den"),
    ],
    ids=["BOM", "CRLF", "no end", "gaps", "header", "multiword", "empty node", "odd letter"],
)
def test_files_as_people_save_them(tmp_path, text):
    (plain,), (document,) = read(tmp_path), read(tmp_path, text)
    assert (document.name, gist(document)) == ("story", gist(plain))


def test_several_documents_in_a_file(tmp_path):
    joined = read(tmp_path, f"# newdoc id = one\n{TEXT.rstrip()}\n\ufeff# newdoc\n{TEXT}")
    assert [document.name for document in joined] == ["one", "story-2"]
    assert gist(joined[0]) == gist(joined[1]) == gist(*read(tmp_path))


def test_which_files_are_read(tmp_path):
    saved(tmp_path, **{"a": TEXT, "._a": b"\0\5\x16\7\xff"})
    (tmp_path / "B.CONLLU").write_text(TEXT)
    (tmp_path / "notes.txt").write_text("Not a treebank")
    assert [document.name for document in read_folder(tmp_path)] == ["B", "a"]
    (tmp_path / "joined.conllu").write_text(f"# newdoc id = a\n{TEXT}# newdoc\n{TEXT}")
    with pytest.raises(BylineError, match=r"joined.conllu, line 1: a is also at .*a.conllu"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: no `Entity=`"),
        (TEXT.replace("Entity", "Other"), "1: no `Entity=`"),
        (TEXT.replace("Entity=2)", "_"), "9: a mention of entity 2 is never closed"),
        (TEXT.replace("Entity=(4-things", "_"), r"26: `4\)` closes no mention"),
        (TEXT.replace("(3-thing)", "3"), "10: cannot read Entity=3"),
        (TEXT.replace("(3-thing)", "(3[1/2]-thing)"), "10: .* in parts"),
        ("# global.Entity = etype-GRP\n" + TEXT, "1: entities' first field"),
        (TEXT.replace("\t8\tobj", "\t12\tobj"), "11: HEAD 12 is not in its sentence"),
        (TEXT.replace("\t8\tobj", "\t-1\tobj"), "11: HEAD -1 is not in its sentence"),
        (TEXT.replace("\t8\tobj", "\tx\tobj"), "11: ID or HEAD is not a number"),
        (TEXT.replace("\t8\tobj", "\t_\tobj"), "11: UPOS, HEAD or DEPREL is missing"),
        (TEXT.replace("\t8\tobj", "\t9\tobj"), "9: .* cycle"),
        (TEXT.replace("\t8\tobj", "\tobj"), "11: 9 of 10 columns"),
        (TEXT.replace("\t", " "), "1: 1 of 10 columns"),
        (TEXT.replace("\n\n", "\n"), "12: ID 1 where 12 is due"),
        (TEXT.replace("Ada", "Adé").encode("latin-1"), "2: not UTF-8"),
        (TEXT.encode("utf-16"), "1: not UTF-8"),
        (nouns(range(5001)), "10001: over 5,000 mentions"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(BylineError, match=rf"story\.conllu, line {message}.*; "):
        read(tmp_path, text)


def test_bad_folders(tmp_path, monkeypatch):
    with pytest.raises(BylineError, match="absent: not a folder"):
        read_folder(tmp_path / "absent")
    with pytest.raises(BylineError, match=r"no \.conllu file"):
        read_folder(tmp_path)
    monkeypatch.setattr(treebank, "MAX_PAIRS", 100)
    with pytest.raises(BylineError, match="182 pairs of mentions, over the limit"):
        read_folder(saved(tmp_path, a=TEXT, b=TEXT))


def test_bad_choices(tmp_path):
    train = read_folder(saved(tmp_path, late=nouns([1, 2, 1]), none=nouns([1, 2])))
    assert experiment.choices(train, "late", None) == [0]
    for arguments, message in [
        ((train[:1], None, None), "late.conllu, line 1: the only training document"),
        ((train, "late.conllu", None), "called late.conllu; try one of late"),
        ((train, "none", None), "none.conllu, line 1: no two .* corefer.*--labelled$"),
        ((train, None, None), "none.conllu, line 1: no two"),
        ((train, "late", 2), "first 2 mentions .* raise --mentions"),
    ]:
        with pytest.raises(BylineError, match=message):
            experiment.choices(*arguments)


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 6)] * 2), min_size=1), min_size=1, max_size=4))
def test_scores_are_scorchs(documents):
    keys, responses = zip(*(np.array(each).T for each in documents), strict=True)
    assert chains.score(keys, responses) == pytest.approx(by_scorch(keys, responses))


@given(st.integers(1, 12), st.randoms())
def test_linking_against_a_plain_version(mentions, random):
    odds = [[random.randint(-4, 2) for _ in range(j)] for j in range(mentions)]
    expected = []
    for j, row in enumerate(odds):
        best, i = max(((value, i) for i, value in enumerate(row)), default=(0, 0))
        expected.append(expected[i] if best > 0 else j)
    assert chains.link(mentions, np.concatenate(odds)).tolist() == expected


def test_learners_see_only_the_labels_they_are_given(tmp_path, monkeypatch):
    seen, learn = [], experiment.systems.learn
    monkeypatch.setattr(experiment.systems, "learn", lambda *all: seen.append(all) or learn(*all))
    train = read_folder(saved(tmp_path / "train", a=nouns([1, 2, 1, 1]), b=nouns([1, 1, 2, 3, 4])))
    experiment.run(train, read(tmp_path), [0], mentions=3)
    ((_, known, shares, _),) = seen
    assert known.labelled.sum(axis=0).tolist() == [2, 1]
    assert known.unlabelled.sum() == 10
    assert shares.tolist() == [12 / 16, 4 / 16]


def test_the_command(folders):
    done = byline("coref", *folders, "--labelled", "a", "--mentions", 9, "--seed", 3, "--json")
    results = json.loads(done.stdout)
    assert done.stderr == ""
    assert {"baseline", "co-training", "self-training", "em", "fs-em"} < results.keys()
    assert {tuple(each) for each in results.values()} == {chains.Scores._fields}
    assert (results["singletons"]["b3_p"], results["one-chain"]["muc_r"]) == (100, 100)
    shown = byline("coref", *folders, env=os.environ | {"COLUMNS": "80"}).stdout
    assert all(word in shown for word in ("each of 3 documents", "wins", *results))


def test_the_command_explains_bad_input(folders):
    done = byline("coref", *folders, "--labelled", "d", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("byline: no training document is called d;")


def test_the_command_warns_of_testing_on_training_documents(folders):
    assert "Both folders" in byline("coref", *folders[:3], folders[1], "--labelled=a").stderr


def test_other_commands_do_not_load_it():
    code = "import sys, byline_agents.cli; assert not {'byline.coref', 'conllu'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_means_are_of_the_single_choices(gum):
    train, test = gum[0][:3], gum[1][:2]
    both, *singles = (experiment.run(train, test, chosen) for chosen in ([0, 1], [0], [1]))
    for name, result in both.items():
        assert result.scores == pytest.approx(np.mean([each[name].scores for each in singles], 0))
    wins = sum(each["em"].scores.muc_f > each["baseline"].scores.muc_f for each in singles)
    assert (both["em"].wins, both["baseline"].wins) == (wins, None)
    assert experiment.run(train, test, [0], seed=1) != singles[0]


def test_one_choice_on_gum_and_scorch_agrees(gum, monkeypatch):
    scored, score = [], chains.score
    monkeypatch.setattr(chains, "score", lambda *both: scored.append(both) or score(*both))
    results = experiment.run(*gum, experiment.choices(gum[0], "GUM_bio_byron", None))
    expected = {
        "singletons": (0, 72.2),
        "one-chain": (60.8, 6.4),
        "same-head": (63.3, 75.8),
        "baseline": (67.6, 80.5),
        "em": (57.7, 23.2),
        "fs-em": (65.8, 76.5),
        "supervised": (69.8, 80.9),
    }
    for name, figures in expected.items():
        assert results[name].scores[2::3] == pytest.approx(figures, abs=0.05), name
    assert results["co-training"].scores.muc_f >= 61
    assert results["self-training"].scores.muc_f >= 63
    assert len(scored) == len(results)
    for keys, responses in scored:
        for start in range(0, len(keys), 2):  # scorch's time is quadratic in the chains
            some = keys[start : start + 2], responses[start : start + 2]
            assert score(*some) == pytest.approx(by_scorch(*some))
