# Opposite orders under a line tracer, as under coverage. From 3.12 that rewrites the bytecode.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# cycle: left right
# taken: left with first

import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


def trace(frame, event, argument):
    return trace


def take_both(first, second):
    with first:
        both_have_one.wait()
        with second:
            pass


threading.settrace(trace)
lock_a, lock_b = threading.Lock(), threading.Lock()
both_have_one = threading.Barrier(2, action=lambda: print("ready", flush=True))
start("left", take_both, lock_a, lock_b)
start("right", take_both, lock_b, lock_a)
