import pytest

from byline.errors import BylineError
from byline.training.kinds import kind_of
from byline.truth import read_truth

CLEAN = "author,pet,note\n007,cat,\nbo,dog,x\ncy,,\ndi,cat,\n"


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return read_truth(path, ["pet"])["pet"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("author,pet", '"Author", "PET"').replace("di,cat", "di,CAT"),
        "Pets, by author\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + CLEAN,
        CLEAN + "\ufeff" + CLEAN,
        CLEAN.replace("di,cat", "\u200bdi\xa0,cat\u200e"),
        CLEAN.replace("di,cat", "di,Cat."),
        CLEAN.replace("di,cat", "di,ｃａｔ"),
    ],
)
def test_sheets_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == {"007": "cat", "bo": "dog", "di": "cat"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("user,pet\nann,cat\n", "column `author`"),
        ("author,animal\nann,cat\n", "no column `pet`; it has author, animal"),
        ("author,pet,Pet\nann,cat,dog\n", "more than one column `pet`"),
        (CLEAN + "bo,cat\n", "line 6: bo is both dog and cat"),
        (CLEAN + "ed,#REF!\n", "line 6: #REF! is a formula that failed"),
        (CLEAN + "pet,author\ncat,ed\n", "line 6: a second header"),
        (CLEAN + "author,note,pet\ned,x,cat\n", "line 6: a second header"),
        (CLEAN + ",cat\n", "line 6: a label with no author"),
        (CLEAN + "1.01782E+18,cat\n", "rounded the author"),
        (CLEAN + "Lee, Ann,cat,x\n", "more cells"),
        (CLEAN + '"ed,cat\nflo,dog\n', "stray quote"),
    ],
)
def test_errors_name_the_cause(tmp_path, text, message):
    with pytest.raises(BylineError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused(tmp_path, encoding):
    with pytest.raises(BylineError, match="save it as CSV UTF-8"):
        read(tmp_path, CLEAN + "zoë,cat\n", encoding)


def test_gaps_as_programs_write_them_are_no_labels_and_whole_numbers_have_one_spelling(tmp_path):
    rows = (
        "author,pet,code,continent",
        "a,cat,1,NA",
        "b,NA,1.0,EU",
        "c,#N/A,NaN,\\N",
        "d,None,1,null",
    )
    (path := tmp_path / "labels.csv").write_text("\n".join(rows))
    assert read_truth(path, ["pet", "code", "continent"]) == {
        "pet": {"a": "cat", "d": "None"},
        "code": {"a": "1", "b": "1", "d": "1"},
        "continent": {"a": "NA", "b": "EU"},
    }


def test_accents_and_inner_spaces_have_one_spelling(tmp_path):
    found = read(tmp_path, "author,pet\na,chat âgé\nb,chat  âgé\nauthor,chat\xa0a\u0302ge\u0301\n")
    assert found == dict.fromkeys(["a", "b", "author"], "chat âgé")


@pytest.mark.parametrize("form", ["1\xa025{},5", "1\u202f25{}", "1’25{}", "１９６{}", "-$1{}"])
def test_numbers_as_other_locales_write_them_are_not_taken_for_classes(form):
    with pytest.raises(BylineError, match="not a number such as"):
        kind_of("income", {f"a{n}": form.format(n) for n in range(6)})
