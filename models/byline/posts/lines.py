"""Files, folders and standard input, as blocks of lines."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any, NamedTuple

from byline.errors import BylineError
from byline.posts.plain import RECORD_LIMIT
from byline.zstandard import zstd

STDIN = Path("-")
_BLOCK = 1 << 20
_JSON_LINES = {".jsonl", ".ndjson", ".json"}
# Reddit's dumps are packed with the largest window, which zstd refuses unless asked.
_LARGEST_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".zst": lambda file: zstd.open(file, options=_LARGEST_WINDOW),
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
DAMAGED = EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError


class Block(NamedTuple):
    lines: list[bytes]
    ended: bool  # whether a line break follows the last line
    bytes_read: int  # of the file as stored, so far; 0 for a pipe


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def find_files(sources: Iterable[Path]) -> list[Path]:
    """The files that `sources` name; those of a folder come in order of name."""
    files = []
    for source in sources:
        if source != STDIN and source.is_dir():
            found = sorted(path for path in source.rglob("*") if _holds_posts(path, source))
            if not found:
                raise BylineError(f"{source}: this folder has no .jsonl, .ndjson or .json file")
            files += found
        elif source == STDIN or source.exists():
            files.append(source)
        else:
            raise BylineError(f"{source}: no such file or folder")
    return files


def _holds_posts(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    unpacked = path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path
    return unpacked.suffix.lower() in _JSON_LINES and path.is_file() and not hidden


def read_blocks(path: Path) -> Iterator[Block]:
    """Stream a file. A line over the record limit is never held whole, but stays over it."""
    with open(0, "rb", closefd=False) if path == STDIN else path.open("rb") as file:
        unpack = _UNPACKERS.get(path.suffix.lower())
        # read1 gives what a pipe has now, so a live feed is not held back to fill a block.
        chunks = _unpacked(unpack(file)) if unpack else iter(partial(file.read1, _BLOCK), b"")
        rest, data = b"", next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        while data:
            lines = data.split(b"\n")
            lines[0] = rest + lines[0]
            rest = lines.pop()[: RECORD_LIMIT + 1]
            yield Block(lines, True, file.tell() if file.seekable() else 0)
            data = next(chunks, b"")
        if rest:
            yield Block([rest], False, 0)


def _unpacked(stream: BufferedIOBase) -> Iterator[bytes]:
    """Whole blocks, as `stream.read` gives them; but that drops the part before any damage."""
    block = bytearray()
    try:
        while piece := stream.read1(_BLOCK):
            block += piece
            if len(block) >= _BLOCK:
                yield bytes(block)
                block.clear()
    except DAMAGED:
        if block:
            yield bytes(block)
        raise
    yield bytes(block)
