# A test waits for an Event that nobody will set, beside a thread that ticks.
# needs: python3
# run: /usr/bin/python3 {src}
# culprit: main
# idle: metrics
# lock: main delivered
# at: main delivered.wait()

import threading
import time
import unittest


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


class Delivery(unittest.TestCase):
    def test_is_delivered(self):
        delivered = threading.Event()
        print("ready", flush=True)
        delivered.wait()


name_thread("main")
start("metrics", tick, daemon=True)
unittest.main()
