# Tasks that look deadlocked or stalled and are not: the lock is a signal, its holder has let go
# inside `async with`, or its holder works.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy
# wait: signalled mutex -
# wait: after-release mutex -
# wait: notifier mutex -
# leads: none

import asyncio


async def take_twice(lock):
    await lock.acquire()
    await lock.acquire()


async def let_go_inside(lock):
    async with lock:
        lock.release()
        await asyncio.Event().wait()


async def await_condition(condition):
    async with condition:
        await condition.wait()


async def read_for_ever(lock, lines):
    async with lock:
        while True:
            await lines.get()


async def main():
    opened, busy = asyncio.Lock(), asyncio.Lock()
    condition, lines = asyncio.Condition(), asyncio.Queue()
    tasks = [asyncio.create_task(job) for job in (
        let_go_inside(opened), await_condition(condition),
        read_for_ever(busy, lines), read_for_ever(busy, lines))]
    await asyncio.sleep(0.05)
    tasks += [asyncio.create_task(take_twice(lock), name=name) for name, lock in (
        ("signalled", asyncio.Lock()), ("after-release", opened), ("notifier", condition))]
    print("ready", flush=True)
    while True:
        await asyncio.sleep(0.05)
        lines.put_nowait(None)


asyncio.run(main())
