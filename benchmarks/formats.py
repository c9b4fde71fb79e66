"""CPU time to read a post in each format, beside `json.loads` of the same file; and `replay`."""

import argparse
import csv
import json
import tempfile
import time
from itertools import islice
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import dressing, inputs
from benchmarks.timing import time_command
from byline.posts.fields import Fields
from byline.posts.reader import Reader
from tests.support.platforms import plain

LINES = {
    "plain": plain,
    "Twitter v1.1": dressing.tweet_v1,
    "X API v2 events": dressing.stream_event,
    "Jetstream": dressing.event,
    "Mastodon": dressing.status,
    "Reddit": dressing.comment,
    "named fields": lambda author, **post: {"by": {"name": author}} | post,
}
NAMED = {"named fields": Fields("by.name")}


def write(kind, posts, path):
    if kind == "Parquet":
        pq.write_table(pa.Table.from_pylist(posts), path)
        return
    with path.open("w", newline="") as file:
        if kind == "CSV":
            csv.writer(file).writerows([posts[0], *map(dict.values, posts)])
        elif kind == "plain, one array":
            json.dump(posts, file, indent=1)
        else:
            records = (LINES[kind](**post) for post in posts)
            file.writelines(json.dumps(each, separators=(",", ":")) + "\n" for each in records)


def least_cpu(job, *arguments):
    """Seconds, in the best of three runs."""
    times = []
    for _ in range(3):
        started = time.process_time()
        job(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def read(path, fields):
    for posts in (reader := Reader([path], fields)):
        assert len(posts.texts) == len(posts.authors)
    reader.check()


def parse(path):
    with path.open("rb") as file:
        for line in file:
            json.loads(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    parser.add_argument("--posts", type=int, default=200_000)
    options = parser.parse_args()
    found = (post for batch in Reader([options.data]) for post in batch.records)
    posts = msgspec.to_builtins(list(islice(found, options.posts)))
    with tempfile.TemporaryDirectory() as name:
        scratch, each = Path(name), 1e6 / len(posts)
        model, path = inputs.train(options.data, options.attribute, scratch), scratch / "posts"
        for kind in (*LINES, "plain, one array", "CSV", "Parquet"):
            write(kind, posts, path)
            fields = NAMED.get(kind, Fields())
            named = ["--author-field", fields.author] if fields.author else []
            runs = [time_command("replay", path, "--model", model, *named) for _ in range(3)]
            seconds, memory = min(runs)
            print(
                f"{kind:18} {path.stat().st_size / len(posts):5.0f} bytes",
                f"reading {least_cpu(read, path, fields) * each:4.1f} µs",
                f"replay {seconds:3.1f} s, {memory / 1e6:.0f} MB",
                f"json.loads {least_cpu(parse, path) * each:4.1f} µs" if kind in LINES else "",
                sep="   ",
                flush=True,
            )


if __name__ == "__main__":
    main()
