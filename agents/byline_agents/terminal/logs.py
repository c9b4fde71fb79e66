"""Logs of the Kafka commands."""

import json
import logging
import re
import sys
from datetime import UTC, datetime

_QUIET = 30.0  # seconds before the same warning or error is shown again
_NUMBER = re.compile(r"\d+")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_to_stderr(level: int = logging.INFO, as_json: bool = False) -> None:
    shown: dict[str, float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        """Without a broker, the clients complain a hundred times a second."""
        if record.levelno < logging.WARNING:
            return True
        gist = _NUMBER.sub("", record.getMessage())[:120]
        if record.created - shown.get(gist, 0) < _QUIET:
            return False
        if len(shown) > 1000:
            shown.clear()
        shown[gist] = record.created
        return True

    handler = logging.StreamHandler()
    handler.addFilter(is_news)
    if as_json:
        handler.setFormatter(_Json())
        logging.captureWarnings(True)
        sys.excepthook = lambda *error: logging.critical("unexpected failure", exc_info=error)
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler]
    )
    logging.getLogger("byline").setLevel(level)
    # These warn of ordinary events: a rebalance, a timer that woke late, a coordinator's start.
    for library in ("faust", "mode", "aiokafka", "librdkafka"):
        logging.getLogger(library).setLevel(logging.ERROR)
