"""One partition's states on disk: a RocksDB copy of its changelog, up to a known offset."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import cast

from rocksdict import BlockBasedOptions, Cache, DBCompressionType, Options, Rdict, WriteBatch

from byline.errors import BylineError

# No author starts with this byte, which UTF-8 never uses.
RESERVED = b"\xff"
_OFFSET = RESERVED + b"changelog offset"


class Table:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._explained():
            self._db = Rdict(str(folder), _options())

    @property
    def offset(self) -> int:
        """The first changelog offset that the table does not reflect."""
        return int(self.get([_OFFSET])[0] or 0)

    def get(self, keys: list[bytes]) -> list[bytes | None]:
        with self._explained():
            return cast(list[bytes | None], self._db.get(keys))  # type: ignore[arg-type]

    def write(self, changes: Mapping[bytes, bytes | None], offset: int) -> None:
        """All or nothing. What a power cut takes from the end is read from the changelog again."""
        batch = WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        batch.put(_OFFSET, b"%d" % offset)
        with self._explained():
            self._db.write(batch)

    def close(self) -> None:
        with self._explained():
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing narrower
            raise BylineError(
                f"{self._folder}: {error}. Free some disk space, or delete this folder: "
                "it is rebuilt from the changelog"
            ) from error


@cache
def _options() -> Options:
    """Made once, so that all partitions share one block cache."""
    blocks = BlockBasedOptions()
    blocks.set_block_cache(Cache(128 << 20))
    blocks.set_bloom_filter(10, False)
    options = Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(blocks)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_write_buffer_size(16 << 20)
    options.set_keep_log_file_num(2)
    return options
