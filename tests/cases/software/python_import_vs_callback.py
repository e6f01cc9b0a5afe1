# An import calls dlopen with the GIL held. Another thread is inside a dl_iterate_phdr callback, so
# it has the loader's list locked, and needs the GIL to go on.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main mutex walker
# wait: walker gil main
# cycle: main walker
# lock: main loader
# frame: main dlopen

import ctypes
import threading
import time

in_callback = threading.Event()


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
def each_module(info, size, data):
    name_thread("walker")
    in_callback.set()
    while True:
        time.sleep(0.01)


name_thread("main")
threading.Thread(target=ctypes.CDLL(None).dl_iterate_phdr, args=(each_module, None)).start()
in_callback.wait()
print("ready", flush=True)
__import__("_lzma")
