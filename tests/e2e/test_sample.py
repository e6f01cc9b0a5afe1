"""`hangtrace sample`"""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import harness
from harness import TOOL, hangtrace, wait_until
from terminal import Terminal


def blockings(tid):
    """How often the thread has left the CPU of its own accord; each stop adds to it.

    With --stop-all that counts the samples of a running thread."""
    return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)",
                         Path(f"/proc/{tid}/status").read_text())[1])


def folded(text):
    return {stack: int(count) for stack, count in (row.rsplit(" ", 1) for row in text.splitlines())}


class Sample(harness.TestCase):
    def sample(self, target, *options):
        done = hangtrace("sample", "--duration", 0.5 * harness.PATIENCE, *options, target.pid)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_the_summary_names_the_work_the_lock_and_its_holder(self):
        text = self.sample(self.start("programs/crawl"))
        self.assertRegex(text, r"Running in\n +1\.00  rehash at crawl\.c:1[12]\n")
        self.assertRegex(text, r"3\.00  mutex table_lock\n +100%  held by hog, in rehash\n")
        self.assertRegex(text, r"3\.00  waiter +running 0%, mutex 100%")

    def test_folded_counts_every_thread_in_every_sample(self):
        stacks = folded(self.sample(self.start("programs/crawl"), "--format", "folded"))
        self.assertEqual(len(stacks), 3, stacks)

        def count(pattern):
            return sum(count for stack, count in stacks.items() if re.fullmatch(pattern, stack))
        rounds = count(r"hog;.*;hog;rehash")
        self.assertGreater(rounds, 1)
        self.assertEqual(count(r"waiter;.*;look_up;.*pthread_mutex_lock.*"), 3 * rounds)
        self.assertEqual(count(r"main;.*;main;.*pause.*"), rounds)

    def test_several_processes_are_added_up_and_one_that_is_gone_is_noted(self):
        crawl, other = self.start("programs/crawl"), self.start("locks/abba")
        gone = self.spawn("true")
        gone.wait()
        text = self.sample(other, f"{crawl.pid},{gone.pid}")
        self.assertRegex(text, r"\A\d+ \(\S+\) and up to 1 more process: ")
        self.assertRegex(text, r"3\.00  mutex table_lock\n +100%  held by hog")
        self.assertRegex(text, r"1\.00  mutex lock_a\n +100%  held by left")
        self.assertRegex(text, rf"Note: 1 process could not be sampled: .*{gone.pid}")

    def test_tree_takes_in_a_child_that_starts_later(self):
        crawl = self.build("programs/crawl").path
        shell = self.spawn("sh", "-c", f"read go; {crawl}; exit", stdin=subprocess.PIPE)
        self.addCleanup(shell.stdin.close)
        wait_until(lambda: harness.state_of(shell.pid) == "S", "the shell to read")
        before = blockings(shell.pid)
        sampler = self.spawn(TOOL, "sample", "--tree", "--stop-all", "-d", 0, "-f", "folded",
                             shell.pid, stdout=subprocess.PIPE)
        wait_until(lambda: blockings(shell.pid) > before, "the first sample")
        os.write(shell.stdin.fileno(), b"\n")
        [hog] = wait_until(lambda: [
            tid for tid, status in harness.hang_cases.session_threads(shell.pid).items()
            if status["Name"] == "hog"], "the child")
        before = blockings(hog)
        wait_until(lambda: blockings(hog) > before + 5, "samples of the child")
        sampler.terminate()
        roots = {stack.split(";")[0] for stack in folded(sampler.communicate()[0].decode())}
        self.assertLessEqual({"sh", "hog"}, roots)

    def test_callgrind_annotate_reads_it(self):
        self.need("callgrind_annotate")
        path = self.folder() / "callgrind.out.1"
        self.assertEqual(self.sample(self.start("programs/crawl"), "-o", path), "")
        self.assertNotRegex(path.read_text(), r"0x[0-9a-f]")

        def annotate(*options):
            done = subprocess.run(["callgrind_annotate", *options, path], capture_output=True,
                                  text=True, check=True)
            self.assertEqual(done.stderr, "")
            return done.stdout
        own = annotate()
        self.assertRegex(own, r"\(20\.00%\) +\d+ \(100\.0%\) .*crawl\.c:rehash")
        self.assertRegex(own, r"%\) +for \(volatile unsigned long")
        self.assertRegex(annotate("--inclusive=yes"), r"\(60\.00%\) .*crawl\.c:look_up")

    def test_unnamed_frames_go_by_their_module(self):
        text = self.sample(self.start("symbols/stripped"), "--format", "callgrind")
        self.assertRegex(text, r"fn=\(\d+\) \[prog\]\n")
        self.assertNotRegex(text, r"0x[0-9a-f]")

    def test_blocked_threads_are_stopped_only_once(self):
        target = self.start("programs/crawl")
        waiter, hog = target.tid("waiter"), target.tid("hog")
        before = blockings(waiter), blockings(hog)
        child = self.spawn(TOOL, "sample", "--duration", 0, "--rate", 200, "--stop-all",
                           target.pid, stdout=subprocess.PIPE)
        wait_until(lambda: blockings(hog) - before[1] >= 30, "30 samples")
        child.send_signal(signal.SIGINT)
        self.assertRegex(child.communicate()[0].decode(), r"\d\d+ samples(?s:.*)table_lock")
        self.assertEqual(child.returncode, 0)
        self.assertLessEqual(blockings(waiter) - before[0], 4)

    def test_the_targets_exit_keeps_the_samples(self):
        for form in ("text", "json"):
            target = self.start("programs/crawl")
            hog = target.tid("hog")
            before = blockings(hog)
            child = self.spawn(TOOL, "sample", "--duration", "1h", "--format", form, "--stop-all",
                               target.pid, stdout=subprocess.PIPE)
            wait_until(lambda: blockings(hog) - before >= 5, "5 samples")
            os.kill(target.pid, signal.SIGKILL)
            text = child.communicate(timeout=60 * harness.PATIENCE)[0].decode()
            self.assertEqual(child.returncode, 0)
            self.assertIn("rehash", text)
            self.assertIn("exited", text)

    def test_a_saved_report_shows_the_shares(self):
        path = self.folder() / "samples.JSON"
        self.sample(self.start("programs/crawl"), "-o", path)
        report = json.loads(path.read_text())
        self.assertEqual(report["verdict"], "healthy")
        self.assertRegex(harness.thread_named(report, "hog")["situation"],
                         r"running 100%; \d+% in rehash")
        self.assertIn("3.00 threads waited for mutex table_lock",
                      hangtrace("view", "--format", "text", path).stdout)

    def test_the_view(self):
        self.need("tmux")
        target = self.start("programs/crawl")
        view = self.enterContext(Terminal(self.folder(), 150, 50))
        view.run("sample", "--view", "--duration", 0.3, target.pid)
        view.expect(r"samples.*: running")
        self.assertRegex(view.screen(styled=True), r"\x1b\[[0-9;]*[34][0-7]m")

    def test_a_dumb_terminal_gets_no_progress(self):
        self.need("script")
        command = f'"$TOOL" sample -d 0.7 -o /dev/null {self.start("programs/crawl").pid}'
        self.assertEqual(b"", subprocess.check_output(
            ["script", "-qec", command, "/dev/null"], stdin=subprocess.DEVNULL,
            env=os.environ | {"TERM": "dumb", "TOOL": TOOL, "SHELL": "/bin/sh"}))

    def test_refusals(self):
        gone = self.spawn("true")
        gone.wait()
        self.assert_refused(hangtrace("sample", gone.pid), str(gone.pid))
        self.assert_refused(hangtrace("sample"), "no target")
        self.assert_refused(hangtrace("sample", "--rate", "0", gone.pid), "--rate", "1000")
        self.assert_refused(hangtrace("sample", "--format", "dot", gone.pid), "callgrind")
        self.assert_refused(hangtrace("sample", "--view", gone.pid), "terminal")
        self.assert_refused(hangtrace("sample", "-o", "/no/such/file", gone.pid), "/no/such/file")
