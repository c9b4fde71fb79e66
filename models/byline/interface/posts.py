"""Whatever a Python program has for posts, as batches."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from uuid import UUID

import msgspec
import numpy as np

from byline.arrays import Ints
from byline.errors import BylineError
from byline.interface.frames import Frame, is_missing, posts_in
from byline.posts import plain
from byline.posts.batch import FIELDS, TEXT_LIMIT, Batch, Post, Posts
from byline.posts.columns import Gatherer
from byline.posts.decoder import Decoder
from byline.posts.fields import Fields
from byline.posts.files import JSON, suffix_of
from byline.posts.reader import Reader
from byline.posts.repeats import Repeats
from byline.posts.sources import find_sources

File: TypeAlias = str | PathLike[str]
AnyPosts: TypeAlias = File | Frame | Iterable[Any]

_CHUNK = 5_000


class PostFiles:
    """Posts in files. They are read afresh, a block at a time, whenever they are gone through."""

    def __init__(self, sources: Iterable[File], fields: Fields) -> None:
        self._fields = fields
        self.files, left_out = find_sources(map(Path, sources), fields)
        # Beside JSON alone, a table is most likely of labels.
        if left_out and not all(suffix_of(path.name) in JSON for path in self.files):
            warnings.warn(f"{len(left_out):,} files are left out: {left_out[0]}", stacklevel=3)

    def __iter__(self) -> Iterator[dict[str, str]]:
        for posts in self.batches():
            yield from msgspec.to_builtins(posts.records)

    def batches(self) -> Iterator[Batch]:
        yield from (reader := Reader(self.files, self._fields))
        reader.check()
        if reader.bad:
            warnings.warn(
                f"{reader.bad:,} bad records were skipped: {reader.first_bad[0]}", stacklevel=2
            )


def read_posts(
    *sources: File,
    author_field: str | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    time_field: str | None = None,
) -> PostFiles:
    """The posts in files and folders, as dictionaries; `train` and `Labeller` read them faster."""
    return PostFiles(sources, Fields(author_field, text_field, id_field, time_field))


class Intake:
    """Takes posts in any number of parts, and numbers them and drops repeats as in one file."""

    def __init__(self) -> None:
        self._repeats, self._taken = Repeats(), 0

    def batches(self, posts: AnyPosts) -> Iterator[Batch]:
        for batch in _batches(posts, self._taken + 1):
            self._taken += len(batch)
            yield self._repeats.without(batch)


def _batches(posts: AnyPosts, first_position: int) -> Iterator[Batch]:
    if isinstance(posts, str | PathLike):
        return read_posts(posts).batches()
    if isinstance(posts, PostFiles):
        return posts.batches()
    if isinstance(posts, Frame):
        return posts_in(posts, first_position)
    if hasattr(posts, "collect") or not isinstance(posts, Iterable):
        raise BylineError(
            f"a {type(posts).__name__} is not posts; "
            "give a path, an iterable, or a frame that is not lazy"
        )
    batches = _from_items([posts] if isinstance(posts, Mapping) else posts, first_position)
    return iter(list(batches)) if isinstance(posts, list | tuple) else batches


def _from_items(posts: Iterable[Any], first_position: int) -> Iterator[Batch]:
    """Each goes through JSON, so that it is held to just the rules of a post in a file."""
    items, done, decoder = iter(posts), 0, Decoder()
    while chunk := list(islice(items, _CHUNK)):
        positions = first_position + done + np.arange(len(chunk))
        if (batch := _as_they_are(chunk, positions)) is None:
            records = [_record(item, done + row) for row, item in enumerate(chunk)]
            batch, _, _, bad = decoder.decode(records, positions)
            if bad:
                raise _bad(done + bad[0].row, bad[0].cause)
        yield batch
        done += len(chunk)


def _as_they_are(items: list[Any], positions: Ints) -> Batch | None:
    """Dictionaries of strings that are within the limits need no such detour."""
    with suppress(msgspec.ValidationError, UnicodeError):
        (gatherer := Gatherer()).add(Posts(msgspec.convert(items, list[Post]), positions))
        if (batch := gatherer.batch()).texts.lengths.max() <= TEXT_LIMIT:
            return batch
    return None


def _record(item: Any, row: int) -> bytes:
    if isinstance(item, dict | Mapping):
        fields = {name: item[name] for name in FIELDS if name in item}
        if "text" not in fields or type(fields.get("author", {})) is dict:
            return _encoded(dict(item), row)  # it may be a platform's own record
    elif hasattr(item, "author"):
        fields = {name: getattr(item, name) for name in FIELDS if hasattr(item, name)}
    elif isinstance(item, tuple | list) and 2 <= len(item) <= len(FIELDS):
        fields = dict(zip(FIELDS, item, strict=False))
    else:
        raise _bad(row, f"a {type(item).__name__} is not a post; give a dict, or (author, text)")
    if not all(type(value) is str for value in fields.values()):
        fields = {name: _plain(name, value, row) for name, value in fields.items()}
    return _encoded(fields, row)


def _encoded(fields: dict[str, Any], row: int) -> bytes:
    try:
        return plain.encode(fields)
    except (TypeError, RecursionError) as error:
        raise _bad(row, "it lacks an `author` or a `text`, and is not JSON") from error
    except UnicodeError as error:
        raise _bad(row, "it is not Unicode that UTF-8 can hold") from error


def _plain(name: str, value: Any, row: int) -> object:
    """A field as JSON would have it. Rows of a data frame bring gaps, floats and times."""
    if is_missing(value):
        return "" if name == "text" else None
    value = value.item() if isinstance(value, np.number) else value
    if isinstance(value, float) and name != "time":
        if abs(value) >= plain.WHOLE:
            raise _bad(row, f"a float has rounded the {name}; read it as text")
        return str(value).removesuffix(".0")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | int | float | UUID | np.datetime64):
        return str(value)
    raise _bad(row, f"the {name} is not text, but of type {type(value).__name__}")


def _bad(row: int, cause: str) -> BylineError:
    return BylineError(f"posts, item {row:,} counting from 0: {cause}")
