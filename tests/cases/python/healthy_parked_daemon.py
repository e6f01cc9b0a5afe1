# SIGINT is ignored, as under nohup, and every thread is parked. But a handler brings work.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep
# leads: none

import queue
import signal
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


name_thread("main")
orders = queue.SimpleQueue()
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGHUP, lambda *_: orders.put("reload"))
start("worker", queue.Queue().get, daemon=True)
print("ready", flush=True)
orders.get()
