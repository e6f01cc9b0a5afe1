"""Targets whose files are on a FUSE mount, while its daemon answers and after it has ceased to."""

import os
import shutil
import signal
import subprocess
import unittest

import harness
from harness import functions, hangtrace, report, thread_named, wait_until
from terminal import Terminal

# Shows the folder argv[1] at argv[2]. Once argv[1]/silent exists, it reads each request and never
# answers. That is the worst case: not even SIGKILL frees the process that asked.
MIRROR = r"""
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fuse.h>
static int folder;
static const char *enter(const char *path) {
    for (; faccessat(folder, "silent", F_OK, 0) == 0; nap_ms(20)) mkdirat(folder, "asked", 0700);
    return path[1] ? path + 1 : ".";
}
static int attributes(const char *path, struct stat *status, struct fuse_file_info *file) {
    return fstatat(folder, enter(path), status, 0) ? -errno : 0;
}
static int open_file(const char *path, struct fuse_file_info *file) {
    return (int)(file->fh = openat(folder, enter(path), O_RDONLY)) < 0 ? -errno : 0;
}
static int read_file(const char *path, char *to, size_t size, off_t at, struct fuse_file_info *f) {
    enter(path);
    return pread(f->fh, to, size, at);
}
static int flush(const char *path, struct fuse_file_info *file) { return !enter(path); }
int main(int count, char **words) {
    struct fuse_operations operations = {
        .getattr = attributes, .open = open_file, .read = read_file, .flush = flush};
    char *options[] = {words[0], "-f", "-o", "attr_timeout=0,entry_timeout=0", words[2]};
    folder = open(words[1], O_RDONLY);
    return fuse_main(5, options, &operations, NULL);
}
"""

# Holds a lock on the file argv[1] and waits for another. A second thread waits on a word in a page
# of the file argv[2], which it has then dropped from its page tables.
USER = r"""
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/syscall.h>
static void *wait_on(void *word) {
    name_thread("mapper");
    return (void *)syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
}
int main(int count, char **words) {
    int first = open(words[1], O_RDONLY), second = open(words[1], O_RDONLY);
    char *page = mmap(NULL, 1 << 20, PROT_READ, MAP_SHARED, open(words[2], O_RDONLY), 0);
    start(wait_on, page);
    while (system("grep -qs futex /proc/$PPID/task/*/wchan")) nap_ms(10);
    madvise(page, 1 << 20, MADV_DONTNEED);
    posix_fadvise(open(words[2], O_RDONLY), 0, 0, POSIX_FADV_DONTNEED);
    name_thread("locker");
    flock(first, LOCK_EX);
    say_ready();
    flock(second, LOCK_EX);
}
"""

# On SIGUSR1 it calls exec, which closes the file argv[1] while it holds a lock that /proc needs.
EXEC = r"""
#include <fcntl.h>
#include <signal.h>
static void leave(int number) { execl("/bin/true", "true", NULL); }
int main(int count, char **words) {
    open(words[1], O_RDONLY | O_CLOEXEC);
    signal(SIGUSR1, leave);
    say_ready();
    pause();
}
"""

WITHOUT_MAP_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]


@unittest.skipUnless(os.geteuid() == 0 and os.access("/dev/fuse", os.W_OK), "needs root and FUSE")
class Mount(harness.TestCase):
    def setUp(self):
        self.real, self.mount = self.folder(), self.folder()
        mirror = self.build_c(MIRROR, "$(pkg-config --cflags --libs fuse3)")
        self.daemon = self.spawn("unshare", "-m", mirror.path, self.real, self.mount)
        mounts = f"/proc/{self.daemon.pid}/mounts"
        wait_until(lambda: subprocess.call(["grep", "-q", self.mount, mounts]) == 0, "the mount")
        self.inside = ["nsenter", "-m", "-t", self.daemon.pid]

    def start_inside(self, program, *args, under=()):
        target = self.start(program, *args, under=[*self.inside, *under])
        # Cleanups run in reverse, and the target cannot die while its daemon is silent.
        self.addCleanup(os.kill, self.daemon.pid, signal.SIGKILL)
        return target

    def start_from_mount(self, under=()):
        program = self.build("locks/abba")
        shutil.copy(program.path, self.real / "abba")
        program.case.directives["run"] = [f"{self.mount}/abba"]
        return self.start_inside(program, under=under)

    def fall_silent(self):
        (self.real / "silent").touch()

    def test_program_on_a_mount_that_answers_has_its_names_and_lines(self):
        target = self.start_from_mount(under=WITHOUT_MAP_FILES)
        for under in ([], WITHOUT_MAP_FILES):
            parsed = report(target.pid, under=under)
            left = thread_named(parsed, "left")
            self.assertEqual(left["wait"]["resource"]["name"], "lock_b")
            self.assertTrue(any(f.get("file", "").endswith("abba.c") for f in left["frames"]))
            self.assertFalse(parsed["processes"][0].get("notes"))

    def test_deadlock_of_a_program_on_a_silent_mount_is_found(self):
        target = self.start_from_mount(under=WITHOUT_MAP_FILES)
        self.fall_silent()
        for under in ([], WITHOUT_MAP_FILES):
            parsed = report(target.pid, under=under)
            self.assertEqual(parsed["verdict"], "deadlock")
            self.assertRegex(" ".join(parsed["processes"][0]["notes"]),
                             "abba was not read.*its file system does not answer")
            self.assertIn("pthread_mutex_lock", " ".join(functions(thread_named(parsed, "left"))))

    def test_a_request_that_is_not_answered_leads_to_the_daemon(self):
        self.fall_silent()
        asker = self.spawn(*self.inside, "stat", self.mount / "file")
        self.addCleanup(os.kill, self.daemon.pid, signal.SIGKILL)
        wait_until((self.real / "asked").exists, "the request")
        parsed = report(asker.pid)
        lead = (parsed["leads"] + parsed["findings"])[0]
        self.assertEqual((lead["kind"], lead["threads"]), ("kernel", [asker.pid]))
        self.assertIn(f"FUSE daemon of {self.mount} to answer", lead["summary"])
        self.assertIn(f" of {self.mount}/file", lead["summary"])
        holders = thread_named(parsed, "stat")["wait"]["holders"]
        self.assertEqual([holder["pid"] for holder in holders], [self.daemon.pid])

    def test_descriptors_and_mappings_on_a_silent_mount(self):
        (self.real / "lock").touch()
        (self.real / "data").write_bytes(bytes(1 << 20))
        target = self.start_inside(self.build_c(USER), self.mount / "lock", self.mount / "data")
        self.fall_silent()
        parsed = report(target.pid)
        wait = thread_named(parsed, "locker")["wait"]
        self.assertEqual(wait["resource"]["name"], f"{self.mount}/lock")
        self.assertEqual([holder["pid"] for holder in wait["holders"]], [target.pid])
        self.assertIn("syscall", functions(thread_named(parsed, "mapper")))

    def test_process_that_is_stuck_in_exec_does_not_hold_us_for_ever(self):
        (self.real / "file").touch()
        target = self.start_inside(self.build_c(EXEC), self.mount / "file")
        self.fall_silent()
        os.kill(target.pid, signal.SIGUSR1)
        wait_until((self.real / "asked").exists, "the exec")
        done = hangtrace("dump", target.pid)
        # A kernel that closes files after it has let go of the lock allows a report.
        if done.returncode == 2:
            self.assert_refused(done, f"/proc/{target.pid}/", "did not answer")
        else:
            self.assertIn(str(target.pid), done.stdout)

    def test_debug_directory_on_a_silent_mount(self):
        target = self.start_inside(self.build_c("int main() { say_ready(); pause(); }", "-s"))
        self.fall_silent()
        done = hangtrace("dump", "--debug-dir", self.mount, target.pid, under=self.inside)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, f"the file system of {self.mount}/\\S+ does not answer")

    def test_view_opens_when_the_source_is_on_a_silent_mount(self):
        saved = self.folder() / "saved.json"
        text = hangtrace("dump", "--format", "json", self.start("locks/abba").pid).stdout
        saved.write_text(text.replace(str(harness.ROOT / "tests/cases/locks"), str(self.mount)))
        self.assertIn(str(self.mount), saved.read_text())
        self.fall_silent()
        with Terminal(self.folder(), 160, 50) as terminal:
            terminal.run("view", saved, before=" ".join(map(str, self.inside)))
            terminal.expect("DEADLOCK", "q quit")
            terminal.press("q")
            terminal.expect(r"status=\d")

    def test_watchdog_does_not_take_its_own_worker_for_part_of_the_job(self):
        shutil.copy(self.build("locks/abba").path, self.real / "abba")
        done = hangtrace("run", "10m", self.mount / "abba", under=self.inside)
        self.assertEqual(done.returncode, 124, done.stderr)
        self.assertIn("lock_b", done.stderr)
        self.assertNotIn("(hangtrace)", done.stderr)
