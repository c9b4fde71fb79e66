"""A partition's commit and recovery on Apache Kafka, with no worker around it."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock, patch

import numpy as np
import pytest
from confluent_kafka import KafkaError, KafkaException

from byline import updates
from byline.choices import Emit
from byline.errors import BylineError
from byline.replay import InMemory, Replay
from byline.tally import Tally
from byline_agents.kafka.topics import ensure_topics, trim_evidence
from byline_agents.worker import wire
from byline_agents.worker.journal import Journal
from byline_agents.worker.lull import Lull
from byline_agents.worker.partition import Partition
from byline_agents.worker.replicas import Replicas
from tests.support.synthetic import batch_of

ANN = "new-7"


class CrashError(Exception):
    pass


@pytest.fixture
def take_over(app, model):
    """Start as a new owner would, in a folder that any earlier one has let go of."""
    ensure_topics(app.cluster, app.topic, 1)
    opened = {}

    def take_over(folder, journal=None):
        if folder in opened:
            opened[folder].close()
        (app.folder / folder).mkdir(exist_ok=True)
        replicas = opened[folder] = Replicas(app.cluster, app.folder / folder)
        replicas.hold({0})
        tally = Tally(model.layout(), Emit.EVERY, model.card.policy)
        partition = Partition(app.cluster, 0, "evidence/0", replicas[0], tally, journal)
        replicas.catch_up([0], lambda: False)
        return partition

    return take_over


@pytest.fixture
def parcel(model, stream):
    def parcel(source, *span):
        return wire.Parcel(source, np.arange(*span), model.weigh(batch_of(stream[slice(*span)])))

    return parcel


@pytest.fixture
def tally(parcel):
    log = []

    def pack(content):
        if isinstance(content, str):
            return wire.Erasure(content).pack()
        return next(wire.pack(parcel("posts/0", *content)))

    def tally(partition, *contents, again=0):
        """Commit one batch: the last few records again, then spans of the stream and erasures."""
        start = len(log) - again
        for content in contents:
            log.append(SimpleNamespace(offset=len(log), value=pack(content)))
        partition.commit(partition.tally(log[start:]))

    return tally


@pytest.fixture
def expect(model, stream):
    def expect(*contents):
        """Each author's records on the labels topic, and the states at the end."""
        states, records = InMemory(), {}
        labeller = Replay(model, emit=Emit.EVERY, store=states)
        for content in contents:
            if not isinstance(content, str):
                for update in labeller.update(batch_of(stream[slice(*content)])):
                    records.setdefault(update.author, []).append(updates.encode(update).decode())
            elif states.pop(content.encode(), None):
                records[content].append(None)
        return records, {author: state for author, state in states.items() if state}

    return expect


def held(partition):
    return dict(partition._replica.table.items())


def test_evidence_that_arrives_again_counts_once(app, take_over, tally, expect):
    partition = take_over("a")
    tally(partition, (0, 300), (200, 400))
    tally(partition, (0, 400))
    tally(partition, (350, 900), (0, 10), again=2)
    assert (app.updates(), app.states()) == expect((0, 900))


@pytest.mark.parametrize("folder", ["a", "elsewhere"])
@pytest.mark.parametrize("step", ["commit", "table"])
def test_a_crash_before_a_step_loses_and_repeats_nothing(
    app, take_over, tally, expect, step, folder
):
    partition = take_over("a")
    tally(partition, (0, 900))
    if step == "table":
        partition._replica.apply = Mock(side_effect=CrashError)
    else:
        producer = partition._writer._producer

        def crash(timeout):
            producer.flush()  # so the changelog will end in an aborted transaction
            raise CrashError

        partition._writer._producer = Mock(wraps=producer, commit_transaction=crash)
    with pytest.raises(CrashError):
        tally(partition, ANN, (900, 2000))
    tally(partition := take_over(folder), (900, 3000), again=2)
    assert (app.updates(), held(partition)) == expect((0, 900), ANN, (900, 3000))


def test_an_old_owner_cannot_write_and_its_stale_folder_catches_up(app, take_over, tally, expect):
    old = take_over("a")
    tally(old, (0, 300))
    tally(take_over("b"), (300, 600))
    with pytest.raises(BylineError, match="cannot commit partition 0"):
        tally(old, (300, 700))
    tally(partition := take_over("a"), (300, 900))
    assert (app.updates(), held(partition)) == expect((0, 900))


def test_a_fatal_error_that_the_client_garbles_is_reported_as_itself(take_over, tally):
    garbled = SystemError("LogRecord returned a result with an exception set")
    garbled.__cause__ = KafkaException(KafkaError(KafkaError._FENCED))
    partition = take_over("a")
    partition._writer._producer = Mock(commit_transaction=Mock(side_effect=garbled))
    with pytest.raises(BylineError, match="another worker has taken it over"):
        tally(partition, (0, 300))


def test_own_posts_skip_the_topic_but_never_overtake_what_is_on_it(app, take_over, parcel, expect):
    async def run(partition):
        own = parcel("posts/0", 200, 600), parcel("posts/1", 600, 700), parcel("posts/2", 700, 800)
        assert all(await asyncio.gather(*(partition.take_directly([each]) for each in own)))

    app.write(app.cluster.evidence, (None, next(wire.pack(parcel("posts/0", 0, 300)))))
    asyncio.run(run(take_over("a")))
    assert (app.updates(), app.states()) == expect((0, 800))


def test_batches_that_come_in_turn_share_one_transaction(app, take_over, parcel, expect):
    async def arrive(number):
        for _ in range(5 * number):
            await asyncio.sleep(0)
        own = parcel(f"posts/{number}", 100 * number, 100 * number + 100)
        await lull.wait()
        await partition.take_directly([own])

    async def run():
        await partition.take_directly([])
        await asyncio.gather(*map(arrive, range(4)))

    partition, lull = take_over("a"), Lull()
    partition.commit = Mock(wraps=partition.commit)
    with patch("byline_agents.worker.lull._PAUSE", 0.5):
        asyncio.run(run())
    assert partition.commit.call_count == 1
    assert (app.updates(), app.states()) == expect((0, 400))


@pytest.mark.parametrize("is_lost", [False, True])
def test_own_posts_go_by_the_topic_behind_a_backlog_or_a_loss(app, take_over, parcel, is_lost):
    record = next(wire.pack(parcel("posts/0", 0, 300)))
    app.write(
        app.cluster.evidence, *[(None, record)] * (1 if is_lost else 3 * 10**6 // len(record))
    )
    if is_lost:
        trim_evidence(app.cluster, app.ends(app.cluster.evidence))
    assert not asyncio.run(take_over("a").take_directly([parcel("posts/0", 300, 600)]))
    assert app.updates() == {}


def test_neither_agent_builds_on_a_table_that_missed_a_commit(app, take_over, parcel, expect):
    async def both(partition):
        hopped = SimpleNamespace(offset=0, value=next(wire.pack(parcel("posts/1", 0, 300))))
        work = partition.take([hopped]), partition.take_directly([parcel("posts/0", 300, 600)])
        return await asyncio.gather(*work, return_exceptions=True)

    (partition := take_over("a"))._replica.apply = Mock(side_effect=CrashError)
    assert list(map(type, asyncio.run(both(partition)))) == [CrashError, CrashError]
    assert (app.updates(), app.states()) == expect((0, 300))


def test_the_journal_has_only_what_was_committed(app, take_over, tally):
    tally(old := take_over("a", journal := Journal()), (0, 300))
    noted = journal.read()
    assert sorted(updates.encode(each).decode() for each in noted[0]) == sorted(
        line for lines in app.updates().values() for line in lines
    )
    take_over("b")
    with pytest.raises(BylineError, match="cannot commit partition 0"):
        tally(old, (300, 700))
    assert journal.read() == noted


def test_an_erasure_has_its_place_among_the_posts_and_happens_once(app, take_over, tally, expect):
    contents = (0, 900), ANN, "nobody", (900, 2000), ANN, ANN, "new-8", (2000, 3000)
    partition = take_over("a")
    tally(partition, *contents[:4])
    tally(partition, *contents[4:], again=3)
    tally(partition, (0, 2500), again=8)
    records, states = expect(*contents)
    assert records[ANN].count(None) == 2
    assert [r.key() for r in app.records(app.cluster.changelog) if not r.value()].count(
        b"new-7"
    ) == 2
    assert (app.updates(), app.states(), held(take_over("b"))) == (records, states, states)


@pytest.mark.parametrize("tombstones_remain", [True, False])
def test_a_compacted_changelog_brings_no_erased_author_back(
    app, take_over, tally, expect, caplog, tombstones_remain
):
    tally(take_over("stale"), (0, 900))
    partition = take_over("a")
    for start in range(900, 3000, 300):
        tally(partition, (start, start + 300))
    tally(partition, ANN)
    app.compact(app.cluster.changelog, keep_tombstones=tombstones_remain)
    _, states = expect((0, 3000), ANN)
    for folder in ("stale", "new", "a", "stale", "new"):
        assert held(take_over(folder)) == states
    assert caplog.text.count("rebuilding partition 0") == (0 if tombstones_remain else 1)


def test_a_folder_ahead_of_the_changelog_is_a_loss_to_report(app, take_over, tally):
    tally(partition := take_over("a"), (0, 300))
    partition._replica.table.write({b"\xffchangelog offset": b"99999"})
    with pytest.raises(BylineError, match="Kafka has lost records"):
        take_over("a")


def test_a_table_that_is_no_longer_held_is_deleted(app):
    (app.folder / "7").mkdir()
    replicas = Replicas(app.cluster, app.folder)
    replicas.hold({0, 1, 2})
    replicas.hold({0, 2})
    assert sorted(path.name for path in app.folder.iterdir()) == ["0", "2"]
