"""What `hangtrace run` ends early, and what it leaves alone."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import harness
from harness import ROOT, TOOL, hangtrace, state_of

# ABBA, after which a TERM is ignored if there is an argument. A third thread keeps ticking.
DEADLOCK_BESIDE_TICKER = r"""
#include <signal.h>
static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static void *take(void *first) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(first == &a ? &b : &a);
    return first;
}
int main(int argc, char **argv) {
    if (argc > 1) signal(SIGTERM, SIG_IGN);
    pthread_barrier_init(&both, NULL, 2);
    start(take, &a);
    start(take, &b);
    for (;;) nap_ms(10);
}
"""

# ABBA on rwlocks held for reading, whose holders can only be inferred. Meanwhile the main thread,
# or with an argument its child, works until the end of its input.
INFERRED_BESIDE_WORK = r"""
#include <poll.h>
#include <sys/wait.h>
static pthread_rwlock_t a = PTHREAD_RWLOCK_INITIALIZER, b = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;
#define TAKE(name, first, second) static void *name(void *arg) { \
    pthread_rwlock_rdlock(&first); pthread_barrier_wait(&both); pthread_rwlock_wrlock(&second); \
    pthread_rwlock_unlock(&second); pthread_rwlock_unlock(&first); return arg; }
TAKE(left, a, b)
TAKE(right, b, a)
int main(int argc, char **argv) {
    pthread_barrier_init(&both, NULL, 2);
    start(left, NULL);
    start(right, NULL);
    if (argc > 1 && fork())
        wait(NULL);
    for (int step = 1; !poll(&(struct pollfd){ .events = POLLIN }, 1, 10); step++)
        if (step == 400)
            write(1, "worked\n", 7);
    pause();
}
"""

# Makes /proc look like gVisor's: no `schedstat` or `syscall`, and switch counters that stay at 0.
PROC_WITHOUT_COUNTERS = r"""
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
int openat(int folder, const char *path, int flags, int mode) {
    const char *name = strrchr(path, '/') ?: "";
    char text[8192] = "";
    if (!strcmp(name, "/schedstat") || !strcmp(name, "/syscall"))
        return errno = ENOENT, -1;
    int file = syscall(SYS_openat, folder, path, flags, mode);
    if (file < 0 || strcmp(name, "/status"))
        return file;
    read(file, text, sizeof text - 1);
    close(file);
    for (char *at = text; (at = strstr(at, "ctxt_switches:\t"));)
        at += 15, memset(at, '0', strcspn(at, "\n"));
    file = memfd_create("status", MFD_CLOEXEC);
    pwrite(file, text, strlen(text), 0);
    return file;
}
"""

RLOCK_CYCLE = """
import threading
a, b, both = threading.RLock(), threading.RLock(), threading.Barrier(2)
def take(first, second):
    with first:
        both.wait()
        second.acquire()
threading.Thread(target=take, args=(a, b)).start()
take(b, a)
"""


class RunCase(harness.TestCase):
    def run_case(self, name, *options):
        """Returns the finished run and its one JSON report."""
        program = self.build(name) if isinstance(name, str) else name
        reports = self.folder()
        done = hangtrace("run", "--timeout", "10m", "--report-dir", reports, *options, "--",
                         *program.argv, env=program.env, cwd=program.folder,
                         stdin=self.silent_pipe())
        self.assertEqual(done.returncode, 124, done.stderr)
        return done, json.loads(min(reports.glob("*.json")).read_text())

    def silent_pipe(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        return reader

    def assert_left_alone(self, names, seconds, *options):
        """The programs run side by side for that long, and nothing is said of them."""
        runs = []
        for program in [self.build(name) for name in names]:
            with (program.folder / "log").open("w") as log:
                child = self.spawn("nice", TOOL, "run", *options, "--", *program.argv, stderr=log,
                                   stdin=self.silent_pipe(), stdout=subprocess.PIPE,
                                   cwd=program.folder, env=os.environ | program.env)
            runs.append((program, child))
        for _, child in runs:
            self.assertEqual(child.stdout.readline(), b"ready\n")
        time.sleep(seconds)
        for program, child in runs:
            self.assertNotIn("hangtrace", (program.folder / "log").read_text(), program.case.name)
            self.assertIsNone(child.poll(), program.case.name)


class EarlyEnds(RunCase):
    def test_abba_under_sh_under_make(self):
        self.need("make")
        program = self.build("locks/abba")
        (program.folder / "Makefile").write_text("test:\n\tsh -c './prog; exit $$?'\n")
        done = hangtrace("run", "--timeout", "10m", "--", "make", "test", cwd=program.folder)
        self.assertEqual(done.returncode, 124)
        self.assertRegex(done.stderr, r"DEADLOCK")
        self.assertRegex(done.stderr, r"left .*lock_b.*right")
        self.assertRegex(done.stderr, r"right .*lock_a.*left")
        self.assertRegex(done.stderr, r"make.*Error 143")  # make and sh were left to see it fail

    def test_the_runner_goes_on_while_threads_tick_and_term_is_ignored(self):
        program = self.build_c(DEADLOCK_BESIDE_TICKER)
        script = f"{program.path}; echo $?; {program.path} stubborn; echo $?"
        done = hangtrace("run", "--confirm", "0.3", "-k", "0.3", "sh", "-c", script)
        self.assertEqual((done.returncode, done.stdout), (124, "143\n137\n"), done.stderr)
        self.assertEqual(done.stderr.count("DEADLOCK"), 2)

    def test_preserve_status_and_signal_apply(self):
        program = self.build("locks/abba")
        done = hangtrace("run", "--confirm", "0.2", "--preserve-status", "-s", "USR1",
                         *program.argv)
        self.assertEqual(done.returncode, 128 + signal.SIGUSR1)

    def test_a_daemonised_deadlock_is_found(self):
        self.need("setsid")
        program = self.build("locks/abba")
        done = hangtrace("run", "--confirm", "0.3", "sh", "-c", f"(setsid {program.path} &) | cat")
        self.assertEqual(done.returncode, 124)
        self.assertIn("DEADLOCK", done.stderr)

    def test_a_command_that_is_ended_leaves_no_orphan_on_its_output(self):
        program = self.build("locks/abba")
        done = hangtrace("run", "--confirm", "0.2", "sh", "-c",
                         f"sleep 300 & echo $!; exec {program.path}")
        self.assertEqual(done.returncode, 124)
        self.assertIn(state_of(int(done.stdout.split()[0])), ("", "Z"))

    def test_the_children_of_an_ended_test_go_with_the_command(self):
        program = self.build("locks/abba")
        done = hangtrace("run", "--confirm", "0.2", "sh", "-c",
                         f"(sleep 300 >&- 2>&- & echo $!; exec {program.path}); exit 0")
        orphan = int(done.stdout.split()[0])
        left = state_of(orphan) not in ("", "Z")
        if left:
            os.kill(orphan, signal.SIGKILL)
        self.assertEqual((done.returncode, left), (124, False))

    def test_kinds_of_finding(self):
        for name, verdict in (("locks/owner_exited", "abandoned"),
                              ("locks/held_over_fork", "abandoned"),
                              ("locks/join_cycle", "deadlock"),
                              ("locks/raw_futex", "deadlock"),
                              ("locks/priority_inheritance_all_refused", "deadlock"),
                              ("locks/python_gil_vs_mutex", "deadlock"),
                              ("software/python_logging_cycle", "deadlock"),
                              ("processes/flock_cycle", "deadlock"),
                              ("processes/waitpid_full_pipe", "deadlock")):
            with self.subTest(name):
                self.assertEqual(self.run_case(name, "--confirm", "0.1")[1]["verdict"], verdict)

    def test_a_tsan_cycle_must_stand_ten_times_as_long(self):
        _, report = self.run_case("sanitizer/tsan_hook_cycle@gcc-12", "--confirm", "0.2")
        self.assertEqual((report["verdict"], report["findings"][0]["confidence"]),
                         ("deadlock", "inferred"))
        self.assertGreaterEqual(report["watched_seconds"], 2)

    def test_an_inference_waits_for_other_work_to_end(self):
        program = self.build_c(INFERRED_BESIDE_WORK)
        runs = [self.spawn(TOOL, "run", "--confirm", "0.1", "1m", program.path, *args,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
                for args in ([], ["in a child"])]
        for child in runs:
            self.assertEqual(child.stdout.readline(), b"worked\n")
            child.stdin.close()
        for child in runs:
            self.assertRegex(child.stderr.read(), rb"(?s)a deadlock has stood.*holder inferred")

    def test_python_is_known_by_its_code_and_not_its_name(self):
        program = shutil.copy("/usr/bin/python3", self.folder() / "myapp")
        done = hangtrace("run", "--confirm", "0.2", "30", program, "-c", RLOCK_CYCLE)
        self.assertIn("a deadlock has stood", done.stderr)

    def test_a_runtime_that_comes_after_the_first_look_is_noticed(self):
        program = self.build_c("""
            #include <semaphore.h>
            static sem_t never;
            static void *idle(void *arg) { sem_wait(&never); return arg; }
            int main(int argc, char **argv) {
                start(idle, NULL);
                nap_ms(1500);
                execv(argv[1], argv + 1);
            }""")
        done = hangtrace("run", "--confirm", "0.2", "30", program.path, "/usr/bin/python3", "-c",
                         RLOCK_CYCLE)
        self.assertIn("a deadlock has stood", done.stderr)

    def test_no_early(self):
        program = self.build("locks/abba")
        done = hangtrace("run", "--no-early", "--confirm", "0.1", 1.5 * harness.PATIENCE,
                         *program.argv)
        self.assertEqual(done.returncode, 124)
        self.assertRegex(done.stderr, r"(?s)time limit.*is stuck.*DEADLOCK")


class Unprivileged(harness.TestCase):
    def assert_finds_an_orphans_deadlock(self):
        program = self.build("locks/abba")
        tool = shutil.copy(TOOL, program.folder)
        done = subprocess.run([tool, "run", "--confirm", "0.3", "2m", "sh", "-c",
                               f"({program.path} &) | cat"], text=True, capture_output=True,
                              user=None if os.getuid() else 65534)
        self.assertEqual(done.returncode, 124)
        self.assertRegex(done.stderr, r"(?s)a deadlock has stood.*take_both")
        self.assertNotIn("refused", done.stderr)

    def test_as_an_ordinary_user(self):
        self.assert_finds_an_orphans_deadlock()

    def test_under_dockers_seccomp_profile(self):
        older_host = self.build_c((ROOT / "tests/scenarios/older_host.c").read_text())
        for name in ("locks/abba", "processes/flock_cycle"):
            program = self.build(name)
            program.folder.chmod(0o777)
            done = subprocess.run([older_host.path, "docker", shutil.copy(TOOL, program.folder),
                                   "run", "--confirm", "0.1", "1m", *program.argv], text=True,
                                  capture_output=True, cwd=program.folder,
                                  user=None if os.getuid() else 65534)
            self.assertIn("a deadlock has stood", done.stderr, name)

    @unittest.skipUnless(os.getenv("HANGTRACE_DISPOSABLE_MACHINE"), "it changes a kernel setting")
    def test_under_yama_level_1(self):
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        self.addCleanup(yama.write_text, yama.read_text())
        yama.write_text("1")
        self.assert_finds_an_orphans_deadlock()


class OnRequest(RunCase):
    def test_stall_ends_the_partial_tsan_hang(self):
        _, report = self.run_case("sanitizer/tsan_partial_170@gcc-12", "--stall", "1")
        self.assertEqual(report["verdict"], "stalled")
        self.assertEqual(report["findings"][0]["threads"],
                         [harness.thread_named(report, "reporter")["tid"]])

    def test_spin(self):
        _, report = self.run_case("locks/spin_on_flag", "--spin", "0.5")
        self.assertEqual(report["verdict"], "spinning")

    def test_spin_ends_a_cycle_of_spinlocks(self):
        done, _ = self.run_case("locks/spinlock_cycle", "--no-early", "--spin", "0.5")
        self.assertIn("has stood", done.stderr)

    def test_idle(self):
        done, _ = self.run_case("healthy/parked_workers", "--idle", "0.5")
        self.assertIn("nothing has run", done.stderr)

    def test_idle_overlooks_the_tsan_helper_thread(self):
        program = self.build_c("static void *nop(void *arg) { return arg; }\n"
                               "int main(void) { start(nop, NULL); pause(); }",
                               "-fsanitize=thread")
        done = hangtrace("run", "--idle", "1", "setarch", "-R", program.path)
        self.assertEqual(done.returncode, 124)
        self.assertIn("nothing has run", done.stderr)

    def test_stall_never_ends_a_holder_outside_the_tree(self):
        self.need("flock")
        lock = self.folder() / "lock"
        holder = self.spawn("flock", "-o", lock, "sh", "-c", "echo; exec sleep 600",
                            stdout=subprocess.PIPE)
        holder.stdout.readline()
        done = hangtrace("run", "--stall", "0.5", "flock", lock, "true")
        self.assertEqual(done.returncode, 124)
        self.assertIn(str(holder.pid), done.stderr)
        self.assertEqual(state_of(holder.pid), "S")


class LeftAlone(RunCase):
    def test_healthy_cases_and_unrequested_kinds(self):
        healthy = [f"healthy/{path.stem}" for path in sorted(ROOT.glob("tests/cases/healthy/*.c"))]
        self.assertGreater(len(healthy), 10)
        self.assert_left_alone([*healthy, "locks/holder_reads_stdin",
                                "locks/timed_cycle", "locks/spin_on_flag"], 10, "--confirm", "1")

    def test_work_is_no_stall_spin_or_idleness(self):
        self.assert_left_alone(["healthy/slow_holder", "healthy/long_computation"], 5,
                               "--confirm", "1", "--stall", "2", "--spin", "2", "--idle", "2")

    def test_a_wait_that_an_alarm_interrupts(self):
        program = self.build_c("""
            #include <signal.h>
            static void wake(int number) {}
            int main(void) {
                int ends[2];
                pipe(ends);
                sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake }, NULL);
                alarm(3);
                while (write(ends[1], "x", 1) == 1) {}
            }""", "-w")
        done = hangtrace("run", "--confirm", "0.1", program.path)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_cycle_whose_fifo_a_working_process_will_open(self):
        script = """mkfifo fifo; head -c 1000000 /dev/zero 1<>fifo &
                    for step in $(seq 60); do sleep 0.05; done
                    head -c 1000000 fifo >/dev/null"""
        done = hangtrace("run", "--confirm", "0.1", "30", "sh", "-c", script, cwd=self.folder())
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_counters_that_do_not_count_are_no_idleness(self):
        shim = self.build_c(PROC_WITHOUT_COUNTERS, "-shared -fPIC -w")
        done = hangtrace("run", "--idle", "0.2", "2", "sh", "-c", "while :; do :; done",
                         env={"LD_PRELOAD": str(shim.path),
                              "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertIn("only the time limit applies", done.stderr)
        self.assertRegex(done.stderr, "time limit of 2 s is reached; the command may be slow or")

    @unittest.skipIf(os.getuid(), "it mounts a /proc of its own")
    def test_a_process_that_proc_hides_is_no_idleness(self):
        if subprocess.run(["unshare", "-mpf", "--mount-proc", "true"]).returncode:
            self.skipTest("namespaces are refused here")
        program = self.build_c("#include <sys/prctl.h>\n"
                               "int main(void) { prctl(PR_SET_DUMPABLE, 0); for (;;) nap_ms(5); }")
        done = subprocess.run(
            ["unshare", "-mpf", "sh", "-c", 'mount -t proc -o hidepid=2 proc /proc && "$@"', "sh",
             "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
             shutil.copy(TOOL, program.folder), "run", "--idle", "0.2", "2",
             "sh", "-c", f"{program.path}; exit"], capture_output=True, text=True)
        self.assertIn("time limit of 2 s is reached; the command may be slow or", done.stderr)

    def test_a_working_command_is_never_traced(self):
        self.need("strace")
        folder = self.folder()

        def ptrace_calls(name, seconds):
            program = self.build(name)
            hangtrace("run", "--confirm", "0.2", "sh", "-c",
                      f"{shlex.join(program.argv)} & sleep {seconds}; kill $!", cwd=folder,
                      under=["strace", "-f", "-b", "execve", "-e", "trace=ptrace", "-o", "calls"])
            return Path(folder, "calls").read_text().count("PTRACE_SEIZE")
        self.assertEqual(ptrace_calls("healthy/slow_holder", 1.5), 0)
        self.assertEqual(ptrace_calls("healthy/idle_pool", 1), 0)
        self.assertGreater(ptrace_calls("locks/abba", 3), 0)

    def test_leak_checking_works_as_it_does_alone(self):
        program = self.build_c("""
            static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
            static void *waiter(void *arg) { pthread_mutex_lock(&lock); return arg; }
            void *volatile kept;
            int main(int argc, char **argv) {
                pthread_mutex_lock(&lock);
                start(waiter, NULL);
                for (int i = 0; i < 60; i++, nap_ms(10)) if (argc > 1) kept = malloc(77);
            }""", "-fsanitize=address")
        for args, status in (([], 0), (["leak"], 1)):
            command = ["setarch", "-R", str(program.path), *args]
            alone = subprocess.run(command, capture_output=True, text=True)
            done = hangtrace("run", "--confirm", "0.1", "--", *command)
            self.assertEqual((alone.returncode, done.returncode), (status, status), done.stderr)
            self.assertEqual(done.stderr.splitlines()[-1:], alone.stderr.splitlines()[-1:])
