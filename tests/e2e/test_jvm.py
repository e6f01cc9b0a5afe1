"""HotSpot, as the `java` on PATH: frames against jstack's, VM options, cores and the watchdog."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import harness
from test_cores import CoreTest, view

JAVA = Path(shutil.which("java") or "java").resolve()
AT_LIMIT = "the time limit of"
TEXTBOOK = ["a-thread-with-a-long-name", "right"]
# jstack shows some of the VM's adapters for lambdas and method handles; we show none.
ADAPTER = re.compile(r"\$\$Lambda|LambdaForm\$|invoke\..*\$Holder")


def java_version():
    said = subprocess.run([JAVA, "-version"], capture_output=True, text=True, check=True).stderr
    return int(re.findall(r'version "(\d+)', said)[0])


def jstack_frames(pid):
    said = subprocess.run([JAVA.with_name("jstack"), str(pid)], capture_output=True, check=True,
                          errors="replace").stdout
    stacks = {}
    for name, body in re.findall(r'^"(t-[a-z-]+).*?" (.*?)\n\n', said, re.M | re.S):
        frames = re.findall(r"\tat (.*)\((?:.*/)?(?:(\w+\.java):(\d+)|.*)\)", body)
        stacks[name] = [(function, file, int(line or 0)) for function, file, line in frames
                        if not ADAPTER.search(function)]
    return stacks


def by_name(parsed):
    return {thread.get("runtime_name"): thread for thread in harness.threads(parsed)}


def our_frames(parsed):
    """By the part of each name that jstack prints intact."""
    return {key[0]: [(frame["function"], Path(frame.get("file") or "").name, frame.get("line") or 0)
                     for frame in thread["frames"] if frame.get("language") == "java"]
            for name, thread in by_name(parsed).items()
            if (key := re.match("t-[a-z-]+", name or ""))}


def with_options(options):
    return ["env", f"JAVA_TOOL_OPTIONS={options}"]


class JvmTest(CoreTest):
    def assert_textbook_deadlock(self, parsed):
        finding, = parsed["findings"]
        threads = by_name(parsed)
        self.assertEqual((finding["kind"], finding["confidence"]), ("deadlock", "proven"))
        self.assertCountEqual(finding["threads"], [threads[name]["tid"] for name in TEXTBOOK])
        self.assertIn("JavaTextbook.restock", harness.functions(threads["right"]))

    def test_frames_equal_jstacks(self):
        program = self.build("programs/JavaFrames")
        for options in ("-XX:+TieredCompilation", "-XX:TieredStopAtLevel=1", "-Xint"):
            with self.subTest(options):
                target = self.start(program, under=with_options(options))
                parsed = harness.report("--watch", 0, target.pid)
                self.assertEqual(len(our_frames(parsed)), 8)
                expected = jstack_frames(target.pid)
                if options == "-Xint":  # jstack has the line after the `synchronized` that blocks
                    function, file, line = expected["t-compiled-and-blocked"][0]
                    expected["t-compiled-and-blocked"][0] = function, file, line - 1
                self.assertEqual(our_frames(parsed), expected)
                self.assertIn("t-sleeps-\u00e9\u4e16\U0001f600", by_name(parsed))
                hold, = by_name(parsed)["t-compiled"]["holds"]
                self.assertEqual((hold["name"], hold["taken_at"]["function"]),
                                 ("JavaFrames.busy (Object)", "JavaFrames.outer"))

    def test_other_heaps_and_locking_modes(self):
        program = self.build("jvm/JavaTextbook")
        for options in ("-XX:+UseParallelGC -XX:-UseCompressedOops -XX:+DisableAttachMechanism",
                        "-XX:-UseCompressedClassPointers -XX:LockingMode=2 -Xshare:off",
                        "-XX:+UseCompactObjectHeaders -XX:+UseSerialGC -Xmx8g",
                        "-XX:LockingMode=1 -XX:+UseShenandoahGC"):
            with self.subTest(options):
                lenient = "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockExperimentalVMOptions"
                target = self.start(program, under=with_options(f"{lenient} {options}"))
                self.assert_textbook_deadlock(harness.report(target.pid))

    def test_zgc_gives_frames_and_no_claim_from_its_heap(self):
        target = self.start("jvm/JavaLockLeftByDeadThread", under=with_options(
            "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xmx64m"))
        parsed = harness.report(target.pid)
        waiter = harness.thread_named(parsed, "checkout-1")
        self.assertIn("JavaLockLeftByDeadThread.reserve", harness.functions(waiter))
        self.assertEqual(waiter["wait"]["holders"], [])
        self.assertIn("ZGC", "".join(parsed["processes"][0]["notes"]))

    def test_lock_of_a_virtual_thread_is_not_abandoned(self):
        if java_version() < 21:
            self.skipTest("this Java has no virtual threads")
        parsed = harness.report(self.start("programs/JavaVirtualOwner").pid)
        self.assertIn(parsed["verdict"], ("healthy", "asleep"))
        self.assertIn("virtual thread", by_name(parsed)["waiter"]["wait"]["holder_note"])

    def test_stopped_vm(self):
        target = self.start("jvm/JavaTextbook")
        os.kill(target.pid, signal.SIGSTOP)
        harness.wait_until(lambda: harness.state_of(target.tid("right")) == "T", "the stop")
        self.assert_textbook_deadlock(harness.report(target.pid))
        self.assertEqual(harness.state_of(target.pid), "T")

    def test_core(self):
        target = self.start_dumpable(self.build("jvm/JavaTextbook"), *with_options(
            "-Xmx16m -XX:+UseSerialGC -XX:ReservedCodeCacheSize=8m "
            "-XX:CompressedClassSpaceSize=8m"))
        self.assert_textbook_deadlock(view(self.kernel_dump(target)))

    def test_watchdog_ends_a_deadlock_although_its_threads_tick(self):
        done = harness.hangtrace("run", "--confirm", "3s", "--timeout", "100s", "--",
                                 *self.build("jvm/JavaTextbook").argv, limit=120)
        self.assertIn("JavaTextbook.restock", done.stderr)
        self.assertIn("DEADLOCK", done.stderr)
        self.assertNotIn(AT_LIMIT, done.stderr)

    def test_watchdog_leaves_contention_and_backoff_alone(self):
        for name in ("jvm/JavaBusyContention", "jvm/JavaTryLockBackoff"):
            with self.subTest(name):
                done = harness.hangtrace("run", "--confirm", "200ms", "--timeout", "4s", "--",
                                         *self.build(name).argv)
                self.assertIn(AT_LIMIT, done.stderr)
                self.assertNotIn("DEADLOCK", done.stderr)
