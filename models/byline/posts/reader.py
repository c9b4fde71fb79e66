"""The reader that training, replay and publishing share."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from byline.errors import BylineError
from byline.posts.batch import Batch
from byline.posts.columns import gathered
from byline.posts.fields import USUAL, Fields
from byline.posts.reading import FileError, NoColumnsError, Stretch
from byline.posts.repeats import Repeats
from byline.posts.sources import KINDS, STDIN, find_sources, name_of, open_source, parts_of
from byline.posts.unpacking import DAMAGED

BAD_SHARE = 0.01
_EXAMPLES = 5
_EXPECTED = (
    'byline reads UTF-8: a platform\'s JSON, lines such as {"author": "ann", "text": "hello"}, '
    "or CSV with those columns; --author-field and --text-field name others"
)


class Reader:
    """Streams batches of posts from files, and accounts for every record.

    Reading goes on past bad records and damaged files, so that all that can be read is. Call
    `check` afterwards to learn whether the input was whole.
    """

    def __init__(
        self, sources: Iterable[Path], fields: Fields = USUAL, in_columns: bool = True
    ) -> None:
        """`in_columns` makes long batches of arrays, which one who wants records can spare."""
        self.fields, self._in_columns = fields, in_columns
        self.files, self.left_out = find_sources(sources, fields)
        self.posts = self.skipped = self.counted_before = self.bad = self.bytes_read = 0
        self.repeats = 0  # among those skipped
        self.first_bad: list[str] = []
        self._faults: list[str] = []
        self._repeats = Repeats()

    def __iter__(self) -> Iterator[Batch]:
        for path in self.files:
            for decoded in self._read(path):
                posts = self._repeats.without(decoded)
                self.posts += len(posts)
                self.repeats += len(decoded) - len(posts)
                self.skipped += len(decoded) - len(posts)
                if len(posts):
                    yield posts

    @property
    def records(self) -> int:
        return self.posts + self.skipped + self.counted_before + self.bad

    @property
    def size(self) -> int | None:
        """The bytes to read, unless some come through a pipe."""
        if all(path != STDIN and path.is_file() for path in self.files):
            return sum(path.stat().st_size for path in self.files)
        return None

    def check(self) -> None:
        """Raise if a file was damaged or useless, too many records were bad, or none was a post."""
        if self._faults:
            raise BylineError("\n".join(self._faults))
        if self.bad > BAD_SHARE * self.records:
            raise BylineError(
                f"{self.bad:,} of {self.records:,} records are bad, "
                f"which is over {BAD_SHARE:.0%}; the first: {self.first_bad[0]}"
            )
        if self.files and not self.posts + self.repeats + self.counted_before:
            raise BylineError(
                f"no post found: all {self.skipped:,} records are skipped, "
                "as reposts, notices and private posts are"
            )

    def _read(self, path: Path) -> Iterator[Batch]:
        bytes_before, faults, has_part = self.bytes_read, len(self._faults), False
        try:
            with open_source(path) as file:
                for name, stretches in parts_of(file, path, self.fields):
                    try:
                        batches = self._counted(name, stretches)
                        may_wait = self._in_columns and file.seekable()
                        for posts in gathered(batches) if may_wait else batches:
                            self.bytes_read = bytes_before + (file.seekable() and file.tell())
                            yield posts
                        has_part = True
                    except NoColumnsError as error:
                        is_member = name != name_of(path)
                        (self.left_out if is_member else self._faults).append(f"{name}: {error}")
            if not has_part and len(self._faults) == faults:
                raise FileError(f"this zip has no {KINDS}")
        except (FileError, OSError) as error:
            self._faults.append(f"{name_of(path)}: {getattr(error, 'strerror', None) or error}")
        self.bytes_read = bytes_before + (path.stat().st_size if path.is_file() else 0)

    def _counted(self, name: str, stretches: Iterator[Stretch]) -> Iterator[Batch]:
        usable, first_cause = 0, ""
        try:
            for posts, skipped, bad, causes in stretches:
                usable += len(posts) + skipped
                self.skipped += skipped
                self.bad += bad
                first_cause = first_cause or "".join(causes[:1])
                room = _EXAMPLES - len(self.first_bad)
                self.first_bad += [f"{name}, {cause}" for cause in causes[:room]]
                if len(posts):
                    yield posts
            if not usable:
                cause = f" ({first_cause})" if first_cause else ""
                raise FileError(f"no post found{cause}; {_EXPECTED}")
        except NoColumnsError:
            raise
        except FileError as error:
            self._faults.append(f"{name}: {error}")
        except DAMAGED as error:
            self._faults.append(f"{name}: cut short or damaged after {usable:,} records: {error}")
