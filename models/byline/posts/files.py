"""Telling what kind of file it is, and reading it as that."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path, PurePath

from byline.posts import export, parquet, unpacking
from byline.posts.decoder import Decoder
from byline.posts.fields import Fields
from byline.posts.lines import read_lines, read_values
from byline.posts.nesting import Splitter
from byline.posts.reading import FileError, NoColumnsError, Stretch, places_in
from byline.posts.table import read_table
from byline.sheets import Header, find_header

JSON, TABLES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv")

_HEAD = 1 << 16  # bytes in which a table's header must lie
_is_json = re.compile(rb"\s*(?:\[|\{\s*\S)").match


def suffix_of(name: str) -> str:
    """Of what is inside, if the file is packed."""
    path = PurePath(name.lower())
    return (path.with_suffix("") if path.suffix in unpacking.SUFFIXES else path).suffix


def read_file(
    file: BufferedReader, name: str, folder: Path | zipfile.Path | None, fields: Fields
) -> Iterator[Stretch]:
    """Raises FileError, or one of `unpacking.DAMAGED`, once it has given all that is readable."""
    if isinstance(folder, Path) and file.peek(4).startswith(parquet.SIGN) and file.seekable():
        yield from parquet.read_parquet(file, fields)
        return
    blocks = unpacking.blocks_of(file)
    head = _head_of(blocks, fields)
    whole = chain([head], blocks)
    if head.startswith(parquet.SIGN):
        with tempfile.TemporaryFile() as copy:  # it is read from its end, which a pipe cannot do
            copy.writelines(whole)
            yield from parquet.read_parquet(copy, fields)
    elif assignment := export.opening(head):
        yield from export.read_export(assignment, blocks, folder)
    elif header := _header_in(head, fields, is_table := suffix_of(name) in TABLES):
        yield from read_table(whole, header, fields)
    elif is_table:
        raise _no_header(_text_of(head), fields)
    elif _is_laid_out(head):
        yield from read_values(whole, Decoder(fields))
    else:
        yield from read_lines(whole, Decoder(fields))


def _head_of(blocks: Iterator[bytes], fields: Fields) -> bytes:
    """Enough to tell the kind by, and no more, since a pipe may be slow."""
    head = b""
    for block in blocks:
        head += block
        if len(head) >= _HEAD or _is_json(head) or _header_in(head.rpartition(b"\n")[0], fields):
            break
    return head


def _is_laid_out(head: bytes) -> bool:
    """Whether brackets part the records. Lines are the better, since damage ends with one."""
    first, _, rest = head.lstrip().partition(b"\n")
    if not first.startswith(b"["):
        return first.rstrip() == b"{" or b"}\r{" in first
    (splitter := Splitter()).split(first + b"\n")
    return not (splitter.is_at_rest and rest.strip())


def _header_in(head: bytes, fields: Fields, is_table: bool = False) -> Header | None:
    return find_header(_text_of(head), fields.names[:2]) if is_table or not _is_json(head) else None


def _text_of(head: bytes) -> str:
    return head[:_HEAD].decode(errors="replace")


def _no_header(text: str, fields: Fields) -> FileError:
    """The columns are named only if one is right; else the first row may be someone's post."""
    if "\0" in text:
        return NoColumnsError("not UTF-8 text; save it as CSV UTF-8")
    author, said = fields.names[:2]
    for name in (author, said):
        if header := find_header(text, [name]):
            places_in(header.titles, fields)
    return NoColumnsError(
        f"no header with the columns `{author}` and `{said}`; "
        "name its own with --author-field and --text-field"
    )
