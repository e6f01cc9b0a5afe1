# Two forked children wait for a lock that was held at the fork, one by another thread and one by
# the thread that forked. Each has a signal handler that releases it.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep
# wait: orphan semaphore -
# wait: heir semaphore -
# never: holds itself

import multiprocessing
import signal
import threading
import time

context = multiprocessing.get_context("fork")
handlers_set = context.Semaphore(0)
held = threading.Event()


def until_signal(name, lock):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    signal.signal(signal.SIGUSR1, lambda *_: lock.release())
    handlers_set.release()
    with lock:
        pass


def fork(name, lock):
    context.Process(target=until_signal, args=(name, lock)).start()
    handlers_set.acquire()


def keep(lock):
    with lock:
        held.set()
        time.sleep(3600)


theirs, ours = threading.Lock(), threading.Lock()
threading.Thread(target=keep, args=(theirs,)).start()
held.wait()
fork("orphan", theirs)
with ours:
    fork("heir", ours)
print("ready", flush=True)
time.sleep(3600)
