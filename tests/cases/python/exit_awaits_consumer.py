# The program has finished, but its consumer is no daemon, and was never told to stop.
# needs: python3
# run: /usr/bin/python3 {src}
# wait: main join consumer
# culprit: consumer
# idle: metrics
# lock: consumer jobs

import queue
import threading
import time


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


def tick():
    while True:
        time.sleep(0.1)


name_thread("main")
jobs = queue.SimpleQueue()
start("metrics", tick, daemon=True)
start("consumer", jobs.get)
print("ready", flush=True)
