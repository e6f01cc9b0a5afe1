# An idle forking server in an interpreter, whose native stacks do not show that the workers take
# turns: one waits for a client with a file lock held, and the others wait for that lock.
# needs: python3
# run: python3 {src}
# verdict: asleep|healthy
# leads: none

import fcntl
import os
import select
import socket

listener = socket.socket(socket.AF_UNIX)
listener.bind("socket")
listener.listen()
for _ in range(3):
    if not os.fork():
        with open("lock", "w") as lock:
            while True:
                fcntl.lockf(lock, fcntl.LOCK_EX)
                select.select([listener], [], [])
                client, _ = listener.accept()
                fcntl.lockf(lock, fcntl.LOCK_UN)
                client.close()
print("ready", flush=True)
os.wait()
