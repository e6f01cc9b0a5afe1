# An idle event loop. Its epoll set holds one socket, whose other end is in the same process.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: asleep
# wait: main poll -

import asyncio


async def serve():
    with open("/proc/self/comm", "w") as comm:
        comm.write("main")
    print("ready", flush=True)
    await asyncio.Event().wait()


asyncio.run(serve())
