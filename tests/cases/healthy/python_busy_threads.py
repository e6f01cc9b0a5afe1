# Three threads compute (at the lowest priority), so two always wait for the GIL.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy

import os
import threading


def count():
    os.nice(19)
    total = 0
    while True:
        total += 1


for _ in range(3):
    threading.Thread(target=count).start()
print("ready", flush=True)
