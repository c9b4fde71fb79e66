"""A file's bytes, unpacked and a block at a time."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase, BufferedReader
from typing import Any

from byline.zstandard import zstd

BLOCK = 1 << 20
SUFFIXES = ".zst", ".zstd", ".gz", ".gzip", ".bz2", ".xz"
DAMAGED = EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile

# Reddit's dumps are packed with the largest window, which zstd refuses unless asked.
_open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})
# By their first bytes, since a pipe has no name.
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x28\xb5\x2f\xfd": _open_zstd,
    b"\x50\x2a\x4d\x18": _open_zstd,  # as pzstd starts
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def blocks_of(file: BufferedReader) -> Iterator[bytes]:
    start = file.peek(8)
    unpack = next((each for sign, each in _UNPACKERS.items() if start.startswith(sign)), None)
    # read1 gives what a pipe has now, so a live feed is not held back to fill a block.
    blocks = _unpacked(unpack(file)) if unpack else iter(partial(file.read1, BLOCK), b"")
    yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    yield from blocks


def _unpacked(stream: BufferedIOBase) -> Iterator[bytes]:
    """Whole blocks, as `stream.read` gives them; but that drops the part before any damage."""
    block = bytearray()
    try:
        while piece := stream.read1(BLOCK):
            block += piece
            if len(block) >= BLOCK:
                yield bytes(block)
                block.clear()
    except DAMAGED:
        if block:
            yield bytes(block)
        raise
    yield bytes(block)
