# A task awaits a future that nobody has. Its loop polls only its own wake-up socket, which is no
# deadlock: programs also park so on purpose, until Ctrl-C.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep
# culprit: request
# says: send_request
# never: descriptor

import asyncio


async def send_request():
    print("ready", flush=True)
    await asyncio.get_running_loop().create_future()


async def main():
    await asyncio.create_task(send_request(), name="request")


asyncio.run(main())
