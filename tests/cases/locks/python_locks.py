# Opposite orders on threading.Lock. The main thread has ended, and waits at exit for the two.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: left mutex right
# wait: right mutex left
# cycle: left right
# lock: left lock_b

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
