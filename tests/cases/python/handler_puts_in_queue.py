# A signal handler puts to a Queue whose mutex the interrupted put() has.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: deadlock
# wait: main mutex main
# cycle: main
# lock: main events
# taken: main events.put("work")
# frame: main on_signal

import queue
import signal


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


class Events(queue.Queue):
    def _put(self, item):
        signal.raise_signal(signal.SIGUSR1)
        super()._put(item)


def on_signal(number, frame):
    print("ready", flush=True)
    events.put("reload")


name_thread("main")
events = Events()
signal.signal(signal.SIGUSR1, on_signal)
events.put("work")
