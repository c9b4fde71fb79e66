"""From what the user names to the files that hold posts."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple, TypeVar

from byline.errors import BylineError
from byline.posts import export
from byline.posts.fields import USUAL, Fields
from byline.posts.files import JSON, TABLES, read_file, suffix_of
from byline.posts.reading import FileError, NoColumnsError, Stretch, damaged
from byline.posts.unpacking import DAMAGED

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
        files = (PurePosixPath(each.filename) for each in archive.infolist() if not each.is_dir())
        for name in _likely(files):
            if name.suffix.lower() != ".zip":
                yield f"{name_of(path)}/{name}", _read_member(archive, name, fields)


def _read_member(
    archive: zipfile.ZipFile, name: PurePosixPath, fields: Fields
) -> Iterator[Stretch]:
    try:
        member = archive.open(str(name))
    except (RuntimeError, KeyError) as error:  # a password, or a method that Python lacks
        raise FileError(f"cannot be unpacked ({error}); unzip it first") from None
    with member:
        folder = zipfile.Path(archive, "".join(f"{part}/" for part in name.parent.parts))
        yield from read_file(BufferedReader(member), name.name, folder, fields)  # type: ignore[arg-type]


def _add_folder(folder: Path, fields: Fields, found: Sources) -> None:
    files, left_out = [], []
    for name in _likely(path.relative_to(folder) for path in folder.rglob("*")):
        if (path := folder / name).is_file():
            if suffix_of(path.name) in _MAYBE and (cause := _why_not_posts(path, fields)):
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
    kept = (n for n in shown if suffix_of(n.name) in JSON + _MAYBE or export.part_name(n.name))
    return sorted(kept, key=order)


def _why_not_posts(path: Path, fields: Fields) -> str | None:
    """Any other fault of the file is left for the reading to report."""
    with suppress(FileError, *DAMAGED), path.open("rb") as file:
        cause = f"this zip has no {KINDS}"
        for _, stretches in parts_of(file, path, fields):
            try:
                next(stretches, None)
                return None
            except NoColumnsError as error:
                cause = str(error)
        return cause
    return None
