"""A partition's commit on Apache Kafka, with a failure between each two of its steps."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from byline import updates
from byline.choices import Emit
from byline.errors import BylineError
from byline.replay import Labeller
from byline.tally import Tally
from byline_agents.kafka.topics import ensure_topics
from byline_agents.runtime import Batch
from byline_agents.worker import wire
from byline_agents.worker.partition import Partition
from tests.support.application import by_author
from tests.support.synthetic import batch_of


class CrashError(Exception):
    pass


@pytest.fixture
def take_over(app, model):
    ensure_topics(app.cluster, app.topic, 1)

    def take_over(folder):
        partition = Partition(
            app.cluster, 0, app.folder / folder, Tally(model.layout(), Emit.EVERY)
        )
        partition.fence()
        partition.restore(lambda: False)
        return partition

    return take_over


@pytest.fixture
def tally(model, stream):
    def tally(partition, *spans):
        """Commit one batch, with a record of evidence for each span of the stream."""
        parcels = [
            wire.Parcel("posts/0", np.arange(*span), model.weigh(batch_of(stream[slice(*span)])))
            for span in spans
        ]
        records = [SimpleNamespace(value=value) for each in parcels for value in wire.pack(each)]
        partition.commit(*partition.tally(Batch("evidence", 0, records, lambda: None)))

    return tally


@pytest.fixture
def expected(model, stream):
    due = Labeller(model, emit=Emit.EVERY).update(batch_of(stream[:900]))
    return by_author(updates.encode(update).decode() for update in due)


def test_evidence_that_arrives_again_counts_once(app, take_over, tally, expected):
    partition = take_over("a")
    tally(partition, (0, 300), (200, 400))
    tally(partition, (0, 400))
    tally(partition, (350, 900), (0, 10))
    assert app.updates() == expected


@pytest.mark.parametrize("folder", ["a", "elsewhere"])
@pytest.mark.parametrize("step", ["commit", "table"])
def test_a_crash_before_a_step_loses_and_repeats_nothing(
    app, take_over, tally, expected, step, folder
):
    partition = take_over("a")
    tally(partition, (0, 300))
    if step == "table":
        partition._table.write = Mock(side_effect=CrashError)
    else:
        producer = partition._producer

        def crash(timeout):
            producer.flush()  # so the changelog will end in an aborted transaction
            raise CrashError

        partition._producer = Mock(wraps=producer, commit_transaction=crash)
    with pytest.raises(CrashError):
        tally(partition, (300, 600))
    partition.close()
    tally(take_over(folder), (300, 900))
    assert app.updates() == expected


def test_an_old_owner_cannot_write_and_its_stale_folder_catches_up(app, take_over, tally, expected):
    old = take_over("a")
    tally(old, (0, 300))
    tally(take_over("b"), (300, 600))
    with pytest.raises(BylineError, match="cannot commit partition 0"):
        tally(old, (300, 700))
    old.close()
    tally(take_over("a"), (300, 900))
    assert app.updates() == expected
