import numpy as np
import pytest
from aiokafka.partitioner import murmur2
from hypothesis import given
from hypothesis import strategies as st

from byline import model_file
from byline.evidence import Evidence
from byline.strings import Strings
from byline_agents.kafka.murmur import partitions_of
from byline_agents.worker import wire
from tests.support.synthetic import batch_of, make_posts


def parcel_of(model, posts):
    return wire.Parcel("topic/0", np.arange(len(posts)), model.weigh(batch_of(posts)))


def contents(evidence):
    strings = evidence.authors, evidence.ids, evidence.times
    numbers = [column.tolist() for column in evidence.scores]
    return evidence.model, evidence.prior, [column.decoded() for column in strings], numbers


@given(st.lists(st.text(), max_size=9), st.integers(1, 50))
def test_partitions_are_those_of_the_java_client(keys, partitions):
    expected = [(murmur2(key.encode()) & 0x7FFFFFFF) % partitions for key in keys]
    assert partitions_of(Strings.of(keys), partitions).tolist() == expected


@pytest.mark.parametrize(("count", "split"), [(1, False), (40_000, True)])
def test_evidence_survives_in_records_under_the_limit_and_without_text(model, count, split):
    parcel = parcel_of(model, make_posts("é", 50, count))
    records = list(wire.pack(parcel))
    assert (len(records) > 1) == split
    assert all(len(record) <= wire.LARGEST and b"word" not in record for record in records)
    parts = [wire.unpack(record, 1) for record in records]
    assert np.array_equal(np.concatenate([part.offsets for part in parts]), parcel.offsets)
    assert contents(Evidence.join([part.evidence for part in parts])) == contents(parcel.evidence)


@given(st.data())
def test_a_mangled_record_is_refused_or_still_in_shape(model, data):
    (record,) = wire.pack(parcel_of(model, make_posts("a", 2, 2)))
    at = data.draw(st.integers(0, len(record) - 1))
    try:
        parcel = wire.unpack(record[:at] + data.draw(st.binary(max_size=2)) + record[at + 1 :], 1)
    except ValueError:
        return
    assert len(parcel.evidence.authors.encoded()) == len(parcel.evidence.scores.sums) == 2


def test_evidence_for_other_attributes_or_in_a_later_format_is_refused(model):
    (record,) = wire.pack(parcel_of(model, make_posts("a", 2, 2)))
    with pytest.raises(ValueError, match="reshape"):
        wire.unpack(record, 2)
    with pytest.raises(ValueError, match="format is unknown"):
        wire.unpack(b"\x03" + record[1:], 1)


def test_a_page_is_split_only_where_marks_will_not_pass_over_the_rest(rich):
    posts = [{"author": "é" * 256, "text": "purr", "id": "😀" * 256, "time": "😀" * 256}] * 1500
    offsets = np.repeat([4, 5, 6, 7], [150, 190, 190, 970])
    parcel = wire.Parcel("topic/0", offsets, model_file.load(rich.model).weigh(batch_of(posts)))
    marks, counted = {}, 0
    sheaves = wire.sheaves_of(parcel, np.arange(len(posts)))
    for record in [record for sheaf in sheaves for record in wire.pack(sheaf)] * 2:
        part = wire.unpack(record, parcel.evidence.scores.sums.shape[1])
        counted += np.sum(part.offsets > marks.get(part.source, -1))
        marks[part.source] = max(marks.get(part.source, -1), part.offsets[-1])
        assert len(record) <= wire.LARGEST
    assert counted == len(posts)
