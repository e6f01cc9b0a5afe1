# A module starts a thread and joins it while it is being imported. The thread imports that module.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main join loader
# wait: loader mutex main
# cycle: main loader
# lock: loader import lock of plugin

import pathlib
import sys
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


def load():
    print("ready", flush=True)
    __import__("plugin")


def load_in_background():
    start("loader", load).join()


name_thread("main")
pathlib.Path("plugin.py").write_text("import __main__\n__main__.load_in_background()\n")
sys.path.insert(0, ".")
__import__("plugin")
