# Threads queue for a handler's RLock and for the GIL at every look, and both keep changing hands.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy

import logging
import threading


def chatter():
    while True:
        logging.warning("busy")


logging.basicConfig(filename="/dev/null")
for _ in range(6):
    threading.Thread(target=chatter).start()
print("ready", flush=True)
while True:
    sum(range(10**6))
