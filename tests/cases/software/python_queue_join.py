# multiprocessing's documented trap: the parent joins a child before it takes the child's large
# result from the queue. The child's main thread joins the thread that feeds the queue.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main child child
# wait: feeder pipe main,child
# wait: child join feeder
# cycle: main child feeder

import multiprocessing


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def produce(queue):
    name_thread("feeder")  # the thread that put() starts inherits it
    queue.put(bytes(1 << 20))
    name_thread("child")
    print("ready", flush=True)


name_thread("main")
multiprocessing.set_start_method("fork")
results = multiprocessing.Queue()
child = multiprocessing.Process(target=produce, args=(results,))
child.start()
child.join()
