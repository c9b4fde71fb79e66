"""`byline`, with a trap between each two steps of a commit and of a recovery.

The first argument names a file. Once that holds a step and a signal, the process sends itself the
signal on reaching the step, and removes the file. Signal 0 makes it slow to fence.
"""

import asyncio
import inspect
import os
import sys
from contextlib import suppress
from pathlib import Path

WORKING = (
    "some evidence sent",
    "all evidence sent",
    "updates sent",
    "states sent",
    "transaction committed",
    "table written",
    "offsets committed",
)
STARTING = "about to fence", "fenced", "part recovered"


def set_traps(orders):
    from byline_agents.kafka.sending import Sender
    from byline_agents.runtime.fetching import FetchingThread
    from byline_agents.worker import partition
    from byline_agents.worker.authors import Authors
    from byline_agents.worker.outbox import Outbox
    from byline_agents.worker.replica import Replica

    def reach(step, sender=None):
        with suppress(FileNotFoundError):
            wanted, signal = orders.read_text().split(":")
            if step == wanted:
                if sender is not None:
                    sender.flush()  # or the step would leave no trace on the broker
                orders.unlink()
                os.kill(os.getpid(), int(signal))
                return signal == "0"
        return False

    def after(owner, name, then):
        original = getattr(owner, name)

        def plain(*arguments, **options):
            result = original(*arguments, **options)
            then(*arguments, **options)
            return result

        async def awaited(*arguments):
            result = await original(*arguments)
            then(*arguments)
            return result

        setattr(owner, name, awaited if inspect.iscoroutinefunction(original) else plain)

    def produced(producer, topic, records, on_delivery=None, **options):
        if topic.endswith(".labels") and records:
            reach("updates sent", producer)
        elif on_delivery:
            reach("states sent", producer)

    def sent(sender, topic, *rest, **options):
        if topic.endswith(".evidence"):
            reach("some evidence sent", sender)

    def apply(*arguments, original=Replica.apply):
        if sys._getframe(1).f_code.co_name == "commit":
            reach("transaction committed")
        original(*arguments)

    async def fence(*arguments, original=Authors.fence):
        if reach("about to fence"):
            await asyncio.sleep(12)
        await original(*arguments)
        reach("fenced")

    Replica.apply, Authors.fence = apply, fence
    after(Sender, "send", sent)
    after(Outbox, "_send_evidence", lambda *_: reach("all evidence sent"))
    after(partition, "produce", produced)
    after(partition.Partition, "commit", lambda *_: reach("table written"))
    after(FetchingThread, "commit_in", lambda *_: reach("offsets committed"))
    after(Replica, "absorb", lambda *_: reach("part recovered"))


if __name__ == "__main__":
    from byline_agents.cli import main

    set_traps(Path(sys.argv.pop(1)))
    main()
