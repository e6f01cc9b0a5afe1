# A coroutine blocks its event loop in Popen.wait(), and the child fills their pipe. Another task's
# timer is due, and a third is ready to run, but neither will get a turn.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main child yes
# wait: yes pipe ?
# wait: heartbeat join main
# cycle: main yes
# frame: main convert

import asyncio
import subprocess


async def convert():
    heartbeat = asyncio.create_task(asyncio.sleep(0.1), name="heartbeat")
    await asyncio.sleep(0)
    unstarted = asyncio.create_task(asyncio.sleep(0))
    child = subprocess.Popen(["sh", "-c", "printf yes >/proc/self/comm; while echo y; do :; done"],
                             stdout=subprocess.PIPE)
    child.stdout.peek(1)
    print("ready", flush=True)
    child.wait()
    await asyncio.gather(heartbeat, unstarted)


with open("/proc/thread-self/comm", "w") as comm:
    comm.write("main")
asyncio.run(convert())
