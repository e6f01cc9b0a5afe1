# A worker of a multiprocessing.Pool dies in its task. The pool starts another, and the result never
# comes.
# needs: python3
# run: /usr/bin/python3 {src}
# culprit: main
# idle: worker
# at: main result.get()

import multiprocessing
import os
import time


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


name_thread("pool")
pool = multiprocessing.get_context("fork").Pool(2, name_thread, ["worker"])
name_thread("main")
first_workers = set(multiprocessing.active_children())
result = pool.apply_async(os._exit, [1])
while not set(multiprocessing.active_children()) - first_workers:
    time.sleep(0.01)
print("ready", flush=True)
result.get()
