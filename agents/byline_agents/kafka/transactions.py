"""Writing in transactions, as the only producer of a name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException, Producer

from byline_agents.kafka.cluster import PATIENCE, Cluster

_FENCED = KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH
_GRACE = 2.0  # seconds to abort in, so that readers need not wait for the transaction to expire


def is_fenced(error: KafkaException) -> bool:
    return error.args[0].code() in _FENCED


class SoleWriter:
    """Of the writers that share a name, only the last to claim it can commit."""

    def __init__(self, cluster: Cluster, name: str, settings: Mapping[str, int] = {}) -> None:
        self._producer = cluster.producer(
            {"transactional.id": name, "retry.backoff.ms": 10, **settings}
        )

    def claim(self) -> None:
        """Fence any earlier writer, and settle the transaction that it had begun."""
        self._producer.init_transactions(PATIENCE)

    @contextmanager
    def transaction(self) -> Iterator[Producer]:
        """Commit, as the block ends, all that was produced in it."""
        try:
            self._producer.begin_transaction()
            yield self._producer
            self._producer.commit_transaction(PATIENCE)
        except KafkaException:
            self._abort()
            raise
        except SystemError as error:  # the client tried to log while it was raising a fatal error
            if isinstance(error.__cause__, KafkaException):
                raise error.__cause__ from None
            raise

    def _abort(self) -> None:
        """A writer may learn only now that it is fenced, which is then the failure to report."""
        try:
            self._producer.abort_transaction(_GRACE)
        except KafkaException as error:
            if is_fenced(error):
                raise
