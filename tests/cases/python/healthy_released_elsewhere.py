# Each waiter's lock looks held by a party that will never go on. But a timer, a signal handler or
# another thread releases it, or the supposed holder never got it.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep
# idle: timer lambda helper handler
# never: holds itself

import asyncio
import multiprocessing
import os
import queue
import signal
import threading
import time


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args):
    threading.Thread(target=lambda: (name_thread(name), job(*args))).start()


def pass_through(lock):
    with lock:
        pass


def until_timer(wrap):
    lock = threading.Lock()
    with lock:
        threading.Timer(3600, wrap(lock)).start()
        pass_through(lock)


def until_helper():
    def finish():
        lock.release()

    def work():
        time.sleep(3600)
        finish()

    lock = threading.Lock()
    with lock:
        start("worker", work)
        pass_through(lock)


def take_back():
    lock = threading.Lock()
    with lock:
        requests.put(lock)
        pass_through(lock)
        lock.acquire()


def hand_over(accepted):
    lock = threading.Lock()
    lock.acquire()
    if accepted:
        requests.put(lock)
    pass_through(lock)
    if not accepted:
        lock.release()


def serve():
    time.sleep(3600)
    while True:
        requests.get().release()


def until_handler():
    name_thread("handler")
    lock = threading.Lock()
    signal.signal(signal.SIGUSR1, lambda *_: lock.release())
    lock.acquire()
    lock.acquire()
    lock.release()


def keep(locks):
    locks[0].acquire()
    time.sleep(3600)


def after_reset(lock):
    lock._at_fork_reinit()
    start("keeper", keep, [lock])
    while not lock.locked():
        time.sleep(0.01)
    pass_through(lock)


def fork_under_lock():
    lock = threading.Lock()
    with lock:
        multiprocessing.get_context("fork").Process(target=after_reset, args=(lock,)).start()


async def enter(lock):
    async with lock:
        pass


async def until_loop_timer(lock):
    await lock.acquire()
    asyncio.get_running_loop().call_later(3600, lock.release)
    await enter(lock)
    lock.release()


async def until_raised(slots):
    def add_slot():
        slots.release()

    async def tune():
        await asyncio.sleep(3600)
        add_slot()

    tuner = asyncio.create_task(tune())
    async with slots:
        await enter(slots)
    await tuner


async def after_giving_up(lock):
    try:
        await asyncio.wait_for(lock.acquire(), 0.01)
        got = True
    except asyncio.TimeoutError:
        got = False
    print("ready", flush=True)
    await asyncio.create_task(enter(lock))
    if got:
        lock.release()


async def main():
    taken = asyncio.Lock()
    await taken.acquire()
    await asyncio.gather(until_loop_timer(asyncio.Lock()), until_raised(asyncio.Semaphore()),
                         after_giving_up(taken))


if not os.fork():
    until_handler()
fork_under_lock()
start("timer", until_timer, lambda lock: lock.release)
start("lambda", until_timer, lambda lock: lambda: lock.release())
start("helper", until_helper)
requests = queue.Queue()
start("server", serve)
start("taken-back", take_back)
start("handed-over", hand_over, True)
asyncio.run(main())
