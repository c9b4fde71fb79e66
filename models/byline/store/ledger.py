"""Reading only the posts that an archive has yet to count.

A file is known by its posts, not by its name or packing. Under the hash of its first post, the
ledger has how many have been counted and a digest of those. So a copy adds nothing, and a file
that has grown, or whose run was killed, adds only the rest.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from byline.arrays import Hashes, compiled
from byline.hashing import pair, pair_each
from byline.posts.batch import Batch
from byline.posts.fields import USUAL, Fields
from byline.posts.reader import Reader
from byline.posts.repeats import Repeats
from byline.posts.sources import STDIN, name_of
from byline.store.archive import Archive

_FILE, _ENDING, _STAMP, _FIRST, _RECENT = b"file ", b"ending ", b"stamp ", b"first ", b"recent "
_DIFFERS = "it starts with the same post as {:,} that were counted before, but then differs"
_ENTRY = struct.Struct("<QQ")  # posts counted, and their digest


class LedgerReader(Reader):
    """Stages its notes as it goes: commit them with the states of each batch, and at the end."""

    def __init__(self, sources: Iterable[Path], archive: Archive, fields: Fields = USUAL) -> None:
        super().__init__(sources, fields)
        self._archive = archive
        for number, (key, seeds) in enumerate(archive.notes(_RECENT)):
            if number == 0:
                self._repeats = Repeats(remembered=int.from_bytes(key[-8:]))
            self._repeats.recall(np.frombuffer(bytearray(seeds), "<u8"))

    def __iter__(self) -> Iterator[Batch]:
        """Keep the window of repeats too, so that many runs skip just what one would."""
        oldest = self._repeats.oldest
        for posts in super().__iter__():
            if len(seeds := posts.seeds[posts.has_id]):
                first = self._repeats.remembered - len(seeds)
                self._archive.note(_RECENT + first.to_bytes(8), seeds.tobytes())
            if oldest != self._repeats.oldest:
                oldest = self._repeats.oldest
                for key, stored in self._archive.notes(_RECENT):
                    if int.from_bytes(key[-8:]) + len(stored) // 8 <= oldest:
                        self._archive.note(key, None)
            yield posts

    def _read(self, path: Path) -> Iterator[Batch]:
        """A file that was read whole, and has not been touched since, is not even opened."""
        if path == STDIN or not path.is_file():
            yield from self._uncounted(path)
            return
        status = path.stat()
        key = _STAMP + _place(path)
        stamp = b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if self.fields != USUAL:  # other fields give other posts
            stamp += hashlib.sha256(ascii(tuple(self.fields)).encode()).hexdigest()[:16].encode()
        noted, _, posts = (self._archive.recall(key) or b"").partition(b":")
        if noted == stamp:
            self.counted_before += int(posts)
            self.bytes_read += status.st_size
            return
        faults, records = len(self._faults), self.records - self.bad
        yield from self._uncounted(path)
        if len(self._faults) == faults:
            self._archive.note(key, b"%s:%d" % (stamp, self.records - self.bad - records))

    def _uncounted(self, path: Path) -> Iterator[Batch]:
        batches = super()._read(path)
        if not (opening := next(batches, None)):
            return
        first = int(_hashes(opening)[0]).to_bytes(8)
        counted, expected = _ENTRY.unpack(self._archive.recall(_FILE + first) or bytes(_ENTRY.size))
        former = self._archive.recall(_FIRST + _place(path)) if path != STDIN else None
        seen = digest = 0
        for posts in chain([opening], batches):
            hashes, old = _hashes(posts), max(counted - seen, 0)
            if former and former != first and np.uint64(int.from_bytes(former)) in hashes:
                return self._refuse(path, "posts were put in front of those counted before")
            _chain(hashes, np.uint64(digest))
            if 0 < old <= len(posts) and hashes[old - 1] != expected:
                return self._refuse(path, _DIFFERS.format(counted))
            seen, digest = seen + len(posts), int(hashes[-1])
            if old < len(posts):
                self._archive.note(_FILE + first, _ENTRY.pack(seen, digest))
                yield posts[np.arange(old, len(posts))] if old else posts
        ending = _ENDING + digest.to_bytes(8)
        if seen < counted and not self._archive.recall(ending):
            return self._refuse(path, _DIFFERS.format(counted))
        self._archive.note(ending, b"seen")
        self._archive.note(_FIRST + _place(path), first)
        self.counted_before += min(seen, counted)
        return None

    def _refuse(self, path: Path, cause: str) -> None:
        self._faults.append(
            f"{name_of(path)}: left out, since {cause}; put only its new posts in a new file"
        )


def _place(path: Path) -> bytes:
    return hashlib.sha256(bytes(path.resolve())).digest()[:16]


def _hashes(posts: Batch) -> Hashes:
    hashes = np.zeros(len(posts), np.uint64)
    for field in (posts.authors, posts.ids, posts.times, posts.texts):
        pair_each(field.hashes(), hashes)
    return hashes


@compiled
def _chain(hashes: Hashes, digest: np.uint64) -> None:
    """Replace each hash with a digest of it and of all before it."""
    for post in range(len(hashes)):
        hashes[post] = digest = pair(digest, hashes[post])
