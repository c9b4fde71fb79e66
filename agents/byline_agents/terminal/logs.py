"""Logs of the Kafka commands."""

import logging

_QUIET = 30.0  # seconds before the same warning or error is shown again


def log_to_stderr(level: int = logging.INFO) -> None:
    shown: dict[tuple[str, int], float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        """Without a broker, the clients complain a hundred times a second."""
        origin = record.pathname, record.lineno
        if record.levelno >= logging.WARNING and record.created - shown.get(origin, 0) < _QUIET:
            return False
        shown[origin] = record.created
        return True

    handler = logging.StreamHandler()
    handler.addFilter(is_news)
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler]
    )
    logging.getLogger("byline").setLevel(level)
    # These warn of ordinary events: a rebalance, a timer that woke late, a coordinator's start.
    for library in ("faust", "mode", "aiokafka", "librdkafka"):
        logging.getLogger(library).setLevel(logging.ERROR)
