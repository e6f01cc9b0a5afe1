# Idle threads read their jobs from stdin. One reads with the file's lock held, and the others wait
# for their turn.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: asleep
# leads: none

import sys
import threading

for _ in range(3):
    threading.Thread(target=sys.stdin.buffer.readline).start()
print("ready", flush=True)
