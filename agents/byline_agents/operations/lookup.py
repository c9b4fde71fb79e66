"""Reading one author's state from the changelog, which needs no worker."""

from confluent_kafka import OFFSET_BEGINNING

from byline.tally import Tally
from byline.updates import Standing
from byline_agents.kafka import charter
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.murmur import partition_of
from byline_agents.kafka.reading import read


def lookup(cluster: Cluster, author: str) -> Standing | None:
    history = charter.require(cluster)
    key, number, state = author.encode(), partition_of(author, history.charter.partitions), None
    for records in read(cluster, cluster.changelog, {number: OFFSET_BEGINNING}):
        for record in records:
            if record.key() == key:
                state = record.value()
    return Tally(history.charter.layout, None, history.policy).standing(author, state)
