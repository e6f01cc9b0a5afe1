"""Waits that end in a stopped, frozen or exited process or in the kernel, and sockets' peers."""

import os
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

import harness
from harness import report, state_of, thread_named, wait_until

PRELUDE = """
import ctypes, os, select, signal, socket, sys, threading, time
libc = ctypes.CDLL(None)
def name(text): libc.prctl(15, text.encode())
def ready(text="ready"): print(text, flush=True)
def tick():
    def loop():
        name("ticker")
        while True: time.sleep(0.1)
    threading.Thread(target=loop).start()
"""

# Prints its port, and then answers nothing. argv[1] says how far it gets with its one client.
SERVER = """
name("server")
listener = socket.create_server(("", 0))
ready(listener.getsockname()[1])
if sys.argv[1] == "accepts":
    client = listener.accept()[0]
    ready()
    while client.recv(100): pass
signal.pause()
"""

CLIENT = """
name("client")
peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
peer.send(b"request")
wake, _ = socket.socketpair()
tick()
ready()
"""

OLDER_HOST = Path(harness.TOOL).parent / "tests/older_host"


class Staged(harness.TestCase):
    def python(self, script, *args, under=()):
        """The process, and the first line that it prints."""
        child = self.spawn(*under, sys.executable, "-c", PRELUDE + script, *args,
                           stdout=subprocess.PIPE, stdin=subprocess.PIPE)
        line = child.stdout.readline().decode().strip()
        self.assertTrue(line, "it failed")
        return child, line

    def await_state(self, pid, states):
        wait_until(lambda: state_of(pid) in states, f"state {states}")

    def stop(self, pid):
        os.kill(pid, signal.SIGSTOP)
        self.await_state(pid, "T")

    def assert_stalled(self, parsed, culprit, *parts):
        self.assertEqual(parsed["verdict"], "stalled", parsed["leads"])
        self.assertEqual([finding["threads"] for finding in parsed["findings"]], [[culprit]])
        for part in parts:
            self.assertIn(part, parsed["findings"][0]["summary"])

    def assert_clean(self, parsed):
        self.assertIn(parsed["verdict"], ("healthy", "asleep"))
        self.assertEqual(parsed["leads"], [])


class Peers(Staged):
    def connect(self, server_does, client_does):
        server, port = self.python(SERVER, server_does)
        client, _ = self.python(CLIENT + client_does, port)
        if server_does == "accepts":
            server.stdout.readline()
        self.await_state(client.pid, "S")
        return server.pid, client.pid, port

    def test_a_client_leads_to_its_stopped_server(self):
        for server_does, client_does in (
                ("accepts", "peer.recv(1)"),
                ("listens", "peer.settimeout(600); peer.recv(1)"),
                ("listens", "select.select([peer, wake], [], [], 600)"),
                ("listens", "e = select.epoll(); e.register(peer, 1); e.register(wake, 1); "
                            "e.poll()")):
            with self.subTest(client_does):
                server, client, port = self.connect(server_does, client_does)
                self.stop(server)
                self.assert_stalled(report(client), server, "is stopped", f" to 127.0.0.1:{port}")

    @unittest.skipUnless(OLDER_HOST.exists(), "older_host is not built")
    def test_that_needs_no_copy_of_the_descriptor(self):
        server, client, port = self.connect("listens", "select.select([peer, wake], [], [], 600)")
        self.stop(server)
        self.assert_stalled(report(client, under=[OLDER_HOST, "docker"]), server, f":{port}")

    def test_a_server_whose_client_is_stopped_is_idle(self):
        server, client, _ = self.connect("accepts", "peer.recv(1)")
        self.stop(client)
        parsed = report(server)
        self.assert_clean(parsed)
        self.assertEqual(thread_named(parsed, "server")["wait"]["holders"][0]["pid"], client)

    def test_a_connection_with_nothing_unread_is_only_a_lead_in_an_event_loop(self):
        server, client, _ = self.connect("accepts", "select.select([peer, wake], [], [])")
        wait_until(lambda: "unread" not in str(report("--watch", 0, client)), "the server to read")
        self.stop(server)
        parsed = report(client)
        self.assertEqual([(lead["kind"], lead["threads"]) for lead in parsed["leads"]],
                         [("peer", [server])])
        self.assertEqual(parsed["findings"], [])

    def test_a_unix_connection_that_was_never_accepted_leads_to_the_listener(self):
        path = self.folder() / "socket"
        server, _ = self.python("""
s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen()
ready(); signal.pause()""", path)
        self.stop(server.pid)
        client, _ = self.python("""
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); ready(); s.recv(1)""", path)
        self.assert_stalled(report(client.pid), server.pid, f" to {path}")

    def test_a_client_leads_to_its_deadlocked_server(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            program = self.build("locks/abba")
            server = self.spawn(program.path, pass_fds=[listener.fileno()], stdout=subprocess.PIPE)
            port = listener.getsockname()[1]
        server.stdout.readline()
        wait_until(lambda: report(server.pid)["verdict"] == "deadlock", "the deadlock")
        parsed = report(self.python(CLIENT + "peer.recv(1)", port)[0].pid)
        told = (parsed["leads"] + parsed["findings"])[0]
        self.assertIn("wait for each other", told["summary"])
        self.assertIn(thread_named(parsed, "left")["tid"], told["threads"])

    def test_addresses_are_those_of_the_targets_network_namespace(self):
        under = ["unshare", "-Urn"]
        if subprocess.run([*under, "true"], stderr=subprocess.DEVNULL).returncode:
            self.skipTest("namespaces are not allowed")
        child, _ = self.python("""
import fcntl, struct
name("waiter")
a, b = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
fcntl.ioctl(a, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
a.bind(("127.0.0.1", 53)); b.bind(("127.0.0.1", 54)); b.connect(("127.0.0.1", 53))
u = socket.socket(socket.AF_UNIX); u.bind("\\0abstract"); u.listen()
ready(); select.select([a, b, u], [], [])""", under=under)
        self.await_state(child.pid, "S")
        self.assertRegex(
            thread_named(report(child.pid), "waiter")["wait"]["resource"]["description"],
            r"\(UDP socket 127.0.0.1:53\).*\(UDP socket 127.0.0.1:54 to 127.0.0.1:53\)"
            r".* at @abstract")


FORK = """
child = os.fork()
if not child:
    name("child")
    CHILD
"""


class Stopped(Staged):
    def parent(self, child_does, parent_does):
        parent, child = self.python(FORK.replace("CHILD", child_does) + parent_does)
        return parent.pid, int(child)

    def test_a_parent_that_waits_for_a_stopped_child_is_stalled(self):
        parent, child = self.parent("signal.pause()", "tick(); ready(child); os.wait()")
        self.stop(child)
        self.assert_stalled(report(parent), child, "is stopped")

    def test_stall_ends_a_wait_for_a_stopped_child(self):
        done = harness.hangtrace("run", "--stall", "0.5", "30", "sh", "-c",
                                 "sh -c 'kill -STOP $$'; echo the runner goes on")
        self.assertEqual((done.returncode, done.stdout), (124, "the runner goes on\n"))
        self.assertIn("has stood", done.stderr)
        self.assertIn("is stopped", done.stderr)

    def test_a_stopped_worker_that_nobody_waits_for_is_a_lead(self):
        parent, child = self.parent("signal.pause()", "tick(); ready(child); signal.pause()")
        self.stop(child)
        parsed = report("--tree", parent)
        self.assertEqual([(lead["kind"], lead["threads"]) for lead in parsed["leads"]],
                         [("stopped", [child])])

    def test_a_shell_with_a_job_stopped_by_ctrl_z_is_healthy(self):
        terminal, line = os.openpty()
        self.addCleanup(os.close, terminal)
        shell = self.spawn("sh", "-c", 'exec bash --norc -i <"$0" >"$0" 2>&1', os.ttyname(line))
        self.addCleanup(os.close, line)
        os.write(terminal, b"sleep 600 | sleep 600\n")

        def job():
            found = [tid for tid, status in harness.hang_cases.session_threads(shell.pid).items()
                     if status["Name"] == "sleep"]
            return found if len(found) == 2 else None

        members = wait_until(job, "the job")
        os.write(terminal, b"\x1a")
        for member in members:
            self.await_state(member, "T")
        self.assert_clean(report("--tree", shell.pid))

    def test_a_debugger_is_not_stalled_by_its_inferior(self):
        parent, child = self.parent(
            "libc.ptrace(0, 0, 0, 0); os.kill(os.getpid(), signal.SIGSTOP)",
            "os.wait(); ready(child); os.wait()")
        self.assertEqual(state_of(child), "t")
        self.assert_clean(report("--tree", parent))

    def test_a_zombie_is_listed_and_its_late_parent_is_healthy(self):
        parent, child = self.parent("os._exit(0)", "tick(); ready(child); signal.pause()")
        self.await_state(child, "Z")
        parsed = report("--tree", parent)
        self.assert_clean(parsed)
        self.assertIn("zombie", thread_named(parsed, "child")["situation"])

    def test_a_zombie_that_its_tracer_keeps_stalls_its_parent(self):
        parent, child = self.parent("libc.prctl(0x59616d61, -1); signal.pause()",
                                    "tick(); ready(child); os.wait()")
        tracer, result = self.python("""
for _ in range(3000):  # until the child has allowed it, where Yama asks for that
    if (result := libc.ptrace(0x4206, int(sys.argv[1]), 0, 0)) == 0: break  # PTRACE_SEIZE
    time.sleep(0.01)
ready(result); signal.pause()""", child)
        if result != "0":
            self.skipTest("ptrace is not allowed")
        os.kill(child, signal.SIGKILL)
        self.await_state(child, "Z")
        self.assert_stalled(report(parent), child, "zombie", f"process {tracer.pid}")


class Frozen(Staged):
    def check_freezer(self, roots, control, freeze, thaw, shown_in, shown_as):
        for root in roots:
            group = Path(root, f"hangtrace-test-{os.getpid()}")
            if Path(root, "cgroup.procs").exists() and os.access(root, os.W_OK):
                group.mkdir()
                if (group / control).exists():
                    break
                group.rmdir()
        else:
            self.skipTest("we may not make such a cgroup")
        self.addCleanup(lambda: wait_until(lambda: not subprocess.run(
            ["rmdir", group], stderr=subprocess.DEVNULL).returncode, "the cgroup to empty"))
        # The child waits on a futex, where the kernel shows no sign of the freezer.
        parent, child = self.python(FORK.replace("CHILD", "threading.Event().wait()") +
                                    "tick(); ready(child); os.wait()")
        (group / "cgroup.procs").write_text(child)
        self.addCleanup((group / control).write_text, thaw)
        self.await_state(int(child), "S")
        (group / control).write_text(freeze)
        wait_until(lambda: shown_as in (group / shown_in).read_text(), "the freeze")
        self.assert_stalled(report(parent.pid), int(child), "is frozen")
        self.assertIn(shown_as, (group / shown_in).read_text())

    def test_a_cgroup_of_version_2(self):
        self.check_freezer(["/sys/fs/cgroup", "/sys/fs/cgroup/unified"], "cgroup.freeze", "1", "0",
                           "cgroup.events", "frozen 1")

    def test_a_cgroup_of_version_1(self):
        self.check_freezer(["/sys/fs/cgroup/freezer"], "freezer.state", "FROZEN", "THAWED",
                           "freezer.state", "FROZEN")

    def test_a_file_system(self):
        image, mount = self.folder() / "image", self.folder()
        image.write_bytes(bytes(4 << 20))
        # The mount is private to this process, which thaws it when its input closes.
        keeper = self.spawn("unshare", "-m", "sh", "-c", """
            mkfs.ext4 -qF "$0" && mount -o loop "$0" "$1" && fsfreeze -f "$1" || exit
            echo frozen; read _; fsfreeze -u "$1"; umount -l "$1"
            """, image, mount, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(keeper.wait)
        self.addCleanup(keeper.stdin.close)
        if b"frozen" not in keeper.stdout.readline():
            self.skipTest("we may not mount and freeze a file system")
        writer = self.spawn("nsenter", "-m", "-t", keeper.pid, "sh", "-c",
                            'cd "$0" && exec mkdir new', mount)
        self.addCleanup(keeper.stdin.close)  # first, since the writer cannot be killed until then
        wait_until(lambda: "rwsem" in Path(f"/proc/{writer.pid}/wchan").read_text() or
                   "sb_start_write" in Path(f"/proc/{writer.pid}/wchan").read_text(), "the mkdir")
        self.assert_stalled(report(writer.pid), writer.pid, f"frozen file system at {mount}",
                            f" of {mount}/new")
