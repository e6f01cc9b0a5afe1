"""Many targets in one report, and many looks at one target."""

import os
import re
import shlex
import signal
import subprocess
import unittest
from pathlib import Path

import harness
from harness import hangtrace, report, thread_named, wait_until
from terminal import Terminal


def names(parsed):
    return sorted(Path(process["command"][0]).name for process in parsed["processes"])


class ByIds(harness.TestCase):
    def test_ids_as_pgrep_and_pidof_print_them(self):
        pids = sorted(self.start(name).pid for name in ("locks/abba", "programs/awkward"))
        for operands in (pids, ["%d,%d" % tuple(pids)], ["%d\r\n%d\n" % tuple(pids)], pids * 2):
            parsed = report(*operands)
            self.assertEqual(sorted(process["pid"] for process in parsed["processes"]), pids)
            self.assertEqual([finding["kind"] for finding in parsed["findings"]], ["deadlock"])

    def test_a_vanished_target_is_listed(self):
        done = hangtrace("dump", 4194305, self.start("locks/abba").pid)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"(?i)skipped.*4194305")

    def test_thread_and_grep_narrow_the_stacks_but_not_the_verdict(self):
        hung, idle = self.start("locks/abba"), self.start("programs/awkward", "epoll")
        for narrow in (["--thread", "sleep*"], ["--thread", f"nobody,{idle.tid('sleeper')}"],
                       ["--grep", "sleep_for|nothing"]):
            done = hangtrace("dump", *narrow, hung.pid, idle.pid)
            self.assertEqual(done.returncode, 1)
            self.assertIn("lock_b", done.stdout)
            frames = re.findall(r"(?m)^ +#\d+ +(\S+)", done.stdout)
            self.assertIn("sleep_for_ever", frames)
            self.assertFalse({"poll_for_ever", "take_both"} & set(frames))


class Series(harness.TestCase):
    def setUp(self):
        self.target = self.start("programs/awkward", "ticking")

    def test_it_tells_who_never_moved(self):
        parsed = report("--repeat", 3, "--interval", "300ms", self.target.pid)
        self.assertTrue(thread_named(parsed, "ticker")["moved"])
        self.assertFalse(thread_named(parsed, "sleeper")["moved"])
        self.assertIn("2 of 3 threads never moved in 3 looks", parsed["notes"][0])

    def test_text_opens_with_who_moved_and_has_the_stacks_once(self):
        series = ("--repeat", 3, "--interval", "300ms", self.target.pid)
        text = hangtrace(*series).stdout
        self.assertRegex(text, r"\ALook 1: HEALTHY.*\n\nLook 2: HEALTHY.*\n\nHEALTHY.*\n"
                               r"2 of 3 threads never moved in 3 looks.*\n"
                               r"  ticker \(\d+\) moved, .* seen in \w+ at \S+:\d+")
        self.assertRegex(text, r"never moved in \d+: prog \(\d+\), sleeper \(\d+\)")
        for shown, count in (text, 1), (hangtrace("--no-group", *series).stdout, 3):
            self.assertEqual(len(re.findall(r"#\d+ +sleep_for_ever", shown)), count)

    def test_a_hang_that_ends_is_still_shown_in_full(self):
        target = self.start(self.build_c("""
            #include <signal.h>
            static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
            static void wake(int signal) {}
            static void *wait_for_lock(void *unused) {
                pthread_mutex_lock(&lock);
                return NULL;
            }
            int main(void) {
                signal(SIGUSR1, wake);
                pthread_mutex_lock(&lock);
                pthread_create(&(pthread_t){ 0 }, NULL, wait_for_lock, NULL);
                puts("ready");
                fflush(stdout);
                pause();
                pthread_mutex_unlock(&lock);
                for (;;)
                    pause();
            }"""))
        path = self.folder() / "series"
        with path.open("w") as output:
            tool = self.spawn(harness.TOOL, "--repeat", 10**6, "--interval", "50ms", "--watch", 0,
                              target.pid, stdout=output)
        wait_until(lambda: ": STALLED" in path.read_text(), "a look at the stall")
        os.kill(target.pid, signal.SIGUSR1)
        in_full = re.compile(r"(?ms)^STALLED.*#\d+ +wait_for_lock.*^Look ")
        wait_until(lambda: in_full.search(path.read_text()), "its stacks")
        tool.terminate()

    def test_an_exit_keeps_the_looks_so_far(self):
        path = self.folder() / "series"
        with path.open("w") as output:
            tool = self.spawn(harness.TOOL, "--repeat", 10**6, "--interval", "50ms",
                              self.target.pid, stdout=output)
        wait_until(lambda: "Look 1" in path.read_text(), "the first look")
        os.kill(self.target.pid, signal.SIGKILL)
        self.assertEqual(tool.wait(60), 0)
        self.assertIn("the series ended early", path.read_text())

    def test_a_signal_keeps_the_looks_so_far(self):
        for name in "series.txt", "series.json":
            path = self.folder() / name
            tool = self.spawn(harness.TOOL, "--repeat", 3, "--interval", "1h", "-o", path,
                              self.target.pid)
            wait_until(lambda: os.listdir(path.parent), "the first look")
            tool.terminate()
            self.assertEqual(tool.wait(60), -signal.SIGTERM)
            self.assertEqual(os.listdir(path.parent), [name])
            self.assertIn("sleep_for_ever", path.read_text())
            self.assertIn("the series ended early: interrupted", path.read_text())

    def test_a_path_that_cannot_be_written_does_not_cost_the_series(self):
        self.assert_refused(hangtrace("--repeat", 2, "--interval", "1h", "-o", "/no/such.json",
                                      self.target.pid), "/no/such.json")

    def test_progress_shows_only_on_a_terminal(self):
        self.need("script")
        args = ["dump", "--repeat", "2", "--interval", "1", "-o", "/dev/null", str(self.target.pid)]
        self.assertEqual(hangtrace(*args).stderr, "")
        seen = subprocess.check_output(
            ["script", "-qec", f'"$TOOL" {" ".join(args)}', "/dev/null"], stdin=subprocess.DEVNULL,
            env=os.environ | {"TERM": "xterm", "TOOL": harness.TOOL, "SHELL": "/bin/sh"})
        self.assertIn(b"waiting for the next look (1 of 2)", seen)
        self.assertTrue(seen.endswith(b"\r\033[K"), seen)


@unittest.skipUnless(os.geteuid() == 0, "only root can make a PID namespace")
class Selecting(harness.TestCase):
    """Each test has a PID namespace of its own, so that it can select only what it started."""

    def setUp(self):
        maker = self.spawn("unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                           "sleep", "infinity")
        first = wait_until(lambda: [
            tid for tid, status in harness.hang_cases.session_threads(maker.pid).items()
            if status["Name"] == "sleep"], "the namespace")[0]
        self.inside = ["nsenter", "--target", first, "--pid", "--mount", "--root"]
        self.start_as("locks/abba", "a-database-server-with-a-long-name")
        self.idle = self.start_as("programs/awkward", "idler", "zombie")

    def start_as(self, case, name, *args):
        program = self.build(case)
        program.path.rename(program.folder / name)
        program.case.directives["run"] = ["{dir}/" + name]
        return self.start(program, *args, under=self.inside)

    def test_all_leaves_out_zombies_ourselves_and_our_ancestors(self):
        parsed = report("--all", under=[*self.inside, "sh", "-c", '"$@"; exit $?', "sh"])
        self.assertEqual(names(parsed), ["a-database-server-with-a-long-name", "idler", "sleep"])
        self.assertEqual((parsed["verdict"], parsed["skipped"]), ("deadlock", []))

    def test_the_view_shows_all_that_is_selected(self):
        self.need("tmux")
        view = self.enterContext(Terminal(self.folder(), 120, 40))
        view.run("--all", before=shlex.join(map(str, self.inside)))
        view.expect("DEADLOCK", r"!left ", r"!right ", r" sleeper ", r" sleep ")
        view.press("q")
        view.expect("^status=1$")

    def test_sample_selects_as_dump_does(self):
        for options, roots in [(["--name", "^idler$"], {"idler", "sleeper"}),
                               (["--all"], {"idler", "sleeper", "sleep", "left", "right", "main"})]:
            done = hangtrace("sample", "-d", "1ms", "-f", "folded", *options, under=self.inside)
            self.assertEqual({row.split(";")[0] for row in done.stdout.splitlines()}, roots)

    def test_name(self):
        self.assertEqual(names(report("--name", "^idl|^sleep$", under=self.inside)),
                         ["idler", "sleep"])
        self.assertEqual(report("--name", "long-name$", under=self.inside)["verdict"], "deadlock")
        self.assert_refused(hangtrace("--name", "hangtrace", under=self.inside), "no process")
        self.assert_refused(hangtrace("--name", "idler(", under=self.inside), "regular expression")

    @unittest.skipUnless(Path("/proc/self/cgroup").read_text(), "no hierarchy is mounted")
    def test_cgroup_and_name_must_both_fit(self):
        self.assertEqual(names(report("--cgroup", "/", "--name", "idler", under=self.inside)),
                         ["idler"])
        self.assert_refused(hangtrace("--cgroup", "/nowhere", under=self.inside), "/nowhere")

    @unittest.skipUnless(os.getenv("HANGTRACE_DISPOSABLE_MACHINE"), "it makes a cgroup")
    def test_cgroup_takes_in_those_below(self):
        subprocess.run(["mount", "-t", "cgroup2", "none", "/sys/fs/cgroup"], check=True)
        group = Path("/sys/fs/cgroup/service/workers")
        group.mkdir(parents=True)
        (group / "cgroup.procs").write_text(str(self.idle.tid("idler")))
        for path in ("/service", group):
            self.assertEqual(names(report("--cgroup", path, under=self.inside)), ["idler"])
