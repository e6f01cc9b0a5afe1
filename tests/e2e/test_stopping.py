"""Which threads are stopped, and what is left of a report when they cannot be."""

import json
import os
import subprocess
import unittest

import harness
from harness import functions, hangtrace, report, thread_named

CROWD = """
static pthread_barrier_t started;
static void *idle(void *arg) { pthread_barrier_wait(&started); for (;;) WAIT; return arg; }
int main(void) {
    pthread_barrier_init(&started, NULL, 301);
    for (int i = 0; i < 300; i++) start(idle, NULL);
    pthread_barrier_wait(&started);
    say_ready();
    pause();
}
"""


class Policies(harness.TestCase):
    def ptrace_calls(self, *args):
        self.need("strace")
        log = self.folder() / "calls"
        parsed = report(*args, under=["strace", "-f", "-qq", "-e", "trace=ptrace", "-o", log],
                        env={"LSAN_OPTIONS": "detect_leaks=0"})  # It cannot work under a tracer.
        return parsed, log.read_text().count("ptrace(")

    def test_no_stop_makes_no_ptrace_call_and_still_finds_the_deadlock(self):
        target = self.start("locks/abba")
        self.assertGreater(self.ptrace_calls(target.pid)[1], 0)
        parsed, calls = self.ptrace_calls("--no-stop", target.pid)
        self.assertEqual((calls, parsed["verdict"]), (0, "deadlock"))
        self.assertIn("take_both", functions(thread_named(parsed, "left")))

    @unittest.skipUnless(os.uname().machine == "x86_64", "other CPUs stop every sleeper")
    def test_few_of_a_crowd_are_stopped_and_all_have_stacks(self):
        for wait in "pause()", "sleep(100000)":
            with self.subTest(wait):
                target = self.start(self.build_c(CROWD.replace("WAIT", wait)))
                harness.wait_until(lambda: all(
                    harness.state_of(int(tid)) == "S"
                    for tid in os.listdir(f"/proc/{target.pid}/task")), "all to sleep")
                parsed, calls = self.ptrace_calls("--watch", 0, target.pid)
                self.assertLess(calls, 300)
                self.assertEqual(sum("idle" in functions(thread)
                                     for thread in harness.threads(parsed)), 300)

    def test_only_stop_all_cuts_a_fragile_call_short(self):
        target = self.start("programs/awkward", "epoll")
        poller = thread_named(report(target.pid), "poller")
        self.assertIn("poll_for_ever", functions(poller))
        self.assertIn("in place", poller["capture_note"])
        self.assertNotIn("interrupted", target.output())

        poller = thread_named(report("--stop-all", target.pid), "poller")
        self.assertIn("poll_for_ever", functions(poller))
        self.assertNotIn("in place", poller.get("capture_note") or "")


class PartialReports(harness.TestCase):
    def test_traced(self):
        target = self.start("programs/awkward", "traced")
        parsed = report(target.pid)
        self.assertIn("sleep_for_ever", functions(thread_named(parsed, "sleeper")))
        self.assertIn(f"traced by debugger ({target.tid('debugger')})", json.dumps(parsed))

    def test_state_d(self):
        target = self.start("programs/awkward", "vfork")
        harness.wait_until(lambda: harness.state_of(target.tid("forker")) == "D", "vfork")
        forker = next(thread for thread in harness.threads(report("--stop-all", target.pid))
                      if thread["name"] == "forker" and thread["pid"] == target.pid)
        self.assertEqual(forker["state"], "D")
        self.assertIn("in place", forker["capture_note"])
        self.assertTrue(forker["frames"])

    def test_a_zombie_is_said_to_have_exited(self):
        target = self.start("programs/awkward", "zombie")
        corpse = target.tid("corpse")
        self.assert_refused(hangtrace(corpse), str(corpse), "exit")
        skipped = report(target.pid, corpse)["skipped"]
        self.assertEqual([entry["pid"] for entry in skipped], [corpse])


@unittest.skipUnless(os.getenv("HANGTRACE_DISPOSABLE_MACHINE"), "it makes a cgroup")
class Frozen(harness.TestCase):
    def test_a_paused_container_is_named_as_such_and_stays_paused(self):
        mount = self.folder()
        subprocess.run(["mount", "-t", "cgroup2", "none", mount], check=True)
        self.addCleanup(subprocess.run, ["umount", mount])
        group = mount / "paused"
        group.mkdir()
        target = self.start("locks/abba")
        (group / "cgroup.procs").write_text(str(target.pid))
        (group / "cgroup.freeze").write_text("1")

        def await_state(state):
            harness.wait_until(lambda: state in (group / "cgroup.events").read_text(), state)

        await_state("frozen 1")
        for options in (["--no-stop"], []):
            left = thread_named(report(*options, target.pid), "left")
            self.assertIn("frozen", left["situation"])
            self.assertIn("take_both", functions(left))
        await_state("frozen 1")
        (group / "cgroup.freeze").write_text("0")
        await_state("frozen 0")
        self.assertEqual(report(target.pid)["verdict"], "deadlock")
