"""Commands, options and their mistakes."""

import json
import os
import pty

import harness
from harness import hangtrace


class Mistakes(harness.TestCase):
    def test_each_gets_one_line_and_status_2(self):
        for args, part in [
            (["dmup", 1], "did you mean 'dump'?"),
            (["help", "veiw"], "did you mean 'view'?"),
            (["postgres"], "hangtrace --name postgres"),
            (["hang.json"], "hangtrace view hang.json"),
            (["dump"], "no target"),
            (["dump", ""], "no target"),
            (["dump", "12x"], "'12x' is not a process id"),
            (["dump", "0"], "'0' is not a process id"),
            (["dump", "4294967297"], "is not a process id"),
            (["dump", "a\033[2J"], "'a\\x1b[2J'"),
            (["--formt", "json"], "did you mean '--format'?"),
            (["dump", "--colour=never"], "did you mean '--color'?"),
            (["dump", "--format", "yaml"], "text, json"),
            (["dump", "--watch", "soon"], "not a duration"),
            (["dump", "--grep", "("], "--grep"),
            (["dump", "--name", "a", "--name", "b"], "only once"),
            (["dump", "--no-stop", "--stop-all"], "only one of"),
            (["dump", "--interval", "1", 4194305], "needs --repeat"),
            (["dump", 4194305], "4194305"),  # One more than the kernel's highest id.
        ]:
            with self.subTest(args):
                self.assert_refused(hangtrace(*args), part)

    def test_no_arguments_show_the_help_as_an_error(self):
        done = hangtrace()
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertEqual(done.stderr, hangtrace("--help").stdout)

    def test_help_on_help_is_the_help(self):
        for args in (["help", "help"], ["help", "--help"], ["--help", "version"]):
            self.assertEqual(hangtrace(*args).stdout, hangtrace("--help").stdout, args)

    def test_version(self):
        self.assertEqual(hangtrace("run", "--version").stdout, hangtrace("--version").stdout)
        self.assertRegex(hangtrace("--version").stdout, r"\Ahangtrace \d+\.\d+\.\d+\n\Z")


class Output(harness.TestCase):
    def setUp(self):
        self.target = self.start("locks/abba")

    def on_terminal(self, *args, **env):
        near, far = pty.openpty()
        self.addCleanup(os.close, near)
        self.addCleanup(os.close, far)
        self.spawn(harness.TOOL, *args, stdout=far, env=os.environ | {"TERM": "xterm"} | env)
        seen = b""
        while b"right" not in seen:
            seen += os.read(near, 65536)
        return seen

    def test_no_command_is_dump_when_there_is_no_terminal(self):
        done = hangtrace(self.target.pid)
        self.assertEqual((done.returncode, done.stderr), (1, ""))
        self.assertTrue(done.stdout.startswith("DEADLOCK"), done.stdout)

    def test_a_thread_id_names_its_process(self):
        parsed = harness.report(self.target.tid("left"), self.target.pid)
        self.assertEqual([process["pid"] for process in parsed["processes"]], [self.target.pid])

    def test_colour(self):
        pid = self.target.pid
        self.assertNotIn("\033", hangtrace("dump", pid).stdout)
        self.assertIn("\033[", hangtrace("--color=always", pid, env={"NO_COLOR": "1"}).stdout)
        self.assertIn(b"\033[", self.on_terminal("dump", pid))
        self.assertNotIn(b"\033", self.on_terminal("dump", pid, NO_COLOR="1"))
        self.assertNotIn(b"\033", self.on_terminal("dump", "--color", "never", pid))

    def test_the_extension_picks_the_format_unless_told(self):
        path = self.folder() / "hang.JSON"
        self.assertEqual(hangtrace("-o", path, self.target.pid).returncode, 1)
        self.assertEqual(json.loads(path.read_text())["verdict"], "deadlock")
        hangtrace("-o", path, "--format", "text", self.target.pid)
        self.assertTrue(path.read_text().startswith("DEADLOCK"))

    def test_a_failure_leaves_the_old_file(self):
        path = self.folder() / "hang.txt"
        path.write_text("old")
        self.assert_refused(hangtrace("-o", path, 4194305))
        self.assertEqual([file.read_text() for file in path.parent.iterdir()], ["old"])

    def test_a_file_size_limit_is_an_error_and_leaves_no_file(self):
        folder = self.folder()
        done = hangtrace("-o", folder / "hang.html", self.target.pid,
                         under=["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"])
        self.assert_refused(done, "hang.html", "too large")
        self.assertEqual(list(folder.iterdir()), [])

    def test_help_that_cannot_be_written_is_an_error(self):
        for args, status in ((["--help"], 2), (["--version"], 2), (["dump", "-h"], 2),
                             (["help", "view"], 2), (["run", "--help"], 125)):
            with open("/dev/full", "w") as full:
                done = hangtrace(*args, stdout=full)
            self.assertEqual(done.returncode, status, args)
            self.assertIn("No space left", done.stderr)

    def test_a_failed_write_is_an_error(self):
        self.assert_refused(hangtrace("-o", self.folder() / "no/hang.txt", self.target.pid),
                            "no/hang.txt")
        with open("/dev/full", "w") as full:
            done = hangtrace(self.target.pid, stdout=full)
        self.assertEqual(done.returncode, 2)
        self.assertIn("No space left", done.stderr)
