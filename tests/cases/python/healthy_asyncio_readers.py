# Idle tasks take a lock in turn, to wait under it for a line, or for a job from a thread's queue.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep

import asyncio
import queue
import socket


async def take_turns(lock, get_work):
    while True:
        async with lock:
            print(await get_work())


async def main():
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours)
    jobs = queue.Queue()
    tasks = []
    for source in reader.readline, lambda: asyncio.to_thread(jobs.get):
        lock = asyncio.Lock()
        tasks += [asyncio.create_task(take_turns(lock, source)) for _ in range(2)]
    await asyncio.sleep(0)
    print("ready", flush=True)
    await asyncio.gather(*tasks)


asyncio.run(main())
