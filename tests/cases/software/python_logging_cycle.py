# One thread logs an object whose __str__ takes a lock, while another logs with that lock held.
# A handler's lock is an RLock, which records its owner.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: formatter mutex updater
# wait: updater mutex formatter
# wait: main join ?
# cycle: formatter updater

import logging
import threading

account_lock = threading.RLock()
all_hold_one = threading.Barrier(3)


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


class Account:
    def __str__(self):
        all_hold_one.wait()
        with account_lock:
            return "account"


def describe():
    name_thread("formatter")
    logging.warning("%s", Account())


def update():
    name_thread("updater")
    with account_lock:
        all_hold_one.wait()
        logging.warning("updated")


name_thread("main")
logging.basicConfig()
threading.Thread(target=describe).start()
threading.Thread(target=update).start()
all_hold_one.wait()
print("ready", flush=True)
