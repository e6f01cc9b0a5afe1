# An HTTP server with idle process and thread pools.
# needs: python3
# run: /usr/bin/python3 {src}
# verdict: healthy|asleep
# leads: none

import concurrent.futures
import http.server
import multiprocessing
import multiprocessing.pool
import threading


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def start(name, job, *args, daemon=False):
    thread = threading.Thread(target=lambda: (name_thread(name), job(*args)), daemon=daemon)
    thread.start()
    return thread


name_thread("main")
context = multiprocessing.get_context("fork")
processes = context.Pool(3)
executor = concurrent.futures.ProcessPoolExecutor(2, context)
threads = multiprocessing.pool.ThreadPool(2)
print(processes.map(abs, [1, 2]), threads.map(abs, [1, 2]), executor.submit(abs, 1).result())
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
serving = start("server", server.serve_forever)
print("ready", flush=True)
serving.join()
