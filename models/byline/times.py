"""Times as users and posts write them."""

from datetime import UTC, datetime


def moment_of(text: str) -> datetime:
    """From ISO 8601; with no zone, it is UTC. Raises ValueError for anything else.

    >>> moment_of("2025-01-31 12:00").isoformat()
    '2025-01-31T12:00:00+00:00'
    """
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
