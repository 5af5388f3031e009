"""A stock Faust agent with take() and a Redis pipeline: KAFKA TOPIC GROUP SIZE REDIS_URL"""

import asyncio
import gc
import sys
import time
from collections import Counter

import faust
import job
import redis.asyncio
import uvloop

kafka, topic, group, size, url = sys.argv[1:]
loop = uvloop.new_event_loop()
asyncio.set_event_loop(loop)
app = faust.App(
    group,
    broker=f"kafka://{kafka}",
    loop=loop,
    web_enabled=False,
    web_bind="127.0.0.1",
    topic_disable_leader=True,
    stream_buffer_maxsize=32_768,
    broker_max_poll_records=10_000,
    broker_check_crcs=False,
    consumer_max_fetch_size=4 << 20,
)


@app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"))
async def count(stream: faust.StreamT[bytes]) -> None:
    client, left = redis.asyncio.from_url(url), int(size)
    stream.add_processor(note_the_first)
    async for values in stream.take(10_000, within=0.1):
        pipeline = client.pipeline(transaction=False)
        for name, n in job.named(Counter(job.cells(list(values)))):
            pipeline.hincrby("counts", name, n)
        await pipeline.execute()
        left -= len(values)
        if left <= 0:
            print("last record", flush=True)


started = False


def note_the_first(value: bytes) -> bytes:
    global started
    if not started:
        started = True
        print("first record at", time.time(), flush=True)
    return value


gc.freeze()
gc.set_threshold(200_000, 10, 10)
faust.Worker(app, loop=loop, loglevel="ERROR", redirect_stdouts=False).execute_from_commandline()
