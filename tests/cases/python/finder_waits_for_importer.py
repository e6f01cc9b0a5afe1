# A finder runs with the interpreter's import lock held, and joins a thread that imports.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: helper mutex main
# cycle: main helper
# lock: helper import lock

import sys
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


class Finder:
    def find_spec(self, name, path, target=None):
        if name == "remote":
            print("ready", flush=True)
            start("helper", __import__, "colorsys").join()


name_thread("main")
sys.meta_path.insert(0, Finder())
__import__("remote")
