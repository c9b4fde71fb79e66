"""byline evaluate, and its report."""

import base64
import csv
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import byline as library
from tests.support.application import byline
from tests.support.synthetic import facts_of, make_posts, pet_of


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def evaluate(rich, *more, **options):
    return byline("evaluate", rich.known, rich.new, "--labels", rich.all_labels, *more, **options)


@pytest.fixture(scope="module")
def judged(rich, tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "report.html"
    return json.loads(
        evaluate(rich, "--model", rich.model, "--json", "--report", report).stdout
    ), Page(report)


@pytest.mark.parametrize("codec", ["compact", "reservoir", "exact"])
def test_the_last_point_is_what_replay_gives_the_new_authors(rich, judged, codec):
    done = byline("replay", rich.new, "--model", rich.model, "--codec", codec)
    rows, found = list(csv.DictReader(done.stdout.splitlines())), judged[0]["attributes"]
    assert {(each["authors"], each["left_out"], each["posts"]) for each in found.values()} == {
        (120, 90, 5000)
    }
    home, born = (found[name]["curves"][codec][-1] for name in ("home", "born"))
    assert home["accuracy"] == pytest.approx(
        np.mean([r["home"] == facts_of(r["author"])["home"] for r in rows])
    )
    errors = [abs(float(row["born"]) - facts_of(row["author"])["born"]) for row in rows]
    assert born["mean_error"] == pytest.approx(np.mean(errors), abs=0.02)


def test_curves_rise_above_the_baseline_with_bands(judged):
    for name in ("pet", "home"):
        first, *_, last = curve = judged[0]["attributes"][name]["curves"]["compact"]
        assert [point["posts"] for point in curve] == [1, 2, 5, 10, 20, 50, None]
        assert first["baseline"] < first["accuracy"] < last["accuracy"]
        for measure in ("accuracy", "balanced_accuracy", "auc", "calibration_error"):
            assert first["bands"][measure][0] <= first[measure] < first["bands"][measure][1]
        assert max(point["calibration_error"] for point in curve[:3]) < 0.07


def test_the_report_has_every_figure_loads_nothing_and_names_no_author(judged):
    page = judged[1]
    pictures = [found for tag, found in page.tags if tag == "img"]
    titles = [picture["alt"] for picture in pictures]
    for title in ("Single authors", "Weights met in the stream", "Training errors against m′"):
        assert titles.count(title) == 3
    for title in ("Accuracy as posts arrive", "Reliability of the probabilities"):
        assert titles.count(title) == 2
    for picture in pictures:
        assert ElementTree.fromstring(base64.b64decode(picture["src"].split(",")[1])).tag.endswith(
            "svg"
        )
    links = [found[key] for _, found in page.tags for key in ("src", "href") if key in found]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert all(part in page.text for part in ("Confusion matrix", "canyon", "Left out: 90"))
    assert "new-" not in page.text


def test_users_text_stays_text_in_the_report(tmp_path):
    posts, name = make_posts("a", 60, 1500), "<script>$\\x$</script>"
    marked = {"cat": '"><img src=x>', "dog": "{{ 1 + 1 }}</table>"}
    labels = {post["author"]: marked[pet_of(post["author"])] for post in posts}
    library.evaluate(posts, labels, attributes=name, folds=2, report=tmp_path / "page")
    page = Page(tmp_path / "page")
    assert all(text in page.text for text in (name, *marked.values()))
    assert not [tag for tag, found in page.tags if tag == "script" or found.get("src") == "x"]


def test_the_terminal_gets_tables_that_say_who_was_left_out(rich):
    said = evaluate(
        rich, "--model", rich.model, "--attribute", "HOME", "--min-probability", 0.9
    ).stdout
    assert "Left out: 90 labelled authors that the model was trained on" in said
    assert all(part in said for part in ("AUC", "baseline", "reservoir", "given a"))
    assert "born" not in said


def test_groups_of_training_authors_are_left_out_and_strange_classes_count_as_wrong(rich):
    rows = [{"author": f"new-{n}", **facts_of(f"new-{n}"), "person": n} for n in range(120)]
    rows = [{"author": r["author"], "home": r["home"].upper(), "person": r["person"]} for r in rows]
    for row in rows[60:]:
        row["home"] = "moon"
    rows.append({"author": "known-1", "person": 7})
    found = library.evaluate(rich.new, rows, library.load(rich.model), group="person").attributes
    assert list(found) == ["home"]
    assert (found["home"].authors, found["home"].left_out, found["home"].unknown_class) == (
        119,
        1,
        60,
    )
    assert 0.45 < found["home"].curves["exact"][-1].accuracy <= 59 / 119


@pytest.mark.parametrize("recipe", ["windows", "paper"])
def test_ten_folds_judge_every_author_once(rich, recipe):
    options = "--labels", rich.labels, "--attribute", "pet", "--folds", 10, "--recipe", recipe
    found = json.loads(byline("evaluate", rich.known, *options, "--json").stdout)
    pet = found["attributes"]["pet"]
    assert (found["folds"], found["recipe"], pet["authors"], pet["posts"]) == (10, recipe, 90, 5000)
    assert pet["curves"]["reservoir"][-1]["accuracy"] > 0.9


def test_folds_cannot_learn_from_an_authors_other_accounts():
    """Each person's three accounts share a catchword, and a label that nothing else tells."""
    posts, labels = make_posts("a", 180, 4000, signal=0), []
    for post in posts:
        post["text"] += f" p{int(post['author'][2:]) // 3}"
    for n in range(180):
        labels.append({"author": f"a-{n}", "side": "xy"[n // 3 % 2], "person": n // 3})
    leaky, honest = (
        library.evaluate(
            posts, labels, attributes="side", folds=3, recipe="paper", group=group
        ).attributes["side"]
        for group in (None, "person")
    )
    assert leaky.curves["exact"][-1].accuracy > 0.85
    assert honest.curves["exact"][-1].accuracy < 0.65


def test_a_class_too_small_for_some_folds_is_judged_all_the_same(rich, tmp_path):
    labels = {f"known-{n}": "moon" if n < 2 else facts_of(f"known-{n}")["home"] for n in range(90)}
    found = library.evaluate(
        rich.known, labels, attributes="home", folds=3, report=tmp_path / "page"
    )
    last = found.attributes["home"].curves["exact"][-1]
    assert last.authors == 90
    assert "Counted as wrong: 2 whose class their fold" in found.scope("home")
    assert 0.6 < last.balanced_accuracy <= 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give a model"),
        ("--folds 3", "give a model"),
        ("--model MODEL --labels KNOWN", "trained on all 90 labelled authors.*--folds 10"),
        ("--model MODEL --attribute age", "the model has no age; it has pet, home, born"),
        ("--model MODEL --recipe paper", "give folds"),
        ("--model MODEL --min-probability 80", "from 0 to under 1"),
        ("--model MODEL --moving-mean -1", "a moving mean"),
        ("--model MODEL --report MODEL", "already uses that file"),
        ("--model MODEL --report no/page.html", "folder does not exist"),
        ("--folds 500 --attribute pet", "authors for only 210 folds"),
    ],
)
def test_errors_name_the_cause(rich, tmp_path, options, message):
    names = {"MODEL": rich.model, "KNOWN": rich.labels}
    done = evaluate(
        rich, *(names.get(word, word) for word in options.split()), check=False, cwd=tmp_path
    )
    assert done.returncode == 1
    assert re.search(message, done.stderr)
    assert not list(tmp_path.iterdir())


def test_training_labels_are_refused_as_such_even_if_some_authors_have_no_posts():
    posts, labels = make_posts("a", 80, 3000), {f"a-{n}": pet_of(f"a-{n}") for n in range(90)}
    model = library.train(posts, labels, "pet")
    with pytest.raises(library.BylineError, match=r"80 labelled authors are left out.*--folds 10"):
        library.evaluate(posts, labels, model)


@pytest.mark.parametrize("recipe", ["windows", "paper"])
def test_an_author_with_no_known_ngram_has_no_label_and_is_judged_by_the_baseline(recipe):
    posts = make_posts("a", 80, 3000)
    labels = {f"a-{n}": pet_of(f"a-{n}") for n in range(80) if n % 2 == 0 or n < 20}
    model = library.train(posts, labels, "pet", recipe=recipe)
    mute, answers = [(f"b-{n}", "ζζζ") for n in range(4)], {f"b-{n}": "dog" for n in range(4)}
    point = library.evaluate(mute, answers, model).attributes["pet"].curves["compact"][-1]
    assert (point.labelled, point.accuracy_if_labelled, point.accuracy) == (0, None, 1)


def test_groups_that_could_leave_nobody_out_are_refused_and_empty_columns_passed_over(rich):
    rows = [
        {"author": f"new-{n}", "pet": pet_of(f"new-{n}"), "home": "", "person": n} for n in range(9)
    ]
    assert list(library.evaluate(rich.new, rows, rich.model).attributes) == ["pet"]
    with pytest.raises(library.BylineError, match="add the training authors' rows"):
        library.evaluate(rich.new, rows, rich.model, group="person")
