# Each of two tasks has one of a semaphore's two slots, and asks for another.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: crawl-* semaphore crawl-0,crawl-1
# cycle: crawl-0 crawl-1

import asyncio
import contextlib


@contextlib.asynccontextmanager
async def connection(slots):
    async with slots:
        yield


async def crawl(slots):
    async with connection(slots):
        await asyncio.sleep(0)
        print("ready", flush=True)
        async with connection(slots):
            pass


async def main():
    slots = asyncio.Semaphore(2)
    await asyncio.wait([asyncio.create_task(crawl(slots), name=f"crawl-{n}") for n in range(2)])


asyncio.run(main())
