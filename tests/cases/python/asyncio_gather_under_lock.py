# A task takes a lock with acquire(), and gathers a task that needs it inside a context manager.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: report join total
# wait: total mutex report
# cycle: report total
# lock: total ledger
# taken: report await ledger.acquire()  # to report
# frame: total locked
# never: only it could provide

import asyncio
import contextlib
import signal


@contextlib.asynccontextmanager
async def locked(ledger):
    print("ready", flush=True)
    async with ledger:
        yield


async def total(ledger):
    async with locked(ledger):
        pass


async def report(ledger):
    await ledger.acquire()  # to report
    try:
        await asyncio.gather(asyncio.sleep(0), asyncio.create_task(total(ledger), name="total"))
    finally:
        ledger.release()


async def main():
    await asyncio.create_task(report(asyncio.Lock()), name="report")


signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a shell's background job
asyncio.run(main())
