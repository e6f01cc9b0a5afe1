# One thread is importing a module when another forks, and the child imports it too.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: abandoned
# wait: child mutex dead
# lock: child import lock of slow

import os
import pathlib
import sys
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
importing = threading.Event()
pathlib.Path("slow.py").write_text("import __main__\n__main__.importing.set()\n__main__.tick()\n")
sys.path.insert(0, ".")
start("importer", __import__, "slow")
importing.wait()
if os.fork() == 0:
    name_thread("child")
    print("ready", flush=True)
    __import__("slow")
os.wait()
