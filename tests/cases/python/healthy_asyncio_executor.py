# A task has a lock while an executor's thread computes for it. The event loop has nothing to do.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy
# wait: first join worker
# wait: second mutex first
# leads: none

import asyncio
import hashlib


def compute():
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write("worker")
    print("ready", flush=True)
    block = bytes(1 << 20)
    while True:
        block = hashlib.sha256(block).digest() * (1 << 15)


async def job(lock):
    async with lock:
        await asyncio.to_thread(compute)


async def main():
    lock = asyncio.Lock()
    await asyncio.wait([asyncio.create_task(job(lock), name=name) for name in ("first", "second")])


asyncio.run(main())
