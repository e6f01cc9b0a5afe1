# The parent joins a child while it holds the multiprocessing.Lock that the child needs. The child
# has a copy of the parent's frames, with the `with` block in them.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main child child
# wait: child mutex main
# cycle: main child
# lock: child output_lock
# taken: main with output_lock:  # to start

import multiprocessing


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def report():
    name_thread("child")
    print("ready", flush=True)
    with output_lock:
        pass


name_thread("main")
context = multiprocessing.get_context("fork")
output_lock = context.Lock()
with output_lock:  # to start
    child = context.Process(target=report)
    child.start()
    child.join()
