"""`hangtrace run` as a stand-in for timeout(1)."""

import fcntl
import os
import pty
import select
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from harness import TOOL, hangtrace, state_of, wait_until

IGNORES_TERM = 'trap "" TERM; while :; do sleep 1; done'

# What follows `timeout`, and the status as Python gives it: negative for a death by signal.
STATUSES = [
    (["60", "true"], 0),
    (["60", "sh", "-c", "exit 42"], 42),
    (["60", "sh", "-c", "exit 124"], 124),
    (["0", "sh", "-c", "sleep 0.2; exit 3"], 3),
    (["--", "60", "sh", "-c", "exit 3"], 3),
    (["1e30d", "sh", "-c", "exit 3"], 3),
    (["60", "sh", "-c", "kill -TERM $$"], -signal.SIGTERM),
    (["60", "sh", "-c", "kill -KILL $$"], -signal.SIGKILL),
    (["60", "sh", "-c", "ulimit -c 0; kill -SEGV $$"], -signal.SIGSEGV),
    (["60", "sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
    (["60", "/no/such/program"], 127),
    (["60", "/etc/passwd"], 126),
    (["60", "/"], 126),
    (["60"], 125),
    ([], 125),
    (["10x", "true"], 125),
    (["", "true"], 125),
    (["42D", "true"], 125),
    (["invalid", "sleep", "0"], 125),
    (["60", "no-such-program", "true"], 127),
    (["--no-such-option", "60", "true"], 125),
    (["-s", "NOSUCH", "60", "true"], 125),
    (["-k", "soon", "60", "true"], 125),
    (["0.2", "sleep", "600"], 124),
    (["--foreground", "0.2", "sleep", "600"], 124),
    (["0.2", "sh", "-c", "kill -STOP $$"], 124),
    (["--preserve-status", "0.2", "sleep", "600"], 143),
    (["--preserve-status", "-s", "hup", "0.2", "sleep", "600"], 129),
    (["--preserve-status", "--signal=SIGUSR1", "0.2", "sleep", "600"], 138),
    (["--preserve-status", "-s", "RTMIN+1", "0.2", "sleep", "600"], 128 + signal.SIGRTMIN + 1),
    (["--preserve-status", "2", "sh", "-c", "trap 'exit 7' TERM; sleep 600 & wait"], 7),
    (["--foreground", "-s", "9", "0.2", "sleep", "600"], 137),
    (["-s", "KILL", "0.2", "sleep", "600"], 137),
    (["-k", "0.2", "2", "sh", "-c", IGNORES_TERM], 137),
    (["-k", "600", "0.2", "sleep", "600"], 124),
]


def is_gone(pid):
    return state_of(pid) in ("", "Z")


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def read_pids(path, count):
    def complete():
        return path.exists() and path.read_text().count("\n") >= count
    wait_until(complete, f"{count} pids")
    return [int(word) for word in path.read_text().split()]


def finish(child):
    return child.wait(60 * harness.PATIENCE)


class Statuses(harness.TestCase):
    def statuses(self, *program):
        def status(row):
            return finish(self.spawn(*program, *row[0]))
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(status, STATUSES))

    def test_statuses(self):
        for (words, expected), status in zip(STATUSES, self.statuses(TOOL, "run")):
            self.assertEqual(status, expected, words)

    def test_gnu_timeout_gives_the_same(self):
        if not shutil.which("timeout") or b"GNU" not in subprocess.run(
                ["timeout", "--version"], capture_output=True).stdout:
            self.skipTest("GNU timeout is not installed")
        for (words, expected), status in zip(STATUSES, self.statuses("timeout")):
            # It kills its own process group, itself included; a shell shows that as 137.
            self.assertEqual(137 if (status, expected) == (-9, 137) else status, expected, words)

    def test_ways_to_give_the_limit(self):
        for words in (["--timeout", "0.1", "--"], ["--timeout=100ms"], ["0.1", "--"],
                      ["0.1", "--no-early", "--"]):
            self.assertEqual(hangtrace("run", *words, "sleep", 600).returncode, 124, words)
        self.assertEqual(hangtrace("run", "sh", "-c", "exit 5").returncode, 5)

    def test_a_missing_command_is_not_taken_for_a_limit(self):
        for words in (["no-such-program"], ["no-such-program", "-x"], ["./no-such-program", "true"],
                      ["--", "no-such-program", "true"]):
            self.assertEqual(hangtrace("run", *words).returncode, 127, words)

    def test_bad_command_lines_say_the_way_out(self):
        self.assert_refused(hangtrace("run", "10m"), "command", status=125)
        self.assert_refused(hangtrace("run", "7z", "a"), "7z", "--", status=125)
        self.assert_refused(hangtrace("run", "--confirm", "0", "true"), "--no-early", status=125)
        self.assert_refused(hangtrace("run", "-s", "NOSUCH", "true"), "NOSUCH", status=125)


class PassingThrough(harness.TestCase):
    def test_streams_and_arguments(self):
        done = hangtrace("run", "1m", "sh", "-c", 'cat; printf "[%s]" "$@" >&2', "sh", "", "a b",
                         "--help", input="in\n")
        self.assertEqual((done.returncode, done.stdout, done.stderr),
                         (0, "in\n", "[][a b][--help]"))

    def test_descriptors_and_signal_settings_are_those_of_a_plain_run(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
            os.close(0)
        junit = self.folder() / "junit.xml"
        for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
            plain = subprocess.run(command, preexec_fn=prepare, capture_output=True, text=True)
            done = hangtrace("run", "--junit", junit, "--", *command, preexec_fn=prepare)
            self.assertEqual((done.returncode, done.stdout), (0, plain.stdout))

    def test_terminal_input_and_ctrl_c_once(self):
        script = ('read line; echo "got $line"; trap "echo caught; trap - INT; seen=1" INT; '
                  'echo armed; until [ "$seen" ]; do sleep 0.05; done; sleep 0.3; exit 9')
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        name = os.ttyname(theirs)
        child = self.spawn(TOOL, "run", "1m", "sh", "-c", script, stdin=theirs, stdout=theirs,
                           preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)))
        self.addCleanup(os.close, theirs)
        seen = bytearray()

        def shows(text):
            while select.select([ours], [], [], 0)[0]:
                seen.extend(os.read(ours, 4096))
            return text in seen
        os.write(ours, b"hello\n")
        wait_until(lambda: shows(b"got hello") and shows(b"armed"), "the line")
        os.write(ours, b"\x03")
        self.assertEqual(finish(child), 9)

    def test_signals_are_passed_on_and_we_die_of_them_too(self):
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            pids = self.folder() / "pids"
            child = self.spawn(TOOL, "run", "sh", "-c", f"echo $$ >{pids}; exec sleep 600",
                               stderr=subprocess.PIPE,
                               preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
            read_pids(pids, 1)
            child.send_signal(number)
            self.assertEqual((finish(child), child.stderr.read()), (-number, b""))

    def test_an_interrupt_reaches_a_stopped_command(self):
        child = self.spawn(TOOL, "run", "sh", "-c", "echo $$; kill -STOP $$; exit 3",
                           stdout=subprocess.PIPE,
                           preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        command = int(child.stdout.readline())
        wait_until(lambda: state_of(command) == "T", "the stop")
        child.send_signal(signal.SIGINT)
        self.assertEqual(finish(child), -signal.SIGINT)

    def test_a_hang_up_under_nohup_leads_to_no_kill(self):
        child = self.spawn("nohup", TOOL, "run", "-v", "-k", "1e-9", "sh", "-c",
                           "echo; cat; exit 3",
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        child.stdout.readline()
        child.send_signal(signal.SIGHUP)
        self.assertIn(b"sending signal 1 ", child.stderr.readline())
        child.stdin.close()
        self.assertEqual((finish(child), child.stderr.read()), (3, b""))

    def test_suspending_and_resuming(self):
        child = self.spawn(TOOL, "run", "sh", "-c", "echo $$; exec cat", stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE)
        command = int(child.stdout.readline())
        child.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(command) == state_of(child.pid) == "T", "the stop")
        child.send_signal(signal.SIGCONT)
        child.stdin.close()
        self.assertEqual(finish(child), 0)

    def test_a_daemon_outlives_a_command_that_ends_in_time(self):
        pids = self.folder() / "pids"
        child = self.spawn(TOOL, "run", "1m", "sh", "-c", f"sleep 600 & echo $! >{pids}")
        self.assertEqual(finish(child), 0)
        self.assertFalse(is_gone(read_pids(pids, 1)[0]))

    def test_orphans_are_collected(self):
        script = 'p=$( (true & echo $!) ); while [ -e /proc/$p ]; do sleep 0.05; done'
        self.assertEqual(hangtrace("run", "30", "sh", "-c", script).returncode, 0)


class Ending(harness.TestCase):
    def start_tree(self, *options, stderr=subprocess.DEVNULL):
        """A command with a child that ignores TERM and a daemon in a session of its own."""
        self.need("setsid")
        pids = self.folder() / "pids"
        stubborn = f"trap '' TERM; echo \\$\\$ >>{pids}; exec sleep 120"
        script = f'sh -c "{stubborn}" & (setsid sh -c "{stubborn}" &); echo $$ >>{pids}; wait'
        child = self.spawn(TOOL, "run", *options, "--", "sh", "-c", script, stderr=stderr)
        tree = read_pids(pids, 3)
        for pid in tree:
            self.addCleanup(lambda p=pid: is_gone(p) or os.kill(p, signal.SIGKILL))
        return child, tree

    def test_nothing_is_left_after_the_limit(self):
        child, tree = self.start_tree("--timeout", "1h")
        child.send_signal(signal.SIGALRM)  # as in timeout(1), this brings the limit forward
        self.assertEqual(finish(child), 124)
        self.assertEqual([pid for pid in tree if not is_gone(pid)], [])

    def test_foreground_ends_only_the_command(self):
        child, tree = self.start_tree("--foreground")
        child.send_signal(signal.SIGALRM)
        self.assertEqual(finish(child), 124)
        self.assertEqual(sum(map(is_gone, tree)), 1)

    def test_term_to_our_whole_group_is_reported_before_the_command_gets_it(self):
        log = self.folder() / "log"
        with log.open("w") as stderr:
            child, tree = self.start_tree("-k", "0.2", stderr=stderr)
        os.killpg(child.pid, signal.SIGTERM)
        self.assertEqual(finish(child), -signal.SIGTERM)
        self.assertIn("got TERM", log.read_text())
        for pid in tree:
            self.assertIn(str(pid), log.read_text())
            self.assertTrue(is_gone(pid))

    def test_kill_to_our_whole_group_ends_the_command_too(self):
        child, tree = self.start_tree()
        os.killpg(child.pid, signal.SIGKILL)
        wait_until(lambda: all(map(is_gone, tree)), "the tree to go")

    def test_kill_while_we_wait_for_the_last_children_ends_them_too(self):
        child, tree = self.start_tree("-k", "1h")
        watcher = children(child.pid)[0]
        stubborn = [pid for pid in tree if os.getpgid(pid) == watcher]
        child.send_signal(signal.SIGTERM)
        wait_until(lambda: not state_of(watcher) and state_of(child.pid) == "S", "the wait")
        child.kill()
        wait_until(lambda: all(map(is_gone, stubborn)), "the group to go")

    def test_children_that_we_inherit_are_not_ours_to_end(self):
        pids = self.folder() / "pids"
        child = self.spawn("sh", "-c", f'sleep 600 & echo $! >{pids}; exec "$0" run 0.1 sleep 600',
                           TOOL)
        self.assertEqual(finish(child), 124)
        self.assertFalse(is_gone(read_pids(pids, 1)[0]))

    def test_an_inner_time_limit_sends_its_own_signal(self):
        script = 'trap "echo cleaned; exit" USR1; echo; while :; do sleep 0.1; done'
        for inner in ([TOOL, "run"], ["timeout"]):
            child = self.spawn(TOOL, "run", "-s", "ALRM", "-k", "1m", "--", *inner, "-s", "USR1",
                               "1h", "sh", "-c", script, stdout=subprocess.PIPE)
            child.stdout.readline()
            child.send_signal(signal.SIGALRM)
            self.assertEqual((finish(child), child.stdout.read()), (124, b"cleaned\n"), inner)

    def test_what_an_inner_time_limit_leaves_gets_our_signal(self):
        script = 'trap "echo cleaned; exit" TERM; echo; while :; do sleep 0.1; done'
        child = self.spawn(TOOL, "run", "-k", "1h", "--", "timeout", "--foreground", "1h", "sh",
                           "-c", 'sh -c "$0" & wait', script, stdout=subprocess.PIPE)
        child.stdout.readline()
        child.send_signal(signal.SIGALRM)
        self.assertEqual((finish(child), child.stdout.read()), (124, b"cleaned\n"))

    def test_says_slow_or_stuck_and_where(self):
        busy = self.build("healthy/long_computation")
        done = hangtrace("run", "1", *busy.argv)
        self.assertEqual(done.returncode, 124)
        self.assertRegex(done.stderr, r"time limit of 1 s.*slow but still working")
        self.assertRegex(done.stderr, r"busiest thread.* at long_computation\.c:\d+")
        asleep = self.build("healthy/parked_workers")
        self.assertRegex(hangtrace("run", 3 * harness.PATIENCE, *asleep.argv).stderr,
                         r"time limit.*is stuck")


class WhenInspectionFails(harness.TestCase):
    def start_waiting(self, *options):
        """A command that exits with 42 at the end of its input; and the watcher's pid."""
        child = self.spawn(TOOL, "run", *options, "--", "sh", "-c", "echo; cat; exit 42",
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        child.stdout.readline()
        return child, children(child.pid)[0]

    def test_a_dead_or_stuck_watcher_does_not_hide_the_status(self):
        for number in (signal.SIGKILL, signal.SIGSTOP):
            child, watcher = self.start_waiting()
            os.kill(watcher, number)
            wait_until(lambda: state_of(watcher) in ("", "T"), "the watcher")
            child.stdin.close()
            self.assertEqual(finish(child), 42)

    def test_a_dead_or_stuck_watcher_does_not_lift_the_limit(self):
        for number, said in ((signal.SIGKILL, b"no report"), (signal.SIGSTOP, b"took too long")):
            child, watcher = self.start_waiting("--report-budget", "0.3")
            os.kill(watcher, number)
            wait_until(lambda: state_of(watcher) in ("", "T"), "the watcher")
            child.send_signal(signal.SIGALRM)
            self.assertEqual(finish(child), 124)
            self.assertIn(said, child.stderr.read())

    def test_a_full_stderr_does_not_hang_the_job(self):
        child = self.spawn(TOOL, "run", "--report-budget", "1", "0.5", "sh", "-c", "yes >&2",
                           stderr=subprocess.PIPE)
        self.assertEqual(finish(child), 124)

    def test_a_non_blocking_stderr_gets_the_whole_report(self):
        ours, theirs = os.pipe()
        fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, 4096)
        os.set_blocking(theirs, False)
        os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
        folder = self.folder()
        child = self.spawn(TOOL, "run", "--report-budget", "0", "--report-dir", folder, "0.1",
                           "sleep", "600", stderr=theirs)
        os.close(theirs)

        def writer_waits():
            try:
                writer = children(children(child.pid)[0])[1]
            except (IndexError, OSError):
                return child.poll() is not None
            return any(folder.glob("*.html")) and state_of(writer) == "S"
        with open(ours, "rb") as log:
            wait_until(writer_waits, "the report")
            self.assertIn(next(folder.glob("*.txt")).read_bytes(), log.read())

    def test_outputs_that_cannot_be_written_do_not_hide_the_status(self):
        done = hangtrace("run", "--junit", "/dev/null/junit.xml", "sh", "-c", "exit 42")
        self.assertEqual(done.returncode, 42)
        self.assertIn("/dev/null/junit.xml", done.stderr)
        done = hangtrace("run", "--report-dir", "/dev/null/reports", "0.1", "sleep", "600")
        self.assertEqual(done.returncode, 124)
        self.assertIn("/dev/null/reports", done.stderr)
        self.assertIn("nanosleep", done.stderr)
        fifo = self.folder() / "fifo"
        os.mkfifo(fifo)
        done = hangtrace("run", "--junit", fifo, "--report-budget", "0.2", "sh", "-c", "exit 42")
        self.assertEqual(done.returncode, 42)
