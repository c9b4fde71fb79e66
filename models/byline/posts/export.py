"""An X account's export: scripts that each assign one array, with the author in a file apart."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from zipfile import Path as Member

import msgspec

from byline.posts.batch import RECORD_LIMIT, Author
from byline.posts.decoder import Decoder
from byline.posts.formats.twitter import Exported
from byline.posts.lines import read_values
from byline.posts.reading import FileError, Stretch

part_name = re.compile(r"tweets?(?:-part(\d+))?\.js").fullmatch
opening = re.compile(rb"\s*window\.YTD\.(\w+)\.part\d+\s*=").match


class _Account(msgspec.Struct, rename="camel"):
    account_id: Author


class _Item(msgspec.Struct):
    account: _Account


_decode_tweet = msgspec.json.Decoder(Exported).decode


def read_export(
    assignment: re.Match[bytes], blocks: Iterable[bytes], folder: Path | Member | None
) -> Iterator[Stretch]:
    """`assignment` is how the first block opens, and `blocks` are the others."""
    if assignment[1] not in (b"tweet", b"tweets"):
        raise FileError("not the part of an X export that has tweets; give its folder or zip")
    author = _author(folder)
    decoder = Decoder(read=lambda record: _decode_tweet(record).by(author))
    return read_values(chain([assignment.string[assignment.end() :]], blocks), decoder)


def _author(folder: Path | Member | None) -> str:
    if not (folder and (account := folder / "account.js").is_file()):
        raise FileError("an X export names its author in account.js, which must lie beside this")
    with account.open("rb") as file:
        _, _, array = file.read(RECORD_LIMIT).partition(b"=")
    try:
        (item,) = msgspec.json.decode(array.rstrip(b"; \r\n"), type=tuple[_Item])
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise FileError(f"the account.js beside it names no author: {error}") from None
    return item.account.account_id
