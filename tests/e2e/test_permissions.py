"""When the kernel refuses, hangtrace names the real cause."""

import json
import os
import shutil
import unittest
from pathlib import Path
from unittest import mock

import harness
from harness import hangtrace

SETPRIV = shutil.which("setpriv")  # By its path, or busybox's shell would run its own.
NOBODY = [SETPRIV, "--reuid=65534", "--regid=65534", "--clear-groups"]
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def yama_level():
    return int(YAMA.read_text()) if YAMA.exists() else 0


@unittest.skipUnless(os.geteuid() == 0, "only root can become other users")
class AsOtherUsers(harness.TestCase):
    def setUp(self):
        tool = shutil.copy(harness.TOOL, self.folder())  # The build folder may be private.
        self.enterContext(mock.patch.object(harness, "TOOL", tool))

    def test_root_sees_another_users_process(self):
        self.assertEqual(harness.report(self.start("locks/abba", under=NOBODY).pid)["verdict"],
                         "deadlock")

    def test_a_user_sees_their_own_process_without_kernel_stacks(self):
        if yama_level():
            self.skipTest("Yama forbids it")
        done = hangtrace("dump", self.start("locks/abba", under=NOBODY).pid, under=NOBODY)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("take_both", done.stdout)
        self.assertEqual(done.stdout.lower().count("kernel stack"), 1, done.stdout)

    def test_roots_process(self):
        target = self.start("programs/awkward")
        self.assert_refused(hangtrace(target.pid, under=NOBODY), "runs as root")

    def test_another_users_process(self):
        target = self.start("programs/awkward", under=[SETPRIV, "--reuid=4711"])
        self.assert_refused(hangtrace(target.pid, under=NOBODY), "another user (uid 4711)")

    def test_not_dumpable(self):
        target = self.start("programs/awkward", "undumpable", under=NOBODY)
        self.assert_refused(hangtrace(target.pid, under=NOBODY), "not dumpable")

    def test_root_in_a_container_without_the_capability(self):
        target = self.start("programs/awkward", under=NOBODY)
        contained = [SETPRIV, "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]
        self.assert_refused(hangtrace(target.pid, under=contained), "--cap-add=SYS_PTRACE")

    def test_the_capabilities_that_the_manual_names_are_enough(self):
        caps = "+sys_ptrace,+dac_read_search"
        capable = [*NOBODY, f"--inh-caps={caps}", f"--ambient-caps={caps}"]
        parsed = harness.report(self.start("locks/abba").pid, under=capable)
        self.assertEqual(parsed["verdict"], "deadlock")

    def test_one_refusal_does_not_spoil_the_rest(self):
        if yama_level():
            self.skipTest("Yama forbids it")
        ours, roots = self.start("locks/abba", under=NOBODY), self.start("programs/awkward")
        parsed = harness.report(roots.pid, ours.pid, under=NOBODY)
        self.assertEqual(parsed["verdict"], "deadlock")
        self.assertEqual([entry["pid"] for entry in parsed["skipped"]], [roots.pid])
        self.assertIn("runs as root", parsed["skipped"][0]["reason"])

    @unittest.skipUnless(os.getenv("HANGTRACE_DISPOSABLE_MACHINE"), "it changes a kernel setting")
    def test_yama(self):
        self.addCleanup(YAMA.write_text, YAMA.read_text())
        target = self.start("locks/abba", under=NOBODY)
        for level in "12":
            YAMA.write_text(level)
            self.assert_refused(hangtrace(target.pid, under=NOBODY), f"ptrace_scope is {level}")
            self.assertEqual(harness.report(target.pid)["verdict"], "deadlock")


class Barred(harness.TestCase):
    def test_seccomp_leaves_a_report_read_in_place(self):
        # LeakSanitizer needs ptrace too.
        parsed = harness.report(self.start("locks/abba").pid,
                                env={"LSAN_OPTIONS": "detect_leaks=0"},
                                under=[self.build("programs/without_ptrace").path])
        self.assertEqual(parsed["verdict"], "deadlock")
        self.assertIn("seccomp", json.dumps(parsed["processes"][0]["notes"]))

    @unittest.skipUnless(os.getenv("HANGTRACE_DISPOSABLE_MACHINE"), "the test did not start it")
    def test_kernel_thread(self):
        self.assert_refused(hangtrace(2), "kernel thread")
