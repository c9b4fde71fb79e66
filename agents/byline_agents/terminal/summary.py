"""A replay that ends in a summary, and writes nothing about any one author."""

from pathlib import Path
from typing import BinaryIO

import msgspec

from byline import results
from byline.cautions import summary_cautions
from byline.choices import Codec
from byline.files import STDOUT, replacing
from byline.model import Model
from byline.posts.reader import Reader
from byline.replay import Replay
from byline.summary.summary import Summary, check_summable
from byline_agents.terminal import progress
from byline_agents.terminal.reports import printable, say, stdout, table

_HEADER: results.Header = [
    ("attribute", str),
    ("label", str),
    *((name, float) for name in ("share", "low", "high", "counted")),
    ("authors", int),
    ("without_evidence", int),
]


def summarise(reader: Reader, model: Model, codec: Codec | None, out: Path, as_json: bool) -> None:
    check_summable(model)
    write_rows = None if as_json or out.suffix.lower() == ".json" else results.writer_for(out)
    replay = Replay(model, codec, emit=None)
    with replacing(out) as file:
        with progress.bars() as bars:
            for posts in progress.reading_whole(bars, reader):
                replay.update(posts)
        summary = replay.summary()
        if not write_rows:
            file.write(msgspec.json.format(msgspec.json.encode(summary)) + b"\n")
        elif out == STDOUT:
            _show(summary)
        else:
            _write(write_rows, file, summary)
    for caution in summary_cautions(model):
        progress.say(printable(caution))
    if out != STDOUT:
        progress.say(f"A summary of {summary.authors:,} authors written to {out}")


def _write(write_rows: results.Writer, file: BinaryIO, summary: Summary) -> None:
    rows = [
        (name, label, *msgspec.structs.astuple(share), summary.authors, summary.without_evidence)
        for name, shares in summary.shares.items()
        for label, share in shares.items()
    ]
    write_rows(file, _HEADER, [list(map(list, zip(*rows, strict=True)))])


def _show(summary: Summary) -> None:
    say(f"Shares of {summary.authors:,} authors, corrected for the model's error rates", "bold")
    if summary.without_evidence:
        say(f"Left out, with no known n-gram: {summary.without_evidence:,} more")
    for name, shares in summary.shares.items():
        interval = f"{summary.confidence:.0%} interval"
        rows = table(name, "share", interval, "uncorrected", numbers=(1, 2, 3))
        for label, each in shares.items():
            figures = f"{each.share:.1%}", f"{each.low:.1%} to {each.high:.1%}"
            rows.add_row(printable(label), *figures, f"{each.counted:.1%}")
        stdout.print()
        stdout.print(rows)
