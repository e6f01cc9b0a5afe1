"""Goroutines' stacks are those of the runtime's own dump. It builds with the `go` on the PATH."""

import re
import unittest
from pathlib import Path

import harness
from harness import hang_cases
from test_cores import CoreTest, view

PROGRAMS = Path(__file__).resolve().parent / "programs"
STRIPPED = "CGO_ENABLED=0 go build -ldflags='-s -w' -o {exe} {src}"
WITH_CGO = f"CGO_ENABLED=1 go build -o {{exe}} FLAGS {{src}} {PROGRAMS}/goroutines_cgo.go"
BUILDS = {
    "stripped": STRIPPED,
    "with symbols, unoptimised": "CGO_ENABLED=0 go build -gcflags='-N -l' -o {exe} {src}",
    "cgo": WITH_CGO.replace("FLAGS", ""),
    "cgo, stripped PIE": WITH_CGO.replace("FLAGS", "-buildmode=pie -ldflags='-s -w'"),
}
NAMES = {"main.main", "main.(*store).get", "main.inlined", "main.generic[...]", "main.byValue",
         "main.panics", "main.selects", "main.accepts", "main.reads", "main.sleeps",
         "main.finalizer"}
CGO_NAMES = {"main.waitsInC", "main.callsC", "main.calledFromThread"}


def runtime_stacks(target):
    """By goroutine id, the function, file and line of each frame that the runtime printed."""
    stacks = {}
    for block in Path(f"{target.program.path}.dump").read_text().strip().split("\n\n"):
        frames = re.findall(r"^(\S+)\(.*\)\n\t(\S+):(\d+)", block, re.MULTILINE)
        stacks[int(block.split()[1])] = [
            ("runtime.gopanic" if function == "panic" else function, file, int(line))
            for function, file, line in frames]
    return stacks


def tasks(parsed):
    process = parsed["processes"][0]
    return {task["id"]: task | process["stacks"][task["stack"]] for task in process["tasks"]}


def go_frames(task):
    return [(frame["function"], frame["file"], frame["line"]) for frame in task["frames"]
            if frame.get("language") == "go"]


class GoTest(CoreTest):
    def build_go(self, command):
        if harness.PREBUILT:
            return self.build("programs/goroutines")
        self.need("go")
        program = harness.Program(hang_cases.Case(PROGRAMS / "goroutines.go", {"build": [command]}),
                                  self.folder() / "case")
        hang_cases.build(program.case, program.folder)
        return program

    def assert_stacks_are_the_runtimes(self, parsed, target, names):
        ours, theirs = tasks(parsed), runtime_stacks(target)
        own = {number for number, task in ours.items() if not task.get("housekeeping")}
        self.assertEqual(own, {1, *theirs})
        self.assertEqual({ours[number]["name"] for number in own}, names)
        # The runtime hides its own frames and the compiler's wrappers.
        hidden = re.compile(r"runtime\.|runtime/internal/|internal/runtime/|_cgoexp_|"
                            r"main\.(main|init)\..*(func|gowrap)\d+$|syscall\.RawSyscall6")
        for number, expected in theirs.items():
            frames = go_frames(ours[number])
            # Of a system call, it has the line that told the scheduler, and we the one that waits.
            if expected[0][0] in ("syscall.Syscall", "runtime.cgocall") and ours[number].get("tid"):
                expected[0] = next(frame for frame in frames if frame[:2] == expected[0][:2])
            shown = [frame for frame in frames if frame in expected or not hidden.match(frame[0])]
            self.assertEqual(shown, expected, ours[number]["name"])
        for task in ours.values():
            self.assertEqual((go_frames(task)[-1][0], task["end"]), ("runtime.goexit", "complete"))

    def test_stacks_equal_the_runtimes_own_dump(self):
        for name, command in BUILDS.items():
            if harness.PREBUILT and command != STRIPPED:
                continue
            with self.subTest(name):
                target = self.start(self.build_go(command))
                self.assert_stacks_are_the_runtimes(harness.report(target.pid), target,
                                                    NAMES | (CGO_NAMES if "cgo" in name else set()))

    def test_a_core_has_the_same_stacks(self):
        target = self.start_dumpable(self.build_go(STRIPPED), "GOTRACEBACK=crash")
        self.assert_stacks_are_the_runtimes(view(self.kernel_dump(target)), target, NAMES)

    def test_equal_stacks_are_grouped_and_the_runtimes_own_are_folded(self):
        pid = self.start(self.build_go(STRIPPED), 500).pid
        text = harness.hangtrace("dump", pid).stdout
        self.assertRegex(text, r"\n500 tasks: main\.crowd")
        self.assertRegex(text, r"\n\d+ threads and \d+ tasks for housekeeping")
        self.assertNotRegex(text, r"runtime\.(sysmon|findRunnable|bgsweep)")
        self.assertEqual(len(re.findall(r"#\d+ +main\.reads ", text)), 1)
        self.assertIn("500 tasks", harness.hangtrace("dump", "--format", "html", pid).stdout)
        self.assertIn("main.crowd", harness.hangtrace("sample", "--duration", "0.2", pid).stdout)

    def test_only_the_programs_frames_are_its_own(self):
        for flags in ("", "-trimpath"):
            with self.subTest(flags):
                target = self.start(self.build_go(STRIPPED.replace("build", f"build {flags}")))
                for task in tasks(harness.report(target.pid)).values():
                    for frame in task["frames"]:
                        self.assertEqual(bool(frame.get("library")),
                                         not frame["file"].endswith("goroutines.go"), frame)

    def test_an_unknown_layout_gives_native_stacks_and_a_note(self):
        program = self.build_go(STRIPPED)
        # The field's name as its type's descriptor has it, after its length.
        contents = program.path.read_bytes()
        self.assertIn(b"\x07startpc", contents)
        program.path.write_bytes(contents.replace(b"\x07startpc", b"\x07renamed"))
        parsed = harness.report(self.start(program).pid)
        process = parsed["processes"][0]
        self.assertFalse(process.get("tasks"))
        self.assertEqual(sum("goroutines" in note for note in process["notes"]), 1)
        self.assertTrue(any("main.reads" in harness.functions(thread)
                            for thread in harness.threads(parsed)))


if __name__ == "__main__":
    unittest.main()
