# Every thread waits for another, and with SIGINT ignored no handler is left to end that.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: abandoned
# culprit: main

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
signal.signal(signal.SIGINT, signal.SIG_IGN)
results = queue.Queue()
start("worker", lambda: None).join()
print("ready", flush=True)
results.get()
