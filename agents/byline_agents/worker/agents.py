"""The two agents.

posts --> weigh --> evidence --> tally --> labels
            |                      |
      dead letters          table, changelog

Evidence for a worker's own authors skips the topic.
"""

import asyncio
from collections.abc import AsyncIterable
from functools import partial

from byline_agents.kafka.values import Values
from byline_agents.runtime import Batch
from byline_agents.worker.authors import Authors
from byline_agents.worker.intake import weigh_batch
from byline_agents.worker.outbox import Outbox
from byline_agents.worker.supply import Supply


async def weigh(
    batches: AsyncIterable[Batch], values: Values, supply: Supply, outbox: Outbox, authors: Authors
) -> None:
    """Score posts, however they are keyed, and get the numbers to their authors' partitions."""
    async for batch in batches:
        work = partial(weigh_batch, batch, values, supply.model)
        weighed = await asyncio.to_thread(work) if values.may_wait else work()
        for_others = await authors.take_own(outbox.address(batch, weighed))
        await outbox.deliver(batch, weighed, for_others)
        batch.finish()


async def tally(batches: AsyncIterable[Batch], authors: Authors) -> None:
    """Fold evidence into its authors' states, and commit those with the updates that are due."""
    async for batch in batches:
        await authors[batch.partition].take(batch.records)
        batch.finish()
