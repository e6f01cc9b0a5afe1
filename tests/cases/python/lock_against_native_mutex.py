# One thread has a Python Lock and wants a C library's mutex. The other has that mutex, and its
# callback wants the Lock.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: caller mutex callback
# wait: callback mutex caller
# cycle: caller callback
# lock: callback state_lock
# taken: caller with state_lock:  # to call

import ctypes
import threading

libc = ctypes.CDLL(None)
mutex = ctypes.create_string_buffer(64)
state_lock = threading.Lock()
both_hold = threading.Barrier(2)


def name_thread(name):
    libc.prctl(15, name.encode(), 0, 0, 0)  # PR_SET_NAME


def callback():
    name_thread("callback")
    libc.pthread_mutex_lock(mutex)
    both_hold.wait()
    with state_lock:
        libc.pthread_mutex_unlock(mutex)


name_thread("caller")
threading.Thread(target=callback).start()
with state_lock:  # to call
    both_hold.wait()
    print("ready", flush=True)
    libc.pthread_mutex_lock(mutex)
