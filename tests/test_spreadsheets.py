"""No CSV that byline writes has a cell that a spreadsheet would run, however it splits them."""

import csv
import io
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byline.files import STDOUT
from byline.results import as_meant, writer_for
from byline.truth import read_truth
from tests.support import synthetic
from tests.support.application import byline

HOSTILE = [
    "=1+1",
    "@a",
    "+a",
    "-1+1",
    "＝1+1",
    "－a",
    "\0=1",
    "a;=1+1",
    'a;"=1',
    "a\t@b",
    "a\n=1+1",
]


def formulas(text):
    """What would run in a spreadsheet that splits at commas, at semicolons or at tabs."""
    found = []
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
            cells = (unicodedata.normalize("NFKC", cell).lstrip('\0 \t\r\n\u200b"') for cell in row)
            found += [cell for cell in cells if re.match(r"(?![-+]\d+(,|\Z))[-+=@]", cell)]
    return found


@settings(max_examples=1500)
@given(
    st.lists(st.text("a1=+-@＝＠ ;,\t\r\n\"'\0\u200b\u3000", max_size=6), min_size=3, max_size=3)
)
def test_any_text_stays_text_and_can_be_read_back(cells):
    file, (name, author, label) = io.BytesIO(), cells
    writer_for(STDOUT)(file, [("author", str), (name, str)], [[[author], [label]]])
    text = file.getvalue().decode()
    assert formulas(text) == []
    rows = csv.reader(io.StringIO(text, newline=""))
    assert [list(map(as_meant, row)) for row in rows] == [["author", name], [author, label]]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Posts, labels and a model whose authors, attribute and classes all look like formulas."""
    folder, posts = tmp_path_factory.mktemp("hostile"), synthetic.make_posts("a", 99, 3000)
    classes, labels = {"cat": "=cat()", "dog": "x;@dog"}, {}
    for post in posts:
        pet, number = synthetic.pet_of(post["author"]), int(post["author"][2:])
        post["author"] = f"{HOSTILE[number % len(HOSTILE)]}x{number}"
        labels[post["author"]] = classes[pet]
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("author", "+pet"), *list(labels.items())[:60]])
    files = synthetic.write_posts(folder / "posts.jsonl", posts), folder / "labels.csv"
    byline("train", files[0], "--labels", files[1], "--attribute=+pet", "--out", folder / "model")
    return *files, folder / "model", labels


def test_no_command_writes_a_formula(hostile, tmp_path):
    posts, labels, model, _ = hostile
    byline("replay", posts, "--model", model, "--summary", "--out", tmp_path / "shares.csv")
    written = [
        (tmp_path / "shares.csv").read_text(),
        byline("replay", posts, "--model", model).stdout,
        byline("suggest", posts, "--labels", labels, "--attribute=+pet", "--count", 30).stdout,
    ]
    for text in written:
        assert "'+pet" in text
        assert formulas(text) == []


def test_results_can_be_read_back_as_labels(hostile, tmp_path):
    posts, _, model, labels = hostile
    byline("replay", posts, "--model", model, "--out", tmp_path / "authors.csv")
    assert read_truth(tmp_path / "authors.csv", ["+pet"]) == {"+pet": labels}
