# A ring of four locks, none taken by a plain `with`: a generator, an ExitStack, a class of the
# program's own, and an acquire whose result is tested and that has no `finally`.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: generator mutex stack
# wait: stack mutex wrapper
# wait: wrapper mutex bare
# wait: bare mutex generator
# cycle: generator stack wrapper bare
# lock: generator locks['stack']
# lock: stack Guard._inner
# taken: generator with locked(
# taken: wrapper with guard:  # first
# taken: bare if not lock.acquire(timeout=5)

import contextlib
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


class Guard:
    def __init__(self):
        self._inner = threading.Lock()

    def acquire(self):
        self._inner.acquire()

    def release(self):
        self._inner.release()

    def __enter__(self):
        self.acquire()

    def __exit__(self, *exception):
        self.release()


@contextlib.contextmanager
def locked(lock):
    lock.acquire()
    try:
        yield
    finally:
        lock.release()


def by_generator():
    with locked(locks["generator"]):
        all_have_one.wait()
        locks["stack"].acquire()


def by_stack():
    with contextlib.ExitStack() as stack:
        stack.enter_context(locks["stack"])
        all_have_one.wait()
        with guard:
            pass


def by_wrapper():
    with guard:  # first
        all_have_one.wait()
        with locks["bare"]:
            pass


def make_bare(lock):
    def by_bare_calls():
        if not lock.acquire(timeout=5):
            return
        all_have_one.wait()
        locks["generator"].acquire()
        lock.release()
    return by_bare_calls


guard = Guard()
locks = {name: threading.Lock() for name in ("generator", "stack", "bare")}
all_have_one = threading.Barrier(4, action=lambda: print("ready", flush=True))
start("generator", by_generator)
start("stack", by_stack)
start("wrapper", by_wrapper)
start("bare", make_bare(locks["bare"]))
