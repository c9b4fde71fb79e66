"""byline's job as a plain Faust app, with an event for each post. It is only at-least-once.

python -m benchmarks.stream.faust_peer BROKER APP TOPIC MODEL FOLDER keyed|unkeyed plain|v1.1
"""

import asyncio
import gc
import sys

import faust
import uvloop

from benchmarks.stream.step import Step

broker, name, topic, model, folder, keying, form = sys.argv[1:]
asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
asyncio.set_event_loop(asyncio.new_event_loop())
step = Step(model, form)
app = faust.App(
    name,
    broker=f"kafka://{broker}",
    store="rocksdb://",
    datadir=folder,
    key_serializer="raw",
    value_serializer="raw",
    topic_disable_leader=True,
    broker_commit_interval=1.0,
    producer_linger=0.02,
    producer_max_batch_size=256 << 10,
    web_enabled=False,
)
labels, repartitioned = app.topic(f"{name}.labels"), app.topic(f"{name}-scored")
authors = app.Table(
    "authors", key_type=bytes, value_type=bytes, partitions=8, options={"driver": "rocksdict"}
)


async def label(stream):
    async for record in stream:
        if post := step.decode(record):
            author = post.author.encode()
            await keep(author, *step.whole(author, post, authors.get(author) or b""))


async def weigh(stream):
    async for record in stream:
        if (post := step.decode(record)) and (scored := step.weigh(post)):
            await repartitioned.send(key=post.author.encode(), value=scored)


async def tally(stream):
    async for author, scored in stream.items():
        await keep(author, *step.tally(author, scored, authors.get(author) or b""))


async def keep(author, new, update):
    if new:
        authors[author] = new
    if update:
        await labels.send(key=author, value=update)


@app.task
async def stop_monitoring():
    app.sensors.remove(app.monitor)  # it keeps statistics of every event


if keying == "keyed":
    app.agent(app.topic(topic))(label)
else:
    app.agent(app.topic(topic))(weigh)
    app.agent(repartitioned)(tally)
gc.freeze()
faust.Worker(app, loglevel="ERROR", quiet=True, redirect_stdouts=False).execute_from_commandline()
