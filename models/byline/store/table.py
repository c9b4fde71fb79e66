"""Keys and values in RocksDB, with a fixed amount of memory that all tables share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import cast

import rocksdict as rocks

from byline.errors import BylineError

# No author starts with this byte, which UTF-8 never uses.
RESERVED = b"\xff"
_DELETED, _SWEPT = RESERVED + b"last deletion", RESERVED + b"last deletion swept"

Writes = Mapping[bytes, bytes | None]  # None deletes


class Table:
    def __init__(self, folder: Path, remedy: str, read_only: bool = False) -> None:
        """`remedy` ends the message of any failure."""
        self.folder, self._remedy = folder, remedy
        # RocksDB would take it for a new table, and delete the rest.
        if not (folder / "CURRENT").exists() and any(
            chain(folder.glob("*.sst"), folder.glob("*.log"))
        ):
            raise BylineError(f"{folder}: its file CURRENT is missing. {remedy}")
        access = rocks.AccessType.read_only(False) if read_only else rocks.AccessType.read_write()
        with self._explained():
            self._db = rocks.Rdict(str(folder), _options(), access_type=access)

    def get(self, keys: list[bytes]) -> list[bytes | None]:
        with self._explained():
            return cast(list[bytes | None], self._db.get(keys))  # type: ignore[arg-type]

    def number(self, key: bytes) -> int:
        return int(self.get([key])[0] or 0)

    def items(self, start: bytes = b"", end: bytes = RESERVED) -> Iterator[tuple[bytes, bytes]]:
        """Those from `start` up to `end`, in order; by default, the authors' states."""
        with self._explained():
            cursor = self._db.iter()
            cursor.seek(start)
            while cursor.valid() and (key := cursor.key()) < end:
                yield key, cursor.value()
                cursor.next()
            cursor.status()  # or damage would pass for the end

    def write(self, writes: Writes) -> None:
        """All or nothing. A power cut can take whole writes from the end."""
        batch = rocks.WriteBatch(raw_mode=True)
        for key in sorted(writes):  # RocksDB saves more than the sorting costs
            if (value := writes[key]) is None:
                batch.delete(key)
                batch.put(_DELETED, b"%d" % self._db.latest_sequence_number())
            else:
                batch.put(key, value)
        with self._explained():
            self._db.write(batch)

    def sweep(self) -> None:
        """Clear the files of whatever has been deleted, which RocksDB only covers up."""
        deleted, swept = self.get([_DELETED, _SWEPT])
        if deleted != swept:
            self.compact()
            self.write({_SWEPT: deleted})
            self.sync()  # which starts a manifest that never knew the old files

    def compact(self) -> None:
        wholly = rocks.CompactOptions()
        wholly.set_bottommost_level_compaction(rocks.BottommostLevelCompaction.force_optimized())
        self.sync()
        with self._explained():
            self._db.compact_range(None, None, wholly)

    def sync(self) -> None:
        """Put all writes beyond a power cut."""
        with self._explained():
            self._db.flush()

    def close(self) -> None:
        """A failure here loses no write, and must not hide the failure that led to it."""
        with suppress(Exception):
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing narrower
            raise BylineError(f"{self.folder}: {error}. {self._remedy}") from error


@cache
def _options() -> rocks.Options:
    """Made once, so that all tables share one block cache and one budget for writes."""
    blocks = rocks.BlockBasedOptions()
    blocks.set_block_cache(rocks.Cache(160 << 20))
    blocks.set_block_size(8 << 10)
    blocks.set_block_restart_interval(32)
    blocks.set_bloom_filter(7, False)
    # Filters and indexes grow with the authors, so they too go in the cache, in small pieces.
    blocks.set_cache_index_and_filter_blocks(True)
    blocks.set_index_type(rocks.BlockBasedIndexType.two_level_index_search())
    blocks.set_partition_filters(True)

    options = rocks.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(blocks)
    options.set_compression_type(rocks.DBCompressionType.lz4())
    options.set_bottommost_compression_type(rocks.DBCompressionType.zstd())
    options.set_bottommost_compression_options(-14, 1, 0, 0, True)  # level 1; the rest as usual
    options.set_write_buffer_size(16 << 20)
    options.set_memtable_whole_key_filtering(True)
    options.set_memtable_prefix_bloom_ratio(0.03)
    options.set_write_buffer_manager(rocks.WriteBufferManager(64 << 20, False))
    # A manifest names each file's first and last key, and would go on naming an erased one.
    options.set_max_manifest_file_size(1)
    options.set_keep_log_file_num(1)
    options.set_max_log_file_size(64 << 10)
    options.set_stats_dump_period_sec(0)
    return options
