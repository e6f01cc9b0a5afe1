# Opposite orders on threading.Lock. Any thread may release one, so no holder may be named.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: asleep
# wait: left semaphore -
# wait: right semaphore -

import threading

lock_a, lock_b = threading.Lock(), threading.Lock()
all_hold_one = threading.Barrier(3)


def take_both(name, first, second):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    with first:
        all_hold_one.wait()
        with second:
            pass


threading.Thread(target=take_both, args=("left", lock_a, lock_b)).start()
threading.Thread(target=take_both, args=("right", lock_b, lock_a)).start()
all_hold_one.wait()
print("ready", flush=True)
