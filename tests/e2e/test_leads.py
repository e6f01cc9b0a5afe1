"""Processes that nothing can wake, the ways out that deny that proof, and how leads are shown."""

import json
import subprocess
import unittest
import xml.etree.ElementTree as ElementTree

import harness
from harness import hangtrace

# Main joins a thread that waits on a semaphore. The argument names a way out.
PARKED = r"""
#include <linux/io_uring.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
static sem_t private, *word = &private;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static void post(int number) { (void)number; sem_post(word); }
static void *on_semaphore(void *arg) { name_thread("sleeper"); sem_wait(word); return arg; }
static void *on_condition(void *arg) {
    name_thread("sleeper");
    pthread_mutex_lock(&lock);
    for (;;) pthread_cond_wait(&never, &lock);
    return arg;
}
int main(int argc, char **argv) {
    const char *way = argv[argc - 1];
    timer_t timer;
    if (!strcmp(way, "shared"))
        word = mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(word, word != &private, 0);
    if (!strcmp(way, "handler") || !strcmp(way, "condition")) signal(SIGUSR1, post);
    if (!strcmp(way, "timer")) timer_create(CLOCK_MONOTONIC, NULL, &timer);
    if (!strcmp(way, "ring") && syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 }) < 0)
        puts("no ring");
    if (!strcmp(way, "placeholder")) {
        pid_t child = fork();
        if (!child) sem_wait(word);
        nap_ms(2000);
        kill(child, SIGKILL);
        int status;
        return wait(&status) != child || WTERMSIG(status) != SIGKILL;
    }
    pthread_t sleeper = start(strcmp(way, "condition") ? on_semaphore : on_condition, NULL);
    say_ready();
    if (!strcmp(way, "leave")) pthread_exit(NULL);
    return pthread_join(sleeper, NULL);
}
"""


class NothingCanWakeIt(harness.TestCase):
    def setUp(self):
        self.program = self.build_c(PARKED)

    def claims(self, target):
        parsed = harness.report(target.pid)
        return parsed["verdict"], [lead["kind"] for lead in parsed["leads"]]

    def settled(self, target, expected):
        harness.wait_until(lambda: self.claims(target) == expected, f"the claims {expected}")

    def test_the_proof_blames_the_sleeper(self):
        for way in ("none", "leave"):
            target = self.start(self.program, way)
            self.settled(target, ("abandoned", []))
            finding, = harness.report(target.pid)["findings"]
            self.assertEqual((finding["confidence"], finding["threads"]),
                             ("proven", [target.tid("sleeper")]))

    def test_each_way_out_denies_it(self):
        for way in ("shared", "handler", "timer", "ring"):
            with self.subTest(way):
                target = self.start(self.program, way)
                if "no ring" in target.output():
                    self.skipTest("io_uring is refused here")
                verdict, leads = self.claims(target)
                self.assertIn(verdict, ("asleep", "healthy"))
                self.assertNotIn("parked", leads)
                if way == "handler":
                    self.assertEqual(leads, [])

    def test_a_tracer_denies_it(self):
        self.need("strace")
        target = self.start(self.program, "none")
        tracer = self.spawn("strace", "-o", "/dev/null", "-p", target.pid, stderr=subprocess.PIPE)
        if b"attached" not in tracer.stderr.readline():
            self.skipTest("strace may not attach here")
        parsed = json.loads(hangtrace("dump", "--format", "json", target.pid).stdout)
        self.assertIn(parsed["verdict"], ("asleep", "healthy"))

    def test_a_lead_names_the_signals(self):
        target = self.start(self.program, "condition")
        self.settled(target, ("asleep", ["parked"]))
        done = hangtrace("dump", target.pid)
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"^NO HANG PROVEN.* sleeper .*only SIGUSR1 could wake")

    def test_the_watchdog_ends_it_and_not_its_parent(self):
        done = hangtrace("run", "--confirm", "0.5", "--", "sh", "-c", '"$0" none; echo went on',
                         self.program.path)
        self.assertEqual(done.returncode, 124)
        self.assertIn("went on", done.stdout)
        self.assertIn("nothing is left to wake it", done.stderr)

    def test_the_watchdog_spares_a_placeholder(self):
        done = hangtrace("run", "--confirm", "0.5", self.program.path, "placeholder")
        self.assertEqual((done.returncode, done.stderr), (0, ""))


class Shown(harness.TestCase):
    def test_a_lead_comes_first_in_every_output_of_the_watchdog(self):
        folder = self.folder()
        program = self.build("leads/latch_short_count")
        done = hangtrace("run", "--timeout", 4 * harness.PATIENCE, "--junit", folder / "junit.xml",
                         "--report-dir", folder, *program.argv, env={"GITHUB_ACTIONS": "true"})
        log = done.stdout + done.stderr
        self.assertRegex(log, r"::error .*latch_short_count\.cc,line=\d+::.*a lead: main ")
        self.assertRegex(log, r"\nNO HANG PROVEN in .*, but main .* for .*latch")
        failure = ElementTree.parse(folder / "junit.xml").find(".//failure")
        self.assertIn("a lead: main ", failure.get("message"))
        page = hangtrace("view", "--format", "html", min(folder.glob("*.json"))).stdout
        self.assertIn("NO HANG PROVEN", page)
        self.assertNotIn("HEALTHY", log + page)

    def test_a_stuck_command_is_not_healthy_when_opened_later(self):
        folder = self.folder()
        hangtrace("run", "--idle", "1", "--report-dir", folder, "sleep", "600")
        done = hangtrace("view", "--format", "text", min(folder.glob("*.json")))
        self.assertRegex(done.stdout, r"^NO HANG PROVEN in .*no thread has done any work")


if __name__ == "__main__":
    unittest.main()
