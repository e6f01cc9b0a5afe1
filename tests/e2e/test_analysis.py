"""What the cases' directives cannot express: wording, scale, other users and foreign programs."""

import os
import shutil
import time
import unittest
from unittest import mock

import harness
from harness import report, thread_named, threads

RING = """
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
enum { RING = 1000, QUEUED = 9000 };
#ifdef OWNERLESS
static struct { _Alignas(64) atomic_int word; } locks[RING];
NOINLINE static void lock(atomic_int *word) {
    while (atomic_exchange(word, 2)) syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, NULL);
}
static void unlock(atomic_int *word) {
    atomic_store(word, 0);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}
#else
static struct { pthread_mutex_t word; } locks[RING];
#define lock pthread_mutex_lock
#define unlock pthread_mutex_unlock
#endif
static pthread_barrier_t in_place;
static void *run(void *arg) {
    intptr_t i = (intptr_t)arg;
    if (i < RING) lock(&locks[i].word);
    pthread_barrier_wait(&in_place);
    lock(&locks[i < RING ? (i + 1) % RING : 0].word);
    unlock(&locks[i < RING ? (i + 1) % RING : 0].word);
    if (i < RING) unlock(&locks[i].word);
    return NULL;
}
int main(void) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&in_place, NULL, RING + QUEUED + 1);
    /* Backwards, so that one of the ring is deep in the crowd at the first lock. */
    for (intptr_t i = RING + QUEUED; i-- > 0;)
        check(pthread_create(&thread, &small, run, (void *)i) == 0, "pthread_create");
    pthread_barrier_wait(&in_place);
    say_ready();
    pause();
}
"""

DAEMON = """
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *careless(void *arg) { return pthread_mutex_lock(&lock) ? NULL : arg; }
int main(void) {
    if (fork()) pause();
    pthread_join(start(careless, NULL), NULL);
    say_ready();
    return pthread_mutex_lock(&lock);
}
"""

HIDDEN_WRITER = """
int main(int argc, char **argv) {
    int there[2], back[2];
    char byte;
    check(pipe(there) == 0 && pipe(back) == 0, "pipe");
    pthread_barrier_t *hidden = shared_barrier(2);
    if (argc > 1 && fork() == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        pthread_barrier_wait(hidden);
        nap_ms(3600 * 1000);
        _exit(write(back[1], "!", 1) != 1);
    }
    if (argc > 1) pthread_barrier_wait(hidden);
    int is_peer = fork() == 0;
    name_thread(is_peer ? "peer" : "main");
    close(is_peer ? there[1] : back[1]);
    if (is_peer) say_ready();
    return read(is_peer ? there[0] : back[0], &byte, 1) != 1;
}
"""

# The marks of a Go program, which spare the tests its toolchain.
LIKE_GO = """
__attribute__((section(".go.buildinfo"), used)) static const char info[] = "Go buildinf:";
void *top(void *) __asm__("runtime.goexit"), *hop(void *) __asm__("runtime.systemstack");
NOINLINE void *top(void *arg) { name_thread("top"); pthread_barrier_wait(arg); pause(); return 0; }
NOINLINE void *hop(void *arg) { name_thread("hop"); pthread_barrier_wait(arg); pause(); return 0; }
int main(void) {
    pthread_barrier_t *named = shared_barrier(3);
    start(top, named);
    start(hop, named);
    pthread_barrier_wait(named);
    say_ready();
    pause();
}
"""


class Wording(harness.TestCase):
    def check(self, case, thread, *, detail="", situation="", hint=""):
        parsed = report("--tree", self.start(case).pid)
        found = thread_named(parsed, thread)
        self.assertIn(detail, found["wait"]["resource"].get("detail") or "")
        self.assertIn(situation, found.get("situation") or "")
        self.assertIn(hint, parsed["findings"][0].get("hint") or "")
        return parsed

    def test_how_many_reached_a_barrier(self):
        self.check("locks/barrier_short", "worker0", detail="3 of 4 arrived")

    def test_how_full_a_pipe_is(self):
        self.check("processes/waitpid_full_pipe", "child", detail="full at 65536 bytes",
                   hint="read a child's output")

    def test_which_bytes_are_wanted(self):
        self.check("processes/fcntl_and_ofd_holders", "main", detail="bytes 1050 to 1149")

    def test_in_a_signal_handler(self):
        self.check("locks/signal_handler_malloc", "main", situation="in a signal handler",
                   hint="malloc is not async-signal-safe")

    def test_in_exit(self):
        self.check("locks/exit_joins_worker", "main", situation="in exit()")

    def test_in_dlopen(self):
        self.check("locks/dlopen_constructor", "main", situation="in dlopen", hint="loader locked")

    def test_in_a_static_initialiser(self):
        self.check("locks/static_guard_cycle", "main", situation="constructs one source file's")

    def test_after_a_fork(self):
        self.check("locks/held_over_fork", "child", situation="forked and not yet exec'd")

    def test_a_daemon_that_forked_long_ago_is_not_said_to_have_lost_its_holder(self):
        parsed = report("--tree", self.start(self.build_c(DAEMON)).pid)
        self.assertEqual(parsed["verdict"], "abandoned")
        self.assertNotIn("fork", parsed["findings"][0]["summary"] + parsed["findings"][0]["hint"])

    def test_stopped_by_job_control(self):
        parsed = self.check("processes/stopped_holder", "main", hint="SIGCONT")
        self.assertIn("stopped by job control", parsed["findings"][0]["situation"])

    def test_a_condition_variable_that_is_being_destroyed(self):
        self.check("locks/condvar_destroyed_at_exit", "main", detail="to destroy it",
                   situation="in exit()", hint="wake and join its waiters")

    def test_one_stream_is_read_while_another_is_full(self):
        script = ("import subprocess as s; child = s.Popen('yes >&2', shell=True, stdout=s.PIPE, "
                  "stderr=s.PIPE); child.stdout.read()")
        pid = self.spawn("/usr/bin/python3", "-c", script).pid
        found = harness.wait_until(
            lambda: [finding for finding in report("--tree", pid)["findings"]
                     if finding["kind"] == "deadlock"], "the deadlock")
        self.assertIn("stdout and stderr", found[0]["hint"])

    def test_a_stall_from_a_single_look_says_so(self):
        pid = self.start("locks/holder_reads_stdin").pid
        self.assertIn("one instant", report("--watch", "0", pid)["findings"][0]["summary"])
        self.assertNotIn("one instant", report(pid)["findings"][0]["summary"])

    def test_go_stacks_end_where_go_begins_them(self):
        parsed = report(self.start(self.build_c(LIKE_GO)).pid)
        top, hop = thread_named(parsed, "top"), thread_named(parsed, "hop")
        self.assertEqual((harness.functions(top)[-1], top["end"]), ("runtime.goexit", "complete"))
        self.assertIn("switched stacks", hop["end"])
        self.assertIn("goroutines", parsed["processes"][0]["notes"][0])

    def test_a_cycle_that_an_idle_thread_could_break_is_a_lead(self):
        # The child waits for an Event in place of its feeder, so it could yet read the pipe.
        program = self.build("software/python_queue_join")
        script = program.folder / "idle_child.py"
        script.write_text(program.case.source.read_text().replace(
            "flush=True)", "flush=True); __import__('threading').Event().wait()"))
        program.case.directives["run"] = [f"/usr/bin/python3 {script}"]
        parsed = report("--tree", self.start(program).pid)
        self.assertRegex(" ".join(parsed["notes"]), r"possible deadlock: .*Feeder.* room in pipe")
        self.assertEqual([lead["kind"] for lead in parsed["leads"]], ["cycle"])
        self.assertEqual(parsed["verdict"], "asleep")


class Findings(harness.TestCase):
    def test_a_proof_has_no_way_out(self):
        for case, confidence, way_out, timer_may_end in [
                ("processes/flock_cycle", "proven", None, False),
                ("software/bash_coproc_sort", "inferred", "SIG", False),
                ("software/tee_fifo_diamond", "inferred", "second.fifo", False),
                ("trust/catch_all_with_alarm", "inferred", "SIGALRM", True)]:
            with self.subTest(case):
                pid = self.start(case).pid
                finding = harness.wait_until(
                    lambda: next((found for found in report("--tree", pid)["findings"]
                                  if found["kind"] == "deadlock"), None), "the deadlock")
                self.assertEqual((finding["confidence"], finding["timer_may_end"]),
                                 (confidence, timer_may_end))
                if way_out:
                    self.assertIn(way_out, finding["way_out"])
                else:
                    self.assertIsNone(finding["way_out"])

    def test_culprits_stand_apart_from_victims(self):
        parsed = report(self.start("locks/two_cycles_with_bystanders").pid)
        name = {thread["tid"]: thread["name"] for thread in threads(parsed)}
        behind = {min(map(name.get, finding["threads"])): [name[tid] for tid in finding["blocked"]]
                  for finding in parsed["findings"]}
        self.assertEqual(behind["net-left"], ["middle", "tail", "main"])
        self.assertCountEqual(behind["db-left"], [f"queued{i}" for i in range(20)])

    def test_a_holder_outside_the_targets_joins_the_report(self):
        parsed = report(self.start("processes/leaked_write_end").pid)
        self.assertEqual([process["target"] for process in parsed["processes"]], [True, False])
        self.assertEqual(thread_named(parsed, "main")["wait"]["holders"][0]["pid"],
                         thread_named(parsed, "daemon")["pid"])

    def test_a_second_look_gives_the_same_waits(self):
        pid = self.start("healthy/timed_waits").pid
        first, second = ([(thread["wait"]["kind"], thread["system_call"])
                          for thread in threads(report(pid))] for _ in range(2))
        self.assertEqual(first, second)

    @unittest.skipUnless(os.path.exists("/proc/self/sched"), "the kernel does not say")
    def test_idle_time_is_a_lower_bound(self):
        program = self.build("locks/abba")
        started = time.monotonic()
        pid = self.start(program).pid
        idle = harness.wait_until(
            lambda: (seconds := thread_named(report("--no-stop", pid), "left").get("idle_seconds"))
            and seconds > 0.5 and seconds, "half a second of idleness")
        self.assertLess(idle, time.monotonic() - started + 0.05)


class Scale(harness.TestCase):
    def check_ring(self, flags):
        pid = self.start(self.build_c(RING, flags)).pid
        parsed = harness.wait_until(
            lambda: (found := report("--watch", "0", pid))["findings"]
            and len(found["findings"][0]["blocked"]) == 9000 and found, "all to queue up", 60)
        self.assertEqual([(finding["kind"], len(finding["threads"]))
                          for finding in parsed["findings"]], [("deadlock", 1000)])

    def test_a_cycle_of_1000_with_9000_behind_it(self):
        self.check_ring("")

    def test_the_same_with_locks_that_record_no_owner(self):
        self.check_ring("-DOWNERLESS")


@unittest.skipUnless(os.geteuid() == 0, "only root can become other users")
class HiddenProcesses(harness.TestCase):
    def test_one_that_could_have_inherited_the_pipe_is_an_unknown_party(self):
        nobody = [shutil.which("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
        tool = shutil.copy(harness.TOOL, self.folder())  # The build folder may be private.
        self.enterContext(mock.patch.object(harness, "TOOL", tool))
        target = self.start(self.build_c(HIDDEN_WRITER), "hide", under=nobody)
        parsed = report(target.pid, target.tid("peer"), under=nobody)
        self.assertIn(parsed["verdict"], ("healthy", "asleep"))
        self.assertIn("hidden", thread_named(parsed, "main")["wait"]["holder_note"])

    def test_without_it_the_same_program_is_deadlocked(self):
        parsed = report("--tree", self.start(self.build_c(HIDDEN_WRITER)).pid)
        self.assertEqual(parsed["verdict"], "deadlock")


@unittest.skipUnless(os.uname().machine == "x86_64", "the programs are for this CPU")
class ForeignPrograms(harness.TestCase):
    def check_only_proc(self, pid, why):
        process = report(pid)["processes"][0]
        self.assertEqual(len(process["notes"]), 1)
        self.assertIn(why, process["notes"][0])
        self.assertEqual(process["threads"][0]["state"], "S")
        self.assertEqual(process["stacks"][0]["frames"], [])

    def test_i386(self):
        source = self.folder() / "pause.s"
        source.write_text(".globl _start\n_start: mov $29, %eax\nint $0x80\njmp _start\n")
        program = source.with_suffix("")
        self.assertEqual(self.spawn("gcc", "-m32", "-nostdlib", "-static", source, "-o",
                                    program).wait(), 0)
        try:
            pid = self.spawn(program).pid
        except OSError:
            self.skipTest("this kernel runs no 32-bit programs")
        harness.wait_until(lambda: harness.state_of(pid) == "S", "it to pause")
        self.check_only_proc(pid, "i386")

    def test_valgrind(self):
        self.need("valgrind")
        target = self.start("locks/self_relock", under=["valgrind", "-q", "--tool=none"])
        harness.wait_until(lambda: harness.state_of(target.pid) == "S", "it to block")
        self.check_only_proc(target.pid, "Valgrind")
