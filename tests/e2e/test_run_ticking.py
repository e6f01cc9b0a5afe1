"""Timers do not keep a stuck job alive under --idle, and slow work is not taken for a timer."""

import socket
import subprocess
import sys
import threading
import time

import harness
from harness import TOOL

# Each ticks for ever.
STUCK = {
    "sleep": "while True: time.sleep(0.05)",
    "event": "while True: threading.Event().wait(0.3)",
    "event loop": "import asyncio\n"
                  "async def main():\n"
                  "    while True: await asyncio.sleep(0.1)\n"
                  "asyncio.run(main())",
    "silent child": "ours, theirs = socket.socketpair()\n"
                    "if not os.fork(): time.sleep(600)\n"
                    "theirs.close()\n"
                    "while True: select.select([ours], [], [], 0.1)",
    "silent connection": "server = socket.create_server(('127.0.0.1', 0))\n"
                         "ends = socket.create_connection(server.getsockname()), server.accept()\n"
                         "server.close()\n"
                         "while True: select.select([ends[0]], [], [], 0.1)",
}

# Each takes a step ten times a second, for three times --idle. PORT is the test's own.
STEPS = "for _ in range(30): time.sleep(0.1); "
WORKING = {
    "prints": STEPS + "os.write(1, b'.')",
    "reads": "source = os.open('/dev/zero', os.O_RDONLY)\n" + STEPS + "os.read(source, 1)",
    "forks": STEPS + "os.waitpid(os.fork() or os._exit(0), 0)",
    "computes": STEPS + "sum(range(300000))",
    "grows": "kept = []\n" + STEPS + "kept.append(b'x' * 200000)",
    "downloads": "link = socket.create_connection(('127.0.0.1', PORT), timeout=60)\n"
                 "while link.recv(1): pass",
    "sends datagrams": "link = socket.socket(type=socket.SOCK_DGRAM)\n"
                       "link.bind(('127.0.0.1', 0))\n"
                       + STEPS + "link.sendto(b'.', link.getsockname()); link.recv(1)",
    "talks to its child": "ours, theirs = socket.socketpair()\n"
                          "if not os.fork():\n"
                          "    ours.close(); theirs.settimeout(60)\n"
                          "    while theirs.recv(1): pass\n"
                          "    os._exit(0)\n"
                          "theirs.close()\n" + STEPS + "ours.send(b'.')",
}
SERVER = """server = socket.socket(fileno=NUMBER)
server.settimeout(60)
for _ in range(30): server.accept()[0].close()"""


def trickle(server: socket.socket) -> None:
    with server.accept()[0] as link:
        for _ in range(30):
            time.sleep(0.1)
            link.send(b".")


def call_often(server: socket.socket) -> None:
    for _ in range(30):
        time.sleep(0.1)
        socket.create_connection(server.getsockname()).close()


class Ticking(harness.TestCase):
    def start(self, code: str, *options: str,
              keep: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
        return self.spawn(TOOL, "run", *options, sys.executable, "-c",
                          f"import os, select, socket, threading, time\n{code}", pass_fds=keep,
                          stderr=subprocess.PIPE)

    def listen(self) -> socket.socket:
        server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(server.close)
        return server

    def test_timers_do_not_defeat_idle(self):
        jobs = {name: self.start(code, "--idle", "1", "60") for name, code in STUCK.items()}
        for name, job in jobs.items():
            with self.subTest(name):
                self.assertRegex(job.communicate()[1].decode(),
                                 "nothing has run for .*, timers aside; ending the command")
                self.assertEqual(job.returncode, 124)

    def test_slow_work_is_no_ticking(self):
        source, served = self.listen(), self.listen()
        port = str(source.getsockname()[1])
        jobs = {name: self.start(code.replace("PORT", port), "--idle", "1")
                for name, code in WORKING.items()}
        jobs["serves"] = self.start(SERVER.replace("NUMBER", str(served.fileno())), "--idle", "1",
                                    keep=(served.fileno(),))
        threading.Thread(target=trickle, args=(source,), daemon=True).start()
        call_often(served)
        for name, job in jobs.items():
            with self.subTest(name):
                self.assertEqual((job.communicate()[1], job.returncode), (b"", 0))
