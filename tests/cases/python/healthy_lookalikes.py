# Each of these idle threads has frames that read like those of a thread that holds an awaited lock.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep
# leads: none
# wait: cookie semaphore -
# wait: gate semaphore -
# wait: handed semaphore -

import concurrent.futures
import contextlib
import os
import queue
import socket
import sys
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


def sleep_on(lock):
    lock.acquire()


def wait_with_cookie():
    """As gevent's pool does: it takes its own lock, and sleeps by taking it again."""
    cookie = threading.Lock()
    with cookie:
        sleep_on(cookie)


def wait_at_gate():
    gate = threading.Lock()
    gate.acquire()
    try:
        gate.acquire()
    finally:
        gate.release()


def hand_over(lock):
    """Whoever gets the lock releases it. This thread does so only if the hand-over fails."""
    lock.acquire()
    try:
        start("handed", sleep_on, lock)
        os.read(silent, 1)
    except OSError:
        lock.release()


def let_go_in_body(lock):
    with lock:
        lock.release()
        start("taker", take_and_hand_on, lock)
        os.read(silent, 1)
        lock.acquire()


@contextlib.contextmanager
def unlocked(lock):
    lock.release()
    try:
        yield
    finally:
        lock.acquire()


def let_go_in_manager(lock):
    with lock:
        with unlocked(lock):
            start("taker", take_and_hand_on, lock)
            os.read(silent, 1)


def take_and_hand_on(lock):
    sleep_on(lock)
    sleep_on(lock)


def take_turns(lock, get_work):
    while True:
        with lock:
            work = get_work()
        print(work)


name_thread("main")
silent, _ = os.pipe()
start("cookie", wait_with_cookie)
start("gate", wait_at_gate)
for job in hand_over, let_go_in_body, let_go_in_manager:
    start("keeper", job, threading.Lock())
listener = socket.create_server(("127.0.0.1", 0))
for source in queue.Queue().get, listener.accept, sys.stdin.readline:
    turn = threading.Lock()
    for _ in range(2):
        threading.Thread(target=take_turns, args=(turn, source)).start()
server = concurrent.futures.ThreadPoolExecutor().submit(listener.accept)
print("ready", flush=True)
server.result()
