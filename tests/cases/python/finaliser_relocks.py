# The collector runs a __del__ that gives a connection back, in the middle of the pool's own
# critical section.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main mutex main
# cycle: main
# lock: main Pool.lock
# taken: main with self.lock:  # to lend
# frame: main __del__

import gc
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


class Pool:
    __slots__ = "lock", "free"

    def __init__(self):
        self.lock, self.free = threading.Lock(), []

    def lend(self):
        with self.lock:  # to lend
            print("ready", flush=True)
            gc.collect()


class Loan:
    def __init__(self, pool):
        self.pool, self.cycle = pool, self

    def __del__(self):
        with self.pool.lock:
            self.pool.free.append(1)


def main():
    pool = Pool()
    Loan(pool)
    pool.lend()


name_thread("main")
gc.disable()
main()
