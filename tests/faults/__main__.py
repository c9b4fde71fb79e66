"""Run storms of random faults, and stop at the first that changes a result.

A seed fixes the posts and the faults, but not their timing. Every fourth storm has posts that are
not keyed by author. The files of a storm that fails are kept.
"""

import argparse
import logging
import shutil
import signal
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.faults.storm import Storm
from tests.support import synthetic
from tests.support.application import Application, byline
from tests.support.brokers import local_cluster

FAULTS_IN_A_STORM = 10


def train(folder):
    known = synthetic.make_posts("known", 80, 4000)
    posts = synthetic.write_posts(folder / "known.jsonl", known)
    labels, model = synthetic.write_labels(folder / "labels.csv", known), folder / "pets.byline"
    byline("train", posts, "--labels", labels, "--attribute", "pet", "--out", model)
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first storm")
    parser.add_argument("--brokers", type=int, choices=[1, 3], default=1)
    options = parser.parse_args()
    logging.getLogger("librdkafka").setLevel(logging.CRITICAL)  # outages are expected
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that Kafka is stopped too
    scratch = Path(tempfile.mkdtemp(prefix="byline-faults."))
    model, faults, stops, posts = train(scratch), Counter(), Counter(), 0
    with local_cluster(options.brokers) as nodes:
        for seed in range(options.seed, options.seed - (-options.faults // FAULTS_IN_A_STORM)):
            (folder := scratch / str(seed)).mkdir()
            print(f"storm {seed}, in {folder}", flush=True)
            with closing(Application(nodes[0].address, folder)) as app:
                storm = Storm(app, nodes, model, seed, keyed=seed % 4 != 3)
                try:
                    for _ in range(FAULTS_IN_A_STORM):
                        storm.any_fault()
                    posts += storm.check()
                finally:
                    storm.feed.stop()
            faults, stops = faults + storm.faults, stops + storm.stops
            shutil.rmtree(folder)
    shutil.rmtree(scratch)
    print(f"\n{faults.total()} faults among {posts:,} posts, and no result changed")
    for counts in (faults, stops):
        print(*(f"{count:5} {name}" for name, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    main()
