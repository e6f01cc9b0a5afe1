# The main thread joins a worker, and only then would set the Event that the worker waits for.
# needs: python3
# run: /usr/bin/python3 {src}
# wait: worker condvar main
# culprit: worker main
# idle: metrics
# lock: worker stopping
# says: stopping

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
stopping = threading.Event()
start("metrics", tick, daemon=True)
worker = start("worker", stopping.wait)
print("ready", flush=True)
worker.join()
stopping.set()
