"""What hangtrace knows of a process's code goes by that code, not by its name or its address."""

import shutil

import harness
from harness import functions, report, thread_named


class Probing(harness.TestCase):
    def test_python_is_known_under_any_name(self):
        self.need("/usr/bin/python3")
        copy = shutil.copy("/usr/bin/python3", self.folder() / "solver.so.1")
        program = self.build("software/python_logging_cycle")
        program.case.directives["run"] = [f"{copy} {{src}}"]
        self.assertEqual(report(self.start(program).pid)["verdict"], "deadlock")

    def test_a_program_named_like_a_library_is_the_users_own(self):
        program = self.build("locks/abba")
        copy = shutil.copy(program.path, program.folder / "libc-tests")
        program.case.directives["run"] = [str(copy)]
        left = thread_named(report(self.start(program).pid), "left")
        self.assertEqual([frame.get("library", False) for frame in left["frames"]],
                         [name not in ("take_both", "left_main") for name in functions(left)])
