"""The private names that `byline_agents.runtime` leans on. An upgrade that moves one fails here."""

import asyncio
import inspect
from importlib.metadata import version
from unittest.mock import AsyncMock, Mock

import aiokafka
import faust
import pytest
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from faust.tables.recovery import Recovery

from byline_agents.runtime.app import BatchApp
from byline_agents.runtime.batch import Batch
from byline_agents.runtime.consumer import BatchConsumer
from byline_agents.runtime.fetching import FetchingThread

OVERRIDES = {
    BatchApp: "_crash _new_transport _create_directories",
    BatchConsumer: "getmany perform_seek resume_flow stop_flow _new_consumer_thread _add_gap "
    "force_commit wait_empty on_partitions_assigned on_partitions_revoked",
    FetchingThread: "_create_worker_consumer on_thread_stop",
}


def test_versions_are_those_that_the_overrides_were_written_for():
    assert version("faust-streaming") == "0.15.3"
    assert version("aiokafka").startswith("0.14.")


@pytest.mark.parametrize(
    ("ours", "name"), [(c, n) for c, ns in OVERRIDES.items() for n in ns.split()]
)
def test_each_override_overrides(ours, name):
    def parameters(owner):
        return list(inspect.signature(getattr(owner, name)).parameters)

    assert name in vars(ours)
    assert parameters(ours) == parameters(ours.__base__)


def test_aiokafka_keeps_its_settings_where_they_are_changed():
    async def attributes():
        consumer = aiokafka.AIOKafkaConsumer()
        await consumer.stop()
        return set(vars(consumer))

    wanted = {"_isolation_level", "_fetch_max_wait_ms", "_fetch_min_bytes", "_subscription"}
    assert wanted <= asyncio.run(attributes())
    assert inspect.iscoroutinefunction(GroupCoordinator._do_heartbeat)
    assert "self._consumer_record(tp, record)" in inspect.getsource(PartitionRecords)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_fetch_is_handed_over_as_whole_batches_from_the_wanted_offset(is_old):
    if is_old:
        builder, more = LegacyRecordBatchBuilder(1, 0, 1000), {}
    else:
        builder, more = DefaultRecordBatchBuilder(2, 1, 0, -1, -1, -1, 1000), {"headers": []}
    for offset in range(4):
        builder.append(offset, timestamp=0, key=None, value=b"%d" % offset, **more)
    batches = fetcher.MemoryRecords(bytes(builder.build()))
    fetched = PartitionRecords(None, batches, [], 2, None, None, True, 1)
    assert [record.value for run in fetched for record in run.records_from(2)] == [b"2", b"3"]
    assert fetched.next_fetch_offset == 4


def test_faust_signals_the_end_of_a_rebalance_before_it_resumes_the_flow():
    source = inspect.getsource(Recovery._resume_streams)
    assert source.index("await app.on_rebalance_complete.send()") < source.index("resume_flow()")
    assert "stop_flow" in inspect.getsource(faust.App._on_partitions_revoked)


def test_no_partition_is_fenced_while_an_agent_still_has_a_batch():
    """Faust does not always wait, and a late commit could then write over newer states."""

    async def rebalance():
        consumer, owner = object.__new__(BatchConsumer), AsyncMock()
        consumer.app, consumer.sources = Mock(consumer_generation_id=1), AsyncMock(starts={})
        consumer._thread, consumer.assignment = AsyncMock(), set
        consumer._thread.call_thread.return_value = {}, {}
        consumer.flow_active, consumer._generation, consumer._working = True, 1, 0
        consumer._assigned_in, consumer._fencing = 1, asyncio.Lock()

        async def fetched():
            for _ in range(2):
                yield Batch("topic", 0, [], 1, Mock())

        batches = consumer.current(fetched())
        await anext(batches)
        taking_over = asyncio.create_task(consumer.take_over(owner))
        await asyncio.sleep(0.05)
        assert not owner.fence.called
        assert await anext(batches, "overtaken") == "overtaken"
        await taking_over
        assert owner.fence.called

    asyncio.run(rebalance())
