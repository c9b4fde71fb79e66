"""From what the user names to the files that hold posts."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from byline.errors import BylineError
from byline.posts import export
from byline.posts.fields import USUAL, Fields
from byline.posts.files import JSON, TABLES, read_file, suffix_of
from byline.posts.reading import FileError, NoColumnsError, Stretch, damaged
from byline.posts.unpacking import DAMAGED, SUFFIXES

STDIN = Path("-")
_MAYBE = (*TABLES, ".parquet", ".zip")  # these may as well hold labels or results
KINDS = "JSON, CSV or Parquet file of posts, and no X export"
_Name = TypeVar("_Name", bound=PurePath)


class Sources(NamedTuple):
    files: list[Path]
    left_out: list[str]  # tables that are in a folder but not of posts, and why


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def find_sources(sources: Iterable[Path], fields: Fields = USUAL) -> Sources:
    """The files that `sources` name; those of a folder come in order of name."""
    found = Sources([], [])
    for source in sources:
        if source != STDIN and source.is_dir():
            _add_folder(source, fields, found)
        elif source == STDIN or source.exists():
            found.files.append(source)
        else:
            raise BylineError(f"{source}: no such file or folder")
    return found


def open_source(path: Path) -> BufferedReader:
    return open(0, "rb", closefd=False) if path == STDIN else path.open("rb")


def parts_of(
    file: BufferedReader, path: Path, fields: Fields
) -> Iterator[tuple[str, Iterator[Stretch]]]:
    """The name and content of a file, or of each file in a zip that may hold posts."""
    if not file.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        yield (
            name_of(path),
            read_file(file, path.name, None if path == STDIN else path.parent, fields),
        )
        return
    if not file.seekable():
        raise FileError("a zip cannot be read from a pipe; give its name")
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged(error) from None
    with archive:
        files = {PurePosixPath(each.filename): each for each in archive.infolist()}
        for name in _likely(name for name, each in files.items() if not each.is_dir()):
            yield f"{name_of(path)}/{name}", _read_member(archive, files[name], fields)


def _read_member(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, fields: Fields
) -> Iterator[Stretch]:
    folder, slash, name = entry.filename.rpartition("/")
    if suffix_of(name) == ".zip":
        raise NoColumnsError("a zip within a zip is not read; unzip the outer one")
    try:
        member: Any = archive.open(entry)
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise FileError(f"cannot be unpacked ({error}); unzip it first") from None
    with BufferedReader(member) as file:
        yield from read_file(file, name, zipfile.Path(archive, folder + slash), fields)


def _add_folder(folder: Path, fields: Fields, found: Sources) -> None:
    files, left_out = [], []
    for name in _likely(path.relative_to(folder) for path in folder.rglob("*")):
        if (path := folder / name).is_file():
            if _is_in_doubt(name) and (cause := _why_not_posts(path, fields)):
                left_out.append(f"{path}: {cause}")
            else:
                files.append(path)
    if not files:
        raise BylineError("\n".join([f"{folder}: this folder has no {KINDS}", *left_out[:3]]))
    found.files.extend(files)
    found.left_out.extend(left_out)


def _likely(names: Iterable[_Name]) -> list[_Name]:
    """Those that may hold posts, in order of name; but an export's parts in their own order."""

    def order(name: _Name) -> tuple[PurePath, int]:
        part = export.part_name(name.name)
        return (name.with_name("tweets.js"), int(part[1] or 0)) if part else (name, 0)

    shown = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return sorted((name for name in shown if _is_sure(name) or _is_in_doubt(name)), key=order)


def _is_sure(name: PurePath) -> bool:
    return suffix_of(name.name) in JSON or bool(export.part_name(name.name))


def _is_in_doubt(name: PurePath) -> bool:
    """Reddit's dumps are named only for their packing, as in RC_2021-03.zst."""
    inner = suffix_of(name.name)
    return inner in _MAYBE or (not inner and name.suffix.lower() in SUFFIXES)


def _why_not_posts(path: Path, fields: Fields) -> str | None:
    """Any other fault of the file is left for the reading to report."""
    with suppress(FileError, *DAMAGED), path.open("rb") as file:
        cause = f"this zip has no {KINDS}"
        for _, stretches in parts_of(file, path, fields):
            try:
                cause = "it has no rows"
                for posts, skipped, bad, _ in stretches:
                    if len(posts) or skipped or (bad and suffix_of(path.name)):
                        return None
                    if bad:
                        return "it starts with no record of a known format"
            except NoColumnsError as error:
                cause = str(error)
        return cause
    return None
