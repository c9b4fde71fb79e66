"""Logs of the Kafka commands."""

import logging


def log_to_stderr(level: int = logging.INFO) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("byline").setLevel(level)
    # These warn of ordinary events: a rebalance, a timer that woke late, a coordinator's start.
    for library in ("faust", "mode", "aiokafka", "librdkafka"):
        logging.getLogger(library).setLevel(logging.ERROR)
