"""Running threads, with perf and without it, and hosts that make a stop risky or slow."""

import os
import platform
import re
import signal
import subprocess
import unittest
from pathlib import Path

import harness
from harness import functions, report, thread_named

NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}  # It cannot work under a tracer.
X86 = platform.machine() == "x86_64"

SPINLOCK = """
#include <stdatomic.h>
static atomic_int word;
static volatile int guarded;
static void take(atomic_int *lock) { while (TRY) continue; }
static void *waiter(void *arg) {
    name_thread("waiter");
    say_ready();
    take(&word);
    guarded++;
    word = 0;
    return arg;
}
int main(void) { take(&word); start(waiter, NULL); pause(); word = 0; }
"""

# No number of samples tells this from two threads that each hold the lock for a moment.
TURNS = """
static pthread_spinlock_t lock;
static void *leak(void *arg) { pthread_spin_lock(&lock); return arg; }
static void *take_turns(void *arg) {
    for (;;) { pthread_spin_lock(&lock); pthread_spin_unlock(&lock); }
    return arg;
}
int main(void) {
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_join(start(leak, NULL), NULL);
    start(take_turns, NULL);
    start(take_turns, NULL);
    say_ready();
    pause();
}
"""


def blockings(tid):
    return re.search(r"\nvoluntary_ctxt_switches:.*", Path(f"/proc/{tid}/status").read_text())[0]


def first_hang(target, **options):
    """The first verdict but healthy. On a crowded machine a spinner may hardly run in one look."""
    def verdict():
        found = report(target.pid, **options)["verdict"]
        return None if found == "healthy" else found
    return harness.wait_until(verdict, "a hang to be reported", limit=60)


class WithPerf(harness.TestCase):
    def setUp(self):
        self.runner = self.build("programs/runner")
        if subprocess.run([self.runner.path, "probe"]).returncode:
            self.skipTest("perf is refused here")

    def run_in(self, way):
        return self.start(self.runner, way)

    def test_a_spinner_is_found_without_a_stop(self):
        target = self.run_in("spin")
        before = blockings(target.pid)
        self.assertEqual(first_hang(target), "spinning")
        self.assertEqual(blockings(target.pid), before)

    def test_a_long_read_shows_its_stack_and_stays_whole(self):
        target = self.run_in("read")
        parsed = report(target.pid)
        self.assertEqual(parsed["verdict"], "healthy")
        self.assertIn("keep_running", functions(thread_named(parsed, "main")))
        self.assertNotIn("short", target.output())

    def test_a_call_that_keeps_failing_is_a_spin(self):
        self.assertEqual(first_hang(self.run_in("retry")), "spinning")

    def test_a_handmade_spinlock_is_recognised_wherever_its_loop_is_caught(self):
        for attempt in ("atomic_exchange(lock, 1)",
                        "!atomic_compare_exchange_weak(lock, &(int){0}, 1)"):
            for flags in "-O0", "-O2":
                target = self.start(self.build_c(SPINLOCK.replace("TRY", attempt), flags))

                def look():
                    waiter = thread_named(report("--watch", 0, target.pid), "waiter")
                    return waiter if functions(waiter)[:1] == ["take"] else None
                for _ in range(4):
                    waiter = harness.wait_until(look, "a sample in the loop", limit=60)
                    self.assertEqual((waiter.get("wait") or {}).get("kind"), "spinlock",
                                     (attempt, flags))
                os.kill(target.pid, signal.SIGKILL)

    def test_spinners_that_could_be_taking_turns_are_only_a_lead(self):
        target = self.start(self.build_c(TURNS, "-Wl,-z,now"))

        def leads():
            parsed = report(target.pid)
            self.assertEqual(parsed["findings"], [])
            return parsed.get("leads")
        self.assertIn("taking turns", harness.wait_until(leads, "a lead", limit=60)[0]["hint"])


class WithoutPerf(harness.TestCase):
    def hang_in(self, way, action="refuse"):
        target = self.start("programs/runner", way)
        return first_hang(target, under=[target.program.path, action])

    def test_a_spinner_is_found_though_perf_is_fatal(self):
        self.assertEqual(self.hang_in("spin", "kill"), "spinning")

    @unittest.skipUnless(X86, "elsewhere a getrandom loop could not be repaired")
    def test_a_loop_on_sched_yield_is_found(self):
        self.assertEqual(self.hang_in("yield"), "spinning")

    def test_a_long_read_is_left_alone_and_the_report_says_why(self):
        target = self.start("programs/runner", "read")
        parsed = report(target.pid, under=[target.program.path, "refuse"])
        self.assertEqual(parsed["verdict"], "healthy")
        self.assertRegex(thread_named(parsed, "main")["capture_note"], "perf is refused|too little")
        self.assertNotIn("short", target.output())

    def test_a_confined_holder_in_a_timed_sleep_is_found(self):
        confine = [self.build("programs/runner").path, "refuse"]
        target = self.start(self.build_c("""
            NOINLINE void read_slowly(pthread_rwlock_t *lock) {
                pthread_rwlock_rdlock(lock);
                say_ready();
                usleep(3000000000);
                pthread_rwlock_unlock(lock);
            }
            static void *write_late(void *lock) {
                name_thread("writer");
                while (!pthread_rwlock_trywrlock(lock)) { pthread_rwlock_unlock(lock); nap_ms(1); }
                pthread_rwlock_wrlock(lock);
                return lock;
            }
            int main(void) {
                pthread_rwlock_t *lock = calloc(1, sizeof *lock);
                start(write_late, lock);
                read_slowly(lock);
            }"""), under=confine)

        def holders():
            wait = thread_named(report("--watch", 0, target.pid, under=confine), "writer")["wait"]
            return wait and wait["kind"].startswith("rwlock") and [wait["holders"]]
        found, = harness.wait_until(holders, "the writer to block")
        self.assertEqual([holder["tid"] for holder in found], [target.pid])


class Tampered(harness.TestCase):
    """strace delays the tool's system calls, or makes them fail."""

    def look(self, target, tampering, *options):
        self.need("strace")
        return report(*options, target.pid, env=NO_LEAK_CHECK,
                      under=["strace", "-f", "-qq", "-o", "/dev/null", *tampering])

    def test_a_slow_tracer_is_not_taken_for_a_stuck_one(self):
        target = self.start(self.build_c("""
            static void *spin(void *unused) { for (nice(19);;) continue; return unused; }
            int main(void) { for (int i = 0; i < 3; i++) start(spin, NULL); say_ready(); pause(); }
            """))
        # Fifteen or more calls for the runners take longer than the limit for a single one.
        parsed = self.look(target, ["-e", "trace=ptrace", "-e", "inject=ptrace:delay_enter=300ms"],
                           "--watch", 0, "--stop-all")
        self.assertIsNone(harness.threads(parsed)[0]["capture_note"])

    def test_a_stuck_tracer_is_ended_and_holds_nothing(self):
        target = self.start("locks/abba")
        parsed = self.look(target, ["-e", "trace=ptrace",
                                    "-e", "inject=ptrace:delay_enter=4s:when=3"])
        self.assertEqual(parsed["verdict"], "deadlock")
        self.assertIn("could not be stopped in time", thread_named(parsed, "left")["capture_note"])
        for status in harness.hang_cases.session_threads(target.pid).values():
            self.assertEqual((status["TracerPid"], status["State"][0] in "tT"), ("0", False))

    def test_threads_are_stopped_where_waitid_rejects_its_flags(self):
        parsed = self.look(self.start("locks/abba"),
                           ["-e", "trace=waitid", "-e", "inject=waitid:error=EINVAL"])
        self.assertIsNone(thread_named(parsed, "left")["capture_note"])

    def test_a_kernel_with_no_syscall_file_is_named(self):
        target = self.start("locks/abba")
        hiding = ["-e", "trace=openat", "-e", "inject=openat:error=ENOENT"]
        for tid in harness.hang_cases.session_threads(target.pid):
            hiding += ["-P", f"{tid}/syscall"]
        parsed = self.look(target, hiding)
        self.assertIn("a hang would go unseen", " ".join(parsed["processes"][0]["notes"]))
        self.assertNotIn("exiting", thread_named(parsed, "left")["capture_note"])
        self.assertIn("take_both",
                      functions(thread_named(self.look(target, hiding, "--stop-all"), "left")))
