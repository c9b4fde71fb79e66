"""The two agents.

posts --> weigh --> evidence --> tally --> labels
            |                      |
      dead letters          table, changelog
"""

import asyncio
from collections.abc import AsyncIterable

from byline_agents.kafka.values import Values
from byline_agents.runtime import Batch
from byline_agents.worker.authors import Authors
from byline_agents.worker.intake import read_posts
from byline_agents.worker.outbox import Outbox
from byline_agents.worker.supply import Supply


async def weigh(
    batches: AsyncIterable[Batch], values: Values, supply: Supply, outbox: Outbox
) -> None:
    """Score posts, however they are keyed, and send the numbers to their authors' partitions."""
    async for batch in batches:
        posts, account = await read_posts(batch, values)
        evidence = supply.model.weigh(posts)
        del posts  # the text is not needed again, and the broker may be slow
        await asyncio.to_thread(outbox.deliver, batch, evidence, account)
        batch.finish()


async def tally(batches: AsyncIterable[Batch], authors: Authors) -> None:
    """Fold evidence into its authors' states, and commit those with the updates that are due."""
    async for batch in batches:
        partition = authors[batch.partition]
        await asyncio.to_thread(partition.commit, partition.tally(batch))
        batch.finish()
