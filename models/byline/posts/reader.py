"""The reader that training, replay and publishing share."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from byline.errors import BylineError
from byline.posts import plain
from byline.posts.batch import Posts
from byline.posts.lines import DAMAGED, STDIN, Block, find_files, name_of, read_blocks
from byline.posts.repeats import Repeats

BAD_SHARE = 0.01
_EXAMPLES = 5
_EXPECTED = 'each line must be a JSON object in UTF-8, such as {"author": "ann", "text": "hello"}'


class Reader:
    """Streams batches of posts from files, and accounts for every record.

    Reading goes on past bad records and damaged files, so that all that can be read is. Call
    `check` afterwards to learn whether the input was whole.
    """

    def __init__(self, sources: Iterable[Path]) -> None:
        self.files = find_files(sources)
        self.posts = self.skipped = self.counted_before = self.bad = self.bytes_read = 0
        self.first_bad: list[str] = []
        self._faults: list[str] = []
        self._repeats = Repeats()

    def __iter__(self) -> Iterator[Posts]:
        for path in self.files:
            for decoded in self._read(path):
                posts = self._repeats.without(decoded)
                self.posts += len(posts)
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
        """Raise if a file was damaged or held no post, or too many records were bad."""
        if self._faults:
            raise BylineError("\n".join(self._faults))
        if self.bad > BAD_SHARE * self.records:
            raise BylineError(
                f"{self.bad:,} of {self.records:,} records are bad, "
                f"which is over {BAD_SHARE:.0%}; {_EXPECTED}"
            )

    def _read(self, path: Path) -> Iterator[Posts]:
        name = name_of(path)
        lines, usable, bytes_before = 0, 0, self.bytes_read
        try:
            for block in read_blocks(path):
                posts = self._decode(block, name, lines + 1, had_posts=usable > 0)
                lines += len(block.lines)
                usable += len(posts)
                self.bytes_read = max(self.bytes_read, bytes_before + block.bytes_read)
                if len(posts):
                    yield posts
        except DAMAGED as error:
            self._faults.append(f"{name}: cannot be read past line {lines:,}: {error}")
        else:
            if not usable:
                packed = "a packed file needs its extension, such as .zst"
                self._faults.append(f"{name}: no post found; {_EXPECTED}, and {packed}")

    def _decode(self, block: Block, name: str, first_line: int, had_posts: bool) -> Posts:
        posts, _, bad = plain.decode(block.lines, first_line + np.arange(len(block.lines)))
        for row, cause in bad:
            line = block.lines[row]
            if len(line) <= plain.RECORD_LIMIT and not line.strip():
                continue
            self.bad += 1
            if len(self.first_bad) < _EXAMPLES:
                self.first_bad.append(f"{name}, line {first_line + row:,}: {cause}")
            if had_posts and not block.ended and not line.rstrip().endswith(b"}"):
                self._faults.append(f"{name}: cut short in line {first_line:,}; fetch it again")
        return posts
