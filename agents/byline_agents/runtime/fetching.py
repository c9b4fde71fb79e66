"""The thread that owns the aiokafka consumer: it fetches from the offsets that it is given."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import (
    CommitFailedError,
    IllegalStateError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from faust.types import TP

from byline.errors import BylineError
from byline_agents.runtime import runs
from byline_agents.runtime.runs import Run

Fetched = dict[TP, tuple[list[Run], range]]  # with the offsets that they cover

_COMMIT_TIME = 3.0
_BUSY = 1500  # records in a round: about enough for the broker to answer without waiting

runs.install()


def expired(group: str, partition: TP, offset: int) -> BylineError:
    topic, number = partition
    return BylineError(
        f"{topic}[{number}] no longer has offset {offset:,}: records expired unread. "
        "To go on without them, stop the workers and run "
        f"kafka-consumer-groups.sh --group {group} --topic {topic}:{number} "
        "--reset-offsets --to-earliest --execute"
    )


class FetchingThread(AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # Faust ties this to its own transactions
        # A round costs a transaction for each partition, so let the broker gather a trickle.
        consumer._fetch_max_wait_ms, consumer._fetch_min_bytes = 100, 1 << 18
        return consumer

    async def on_thread_stop(self) -> None:
        # Closing cancels a fetch that is waiting to retry, and aiokafka lets that escape.
        with suppress(asyncio.CancelledError):
            await super().on_thread_stop()

    async def stands(self, generation: int) -> bool:
        """Ask the broker whether this generation of the group is still the current one."""
        coordinator = self._ensure_consumer()._coordinator
        while coordinator.generation == generation:
            await coordinator.ensure_coordinator_known()
            if await coordinator._do_heartbeat():
                return bool(coordinator.generation == generation)
            await asyncio.sleep(0.1)
        return False

    async def check_errors(self) -> None:
        self._ensure_consumer()._coordinator.check_errors()

    def end(self, generation: int, partition: TP) -> int:
        """The offset that follows the committed records, or -1 before the first fetch."""
        state = self._state(generation, partition)
        return -1 if not state or state.lso is None else int(state.lso)

    async def starts(self, ids: Mapping[str, str]) -> tuple[dict[TP, int], dict[TP, int]]:
        """The assigned partitions' committed offsets, and the earliest of those with none.

        An offset is committed with its topic's id, so one from an older topic of the same name
        is ignored. One that an operator has set has no id.
        """
        consumer = self._ensure_consumer()
        assigned = consumer.assignment()
        found = await consumer._coordinator.fetch_committed_offsets(assigned)
        committed = {
            TP(*each): offset
            for each, (offset, topic_id) in found.items()
            if offset >= 0 and topic_id in (ids[each.topic], "", None)
        }
        earliest = await consumer.beginning_offsets(list(assigned - committed.keys()))
        return committed, {TP(*each): offset for each, offset in earliest.items()}

    async def commit_in(
        self, generation: int, offsets: Mapping[TP, int], ids: Mapping[str, str]
    ) -> bool:
        """Try to commit. The broker refuses if this generation of the group has ended."""
        consumer = self._ensure_consumer()
        if consumer._coordinator.generation != generation:
            return False
        tagged = {TopicPartition(*each): (at, ids[each.topic]) for each, at in offsets.items()}
        try:
            # aiokafka would retry for ever, as it does for a topic that has been deleted.
            await asyncio.wait_for(consumer.commit(tagged), _COMMIT_TIME)
        except (CommitFailedError, IllegalStateError, TimeoutError):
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
        consumer.resume(*consumer.paused())
        try:
            records = await consumer.getmany(timeout_ms=timeout * 1000)
        except (NoOffsetForPartitionError, OffsetOutOfRangeError) as error:
            # A fetch can outlast a rebalance, and meet partitions whose offsets are not yet set.
            if any(state is not self._state(generation, each) for each, state in states.items()):
                return {}
            if isinstance(error, NoOffsetForPartitionError):
                raise
            (((topic, partition), offset),) = error.args[0].items()
            raise expired(self.app.conf.id, TP(topic, partition), offset) from error
        fetched = {
            each: (records.get(each, []), range(starts[each], state.position))
            for each, state in states.items()
            if state is self._state(generation, each) and state.position != starts[each]
        }
        # aiokafka fetches ahead, which speeds a backlog. But on a busy stream that has been caught
        # up with, records would only wait out this round in its buffer, at each hop.
        is_busy = sum(len(offsets) for _, offsets in fetched.values()) > _BUSY
        if is_busy and all(states[each].position >= states[each].lso for each in fetched):
            consumer.pause(*consumer.assignment())
        return fetched

    def _state(self, generation: int, partition: TP) -> Any:
        consumer = self._ensure_consumer()
        assignment = consumer._subscription.subscription.assignment
        current = assignment and consumer._coordinator.generation == generation
        return assignment.state_value(partition) if current else None
