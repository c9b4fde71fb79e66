"""What reading a file gives, whatever its kind."""

from collections.abc import Sequence
from typing import NamedTuple

from byline.errors import BylineError
from byline.posts.batch import Batch
from byline.posts.fields import Fields
from byline.sheets import place_of

MOST = 500  # records in a stretch, so that their objects stay in the processor's cache


class Stretch(NamedTuple):
    """Some consecutive records of a file."""

    posts: Batch
    skipped: int
    bad: int
    causes: Sequence[str]  # of the first bad ones at least, each after where it is


class FileError(BylineError):
    """Why no more can be read from a file. The reader adds which file."""


class NoColumnsError(FileError):
    """A table is not one of posts, as far as its header shows."""


def places_in(titles: Sequence[str], fields: Fields) -> list[int | None]:
    """Each field's column in a table. An id or a time need have none, unless one was named."""
    places: list[int | None] = []
    known = {title.strip().casefold() for title in titles}
    for field, given, name in zip(fields._fields, fields, fields.names, strict=True):
        is_vital, is_there = field in ("author", "text"), name and name.casefold() in known
        try:
            places.append(place_of(name, titles) if is_vital or given or is_there else None)
        except ValueError as error:
            kind = NoColumnsError if is_vital and not is_there else FileError
            raise kind(f"{error}; name the {field}'s column with --{field}-field") from None
    return places


def damaged(error: Exception) -> FileError:
    return FileError(f"cut short or damaged ({error}); fetch it again")


def cut_short(where: str) -> FileError:
    return FileError(f"cut short in {where}; fetch it again")
