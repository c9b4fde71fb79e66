import os
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from byline import model_file  # noqa: E402
from byline_agents.shelf.shelf import Shelf  # noqa: E402
from tests.support import brokers, synthetic  # noqa: E402
from tests.support.application import Application, byline  # noqa: E402
from tests.support.skipping import missing  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def congress():
    default = brokers.ROOT.parent / "shared" / "data"
    folder = Path(os.environ.get("BYLINE_TEST_DATA", default)) / "congress"
    if not folder.is_dir():
        missing("needs the congress tweets: set BYLINE_TEST_DATA to the folder that holds them")
    return folder


@pytest.fixture(scope="session")
def broker():
    try:
        starting = brokers.any_broker()
    except brokers.NoBrokerError as error:
        missing(str(error))
    with starting as address:
        yield address


@pytest.fixture(scope="session")
def java():
    if not brokers.has_java():
        missing("needs an Apache Kafka of its own: install Java 17 and Maven")


@pytest.fixture
def app(broker, tmp_path):
    with closing(Application(broker, tmp_path)) as application:
        yield application


@pytest.fixture(scope="session")
def training_files(tmp_path_factory):
    folder, posts = tmp_path_factory.mktemp("training"), synthetic.make_posts("known", 80, 4000)
    labels = synthetic.write_labels(folder / "labels.csv", posts)
    return synthetic.write_posts(folder / "posts.jsonl", posts), labels


@pytest.fixture(scope="session")
def model_path(training_files):
    posts, labels = training_files
    path = posts.with_name("pets.byline")
    byline("train", posts, "--labels", labels, "--attribute", "pet", "--out", path)
    return path


@pytest.fixture(scope="session")
def model(model_path):
    return model_file.load(model_path)


@pytest.fixture(scope="session")
def trainers_weights(broker, training_files, tmp_path_factory):
    """Those that a trainer learns from the training files, as plain posts."""
    posts, labels = training_files
    with closing(Application(broker, tmp_path_factory.mktemp("trainer"))) as app:
        app.publish(posts, "--labels", labels, "--partitions", 1)
        app.train_once()
        return Shelf(app.cluster).current().scorer.weights.tobytes()


@pytest.fixture(scope="session")
def rich(tmp_path_factory):
    """A model of two classes, three classes and a number, with its inputs and some new authors."""
    folder = tmp_path_factory.mktemp("rich")
    known = synthetic.make_rich_posts("known", 90, 5000)
    new = synthetic.make_rich_posts("new", 120, 5000, seed=1)
    files = SimpleNamespace(
        known=synthetic.write_posts(folder / "known.jsonl", known),
        new=synthetic.write_posts(folder / "new.jsonl", new),
        labels=synthetic.write_facts(folder / "known.csv", known),
        all_labels=synthetic.write_facts(folder / "all.csv", known + new),
        model=folder / "rich.byline",
    )
    wanted = [f"--attribute={name}" for name in ("pet", "home", "born")]
    done = byline("train", files.known, "--labels", files.labels, *wanted, "--out", files.model)
    files.printed = done.stdout
    return files


@pytest.fixture
def stream():
    """Posts by authors that the model has not seen."""
    return synthetic.make_posts("new", 300, 6000, seed=1)


@pytest.fixture
def stream_file(stream, tmp_path):
    return synthetic.write_posts(tmp_path / "stream.jsonl", stream)
