"""Time and memory of the trainer and of few-label commands; and how soon a worker swaps models."""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks import inputs
from benchmarks.few_labels import Authors
from benchmarks.timing import time_command
from byline import model_file
from byline_agents.shelf.shelf import Shelf
from tests.support.application import Application, wait_until
from tests.support.brokers import local_broker
from tests.support.synthetic import write_few
from tests.support.variants import variant

SWAPS, SIZE = 5, 21_000_000


def show(name, *command):
    seconds, memory = time_command(*command)
    print(f"{name:32} {seconds:6.1f} s {memory / 1e9:5.2f} GB", flush=True)


def time_swaps(app):
    """From the manifest's being written, while the worker is busy with the backlog."""
    model, worker = Shelf(app.cluster).current(), app.worker(None).ready()
    padding = (SIZE - len(model_file.dumps(model))) // 11
    for number in range(SWAPS):
        saved = model_file.dumps(other := variant(model, 1 + number / 100, padding))
        Shelf(app.cluster).push(saved, other, "push")
        started = time.monotonic()
        wait_until(lambda name=other.name: worker.model() == name, interval=0.05)
        seconds, size = time.monotonic() - started, len(saved) / 1e6
        print(f"swap to {size:.0f} MB: {seconds:.1f} s, with a lag of {app.lag():,}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    name = options.attribute
    with tempfile.TemporaryDirectory() as folder, local_broker() as broker:
        scratch, drawn = Path(folder), Authors(options.data, name, False).draw(10, 0)
        few = "--labels", write_few(scratch / "few.csv", drawn, name), "--attribute", name
        known = inputs.write_split(options.data, "train", scratch / "train.csv")
        for copies in options.copies:
            posts = inputs.write_posts(options.data, scratch / "posts.jsonl", copies=copies)
            show(f"{copies} × train, 10 labels", "train", posts, *few, "--out", scratch / "model")
            show(f"{copies} × suggest", "suggest", posts, *few)
            with closing(Application(broker, scratch)) as app:
                once = "trainer", "--once", *app.options, "--topic", app.topic
                app.publish(posts, *few)
                show(f"{copies} × trainer, 10 labels", *once)
                app.publish("--labels", known, "--attribute", name)
                show(f"{copies} × trainer, all labels", *once)
                time_swaps(app)


if __name__ == "__main__":
    main()
