"""A replay from start to finish: its files, its progress, and what it commits when."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import BinaryIO

from byline import results
from byline.cautions import silences
from byline.choices import Codec, Emit
from byline.errors import BylineError
from byline.files import STDOUT, is_stream, replacing
from byline.model import Model
from byline.posts.fields import Fields
from byline.posts.reader import Reader
from byline.replay import Replay
from byline.store import archive as archives
from byline.store.archive import Archive
from byline.store.ledger import LedgerReader
from byline.updates import Columns, encode_lines
from byline_agents.terminal import progress
from byline_agents.terminal.reports import printable


def run(
    sources: list[Path],
    fields: Fields,
    model: Model,
    out: Path,
    updates: Path | None,
    codec: Codec | None,
    emit: Emit,
    state_dir: Path | None,
) -> None:
    write_results = results.writer_for(out)
    for silence in silences(model):
        progress.say(printable(silence))
    with archives.writing(state_dir) if state_dir else nullcontext() as archive:
        reader = LedgerReader(sources, archive, fields) if archive else Reader(sources, fields)
        replay = Replay(model, codec, emit if updates else None, archive)
        if archive:
            archive.begin(model.layout(codec), model.name, model.card.policy)
            if not updates and archive.bytes_held:
                raise BylineError(f"{state_dir} has the updates of a run cut short; give --updates")
        with ExitStack() as stack:
            out_file = stack.enter_context(replacing(out))
            updates_file = stack.enter_context(replacing(updates)) if updates else None
            _label(reader, replay, archive, updates_file, bool(updates and is_stream(updates)))
            if not reader.posts + reader.counted_before:
                reader.check()  # with nothing to show, leave earlier results as they are
            sizes: list[int] = []
            write_results(out_file, replay.header, _measured(replay.results(), sizes))
        if archive:
            archive.finish()
    progress.say(f"{sum(sizes):,} authors written to {'stdout' if out == STDOUT else out}")
    reader.check()


def _label(
    reader: Reader,
    replay: Replay,
    archive: Archive | None,
    updates_file: BinaryIO | None,
    streaming: bool,
) -> None:
    if archive and updates_file:
        updates_file.writelines(archive.held())
    with progress.bars() as bars:
        # A ledger notes each batch as it is read, and only that batch's commit may hold the note.
        for posts in progress.reading(bars, reader, early=not archive):
            lines = encode_lines(replay.update(posts))
            if updates_file:
                updates_file.write(lines)
                updates_file.flush()
            if archive:
                archive.hold(b"" if streaming else lines)
                archive.commit()
    if archive:
        archive.settle()


def _measured(chunks: Iterable[Columns], sizes: list[int]) -> Iterator[Columns]:
    for columns in chunks:
        sizes.append(len(columns[0]))
        yield columns
