"""What the runtime needs from the application that it runs."""

from collections.abc import Mapping
from typing import Protocol

from faust.types import TP


class Owner(Protocol):
    """Keeps state for partitions, and must get ready for them after each rebalance."""

    async def fence(self, assigned: set[TP], standbys: set[TP]) -> None:
        """Shut out earlier owners. `standbys` are others' partitions, to keep copies of."""

    async def restore(self, unread: Mapping[TP, int]) -> None:
        """Catch up. `unread` has the earliest offset of each partition with none committed."""


class Sources(Protocol):
    """The topics being read. aiokafka knows them by name alone, which a new topic can take."""

    @property
    def ids(self) -> Mapping[str, str]:
        """Each topic's id, by name."""

    @property
    def starts(self) -> Mapping[TP, int]:
        """Where to begin in a partition with no committed offset, if later than its earliest."""

    async def verify(self) -> None:
        """Raise unless the names still stand for those ids."""
