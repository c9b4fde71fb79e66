"""Faust with a batch for each event.

Every use of Faust's and aiokafka's private names is in this package, and
`tests/test_runtime.py` fails if an upgrade moves one.
"""

from byline_agents.runtime.app import BatchApp
from byline_agents.runtime.batch import Batch
from byline_agents.runtime.fetching import expired

__all__ = ["Batch", "BatchApp", "expired"]
