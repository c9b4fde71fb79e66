"""Has aiokafka hand over each of Kafka's record batches whole, and still packed.

It would run Python for every record, which costs as much as scoring the post; and it would unpack
a whole fetch at once, which then fits no cache. Its handling of transactions and checksums is kept.
"""

from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.memory_records import MemoryRecords

from byline_agents.runtime.batch import Record


class Run:
    """A record batch, which aiokafka takes for one that holds a single record: itself."""

    def __init__(self, batch: Any) -> None:
        self._batch, self.validate_crc = batch, batch.validate_crc
        self.next_offset, self.offset = batch.next_offset, batch.next_offset - 1
        self.producer_id, self.is_control_batch = batch.producer_id, False
        # Batches from before Kafka 0.11 have neither.
        self.base_offset = getattr(batch, "base_offset", -1)
        self.is_transactional = getattr(batch, "is_transactional", False)

    def __iter__(self) -> Iterator["Run"]:
        return iter((self,))

    def records_from(self, start: int) -> Iterator[Record]:
        """Unpack them, which can be done once."""
        records: Iterator[Record] = iter(self._batch)
        if self.base_offset >= start:
            return records
        return dropwhile(lambda record: record.offset < start, records)


class _Runs:
    def __init__(self, data: bytes) -> None:
        self._batches = batches = MemoryRecords(data)
        self.has_next, self.size_in_bytes = batches.has_next, batches.size_in_bytes

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        return batch if batch.is_control_batch else Run(batch)


def install() -> None:
    fetcher.MemoryRecords = _Runs
    fetcher.PartitionRecords._consumer_record = lambda self, partition, run: run
