# A thread is writing to a buffered file when another forks, and the child writes to it too.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: abandoned
# wait: child mutex dead
# wait: writer pipe ?

import os
import select
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def write_much():
    name_thread("writer")
    log.write(bytes(1 << 20))


reader, writer = os.pipe()
log = open(writer, "wb")
threading.Thread(target=write_much).start()
select.select([reader], [], [])
if os.fork() == 0:
    name_thread("child")
    print("ready", flush=True)
    log.write(b"from the child")
os.wait()
