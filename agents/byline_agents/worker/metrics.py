"""What a worker counts, for Prometheus. No label holds anything of an author."""

from collections.abc import Mapping

from faust.types import TP
from prometheus_client import Counter, Gauge, Histogram, Info

POSTS = Counter("byline_posts", "Posts weighed.")
SKIPPED = Counter("byline_skipped", "Valid records that were not their authors' own words.")
DEAD_LETTERS = Counter("byline_dead_letters", "Records that could not be read.")
UPDATES = Counter("byline_updates", "Updates committed.")
ERASURES = Counter("byline_erasures", "Authors erased.")
RESTORED = Counter("byline_restored_records", "Changelog records read, to recover or stand by.")
COMMIT_TIME = Histogram("byline_commit_seconds", "Time to commit a batch to Kafka and the table.")
RECOVERY_TIME = Gauge("byline_recovery_seconds", "Time that the last recovery took.")
PARTITIONS = Gauge("byline_partitions", "Partitions of authors that are held.", ["role"])
MODEL = Info("byline_model", "The model in use.")
REFUSED = Counter("byline_refused_models", "Models that were partial, corrupt or incompatible.")
_LAG = Gauge("byline_lag_records", "Records yet to be read.", ["topic", "partition"])


def show_lag(lag: Mapping[TP, int]) -> None:
    _LAG.clear()
    for partition, records in lag.items():
        _LAG.labels(*partition).set(records)
