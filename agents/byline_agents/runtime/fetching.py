"""The thread that owns the aiokafka consumer: it fetches from the offsets that it is given."""

from collections.abc import Mapping
from typing import Any

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CommitFailedError, IllegalStateError, OffsetOutOfRangeError
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from faust.types import TP

from byline.errors import BylineError
from byline_agents.runtime.batch import Record

Fetched = dict[TP, tuple[list[Record], int]]  # records, and the offset that follows them

# aiokafka copies each record out of its compiled parser into a dataclass, which costs as much as
# scoring the post. The parser's own records have all the fields that byline reads.
PartitionRecords._consumer_record = lambda self, partition, record: record


class FetchingThread(AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # Faust ties this to its own transactions
        # A round costs a transaction for each partition, so let the broker gather a trickle.
        consumer._fetch_max_wait_ms, consumer._fetch_min_bytes = 100, 1 << 18
        return consumer

    async def starts(self) -> dict[TP, int]:
        """Each assigned partition's committed offset, or else its earliest."""
        consumer = self._ensure_consumer()
        committed = {each: await consumer.committed(each) for each in consumer.assignment()}
        new = [each for each, offset in committed.items() if offset is None]
        starts = committed | await consumer.beginning_offsets(new)
        return {TP(*each): offset for each, offset in starts.items()}

    async def commit_in(self, generation: int, offsets: Mapping[TP, int]) -> bool:
        """Commit. The broker refuses if this generation of the group has ended."""
        consumer = self._ensure_consumer()
        if consumer._coordinator.generation != generation:
            return False
        try:
            await consumer.commit({TopicPartition(*each): at for each, at in offsets.items()})
        except (CommitFailedError, IllegalStateError):
            return False
        return True

    async def fetch(self, generation: int, starts: Mapping[TP, int], timeout: float) -> Fetched:
        """Whatever follows the given offsets; nothing, if the generation ends meanwhile."""
        consumer = self._ensure_consumer()
        states = {each: self._state(generation, each) for each in starts}
        if not all(states.values()):
            return {}
        for each, state in states.items():
            if not state.has_valid_position or state.position != starts[each]:
                consumer.seek(TopicPartition(*each), starts[each])
        try:
            records = await consumer.getmany(timeout_ms=timeout * 1000)
        except OffsetOutOfRangeError as error:
            (((topic, partition), offset),) = error.args[0].items()
            raise BylineError(
                f"{topic}[{partition}] no longer has offset {offset:,}: records expired unread, "
                "or the topic was made anew. To go on without them, stop the workers and run "
                f"kafka-consumer-groups.sh --group {self.app.conf.id} --topic {topic}:{partition} "
                "--reset-offsets --to-earliest --execute"
            ) from error
        return {
            each: (records.get(each, []), state.position)
            for each, state in states.items()
            if state is self._state(generation, each) and state.position != starts[each]
        }

    def _state(self, generation: int, partition: TP) -> Any:
        consumer = self._ensure_consumer()
        assignment = consumer._subscription.subscription.assignment
        current = assignment and consumer._coordinator.generation == generation
        return assignment.state_value(partition) if current else None
