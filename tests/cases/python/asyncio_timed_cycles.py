# Six cycles of tasks. A timeout further out, a timer or a supervisor will cancel each, so none is
# a deadlock.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: stalled
# says: until a timeout

import asyncio


async def take_both(first, second):
    async with first:
        await asyncio.sleep(0.01)
        async with second:
            pass


async def await_each_other(tasks, other):
    await tasks[other]


def cycle():
    tasks = []
    tasks += [asyncio.create_task(await_each_other(tasks, other)) for other in (1, 0)]
    return tasks[0]


async def cancel_later(task):
    await asyncio.sleep(3600)
    task.cancel()


async def cancel_pending(tasks):
    _, pending = await asyncio.wait(tasks, timeout=3600)
    for task in pending:
        task.cancel()


async def fail_later():
    await asyncio.sleep(3600)
    raise TimeoutError


async def gather_under_lock(lock):
    async with lock:
        await asyncio.gather(take_both(asyncio.Lock(), lock), fail_later())


async def main():
    one, two = asyncio.Lock(), asyncio.Lock()
    asyncio.get_running_loop().call_later(3600, cycle().cancel)
    asyncio.get_running_loop().call_later(0.05, lambda: print("ready", flush=True))
    await asyncio.gather(
        asyncio.wait_for(asyncio.gather(take_both(one, two), take_both(two, one)), 3600),
        asyncio.wait_for(cycle(), 3600), cancel_later(cycle()), cancel_pending([cycle()]),
        gather_under_lock(asyncio.Lock()))


asyncio.run(main())
