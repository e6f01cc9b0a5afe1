"""Stacks are whole, whether a thread is stopped or read in place, and they agree with gdb's."""

import os
import re
import struct
import subprocess

import harness

ENTERED = ["enter", "thread_main"]
SHAPES = {
    "large": ["block", "large", *ENTERED],
    "variable": ["block", "variable", *ENTERED],
    "aligned": ["block", "aligned", *ENTERED],
    "endless": ["block", "endless", *ENTERED],
    "signalled": ["block", "on_signal", "signalled", *ENTERED],
    "null_call": ["block", "on_signal", "null_call", *ENTERED],
    "leaf": ["raw_wait", "leaf", *ENTERED],
    "coroutine": ["block", "coroutine_main"],
}


def own_functions(thread, program):
    return [frame["function"] for frame in thread["frames"] if frame.get("module") == str(program)]


class Shapes(harness.TestCase):
    def start_build(self, name):
        program = self.build("programs/stack_shapes")
        (program.folder / name).replace(program.path)
        return self.start(program)

    def check(self, build):
        target = self.start_build(build)
        in_place = harness.report("--watch", 0, "--no-stop", target.pid)
        stopped = harness.report("--watch", 0, target.pid)
        for name, expected in SHAPES.items():
            with self.subTest(name):
                whole = harness.thread_named(stopped, name)
                self.assertEqual(own_functions(whole, target.program.path), expected)
                self.assertEqual(whole["end"], "complete")
                self.assertFalse([frame for frame in whole["frames"] if frame.get("guessed")])
                read = harness.thread_named(in_place, name)
                self.assertEqual(harness.functions(read), harness.functions(whole))
                self.assertEqual(read["end"], "complete")
        return stopped

    def test_optimized(self):
        self.check("prog")

    def test_unoptimized(self):
        smashed = harness.thread_named(self.check("unoptimized"), "smashed")
        self.assertEqual(harness.functions(smashed)[-1], "smashed")
        self.assertIn("0x4141414141 is in no code", smashed["end"])

    def test_frame_pointers(self):
        self.check("framed")

    def test_no_unwind_tables(self):
        self.check("bare")

    def test_signed_return_addresses(self):
        if os.uname().machine != "aarch64":
            self.skipTest("only aarch64 signs them")
        self.check("signed")

    def test_libunwind_gets_through_a_file_whose_sections_mislead(self):
        program = self.build("symbols/no_frame_pointer")
        image = bytearray(program.path.read_bytes())
        table, = struct.unpack_from("<Q", image, 0x28)
        count, names = struct.unpack_from("<HH", image, 0x3c)
        strings, = struct.unpack_from("<Q", image, table + 64 * names + 24)
        for header in range(table, table + 64 * count, 64):
            name, = struct.unpack_from("<I", image, header)
            if image.startswith(b".eh_frame\0", strings + name):
                struct.pack_into("<Q", image, header + 32, 4)
        program.path.write_bytes(image)
        left = harness.thread_named(harness.report(self.start(program).pid), "left")
        self.assertEqual(own_functions(left, program.path), ["take_both", "left_main"])
        self.assertEqual(left["frames"][harness.functions(left).index("left_main")]["found_by"],
                         "libunwind")
        self.assertEqual(left["end"], "complete")

    def test_a_thread_inside_the_vdso(self):
        target = self.start("programs/clock_reader")

        def inside():
            thread = harness.threads(harness.report("--watch", 0, target.pid))[0]
            self.assertEqual(own_functions(thread, target.program.path)[-2:], ["main", "_start"])
            return thread if thread["frames"][0].get("module") == "[vdso]" else None

        thread = harness.wait_until(inside, "a look inside the vDSO")
        self.assertIn("read_clock", harness.functions(thread))
        self.assertEqual(thread["end"], "complete")

    def test_musl_has_no_tables(self):
        self.need("musl-gcc")
        target = self.start("locks/musl_recursive")
        for options in (["--no-stop"], []):
            parsed = harness.report(*options, target.pid)
            left = harness.thread_named(parsed, "left")
            self.assertEqual(own_functions(left, target.program.path), ["take_both", "left_main"])
            for thread in harness.threads(parsed):
                self.assertEqual(thread["end"], "complete")
                self.assertFalse([frame for frame in thread["frames"] if frame.get("guessed")])


GDB_SCRIPT = """
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            print("frame", thread.ptid[1], frame.pc(), int(frame.type() == gdb.INLINE_FRAME),
                  frame.find_sal().line)
        frame = frame.older()
"""


class AgainstGdb(harness.TestCase):
    def gdb(self, pid, *commands):
        self.need("gdb")
        settings = ["set backtrace past-main on", "set debuginfod enabled off", "set width 0",
                    "set print entry-values no", "set auto-load off"]
        return subprocess.run(["gdb", "-nx", "-batch", *(f"-iex={line}" for line in settings),
                               "-p", str(pid), *(f"-ex={line}" for line in commands)],
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              check=True, timeout=120 * harness.PATIENCE).stdout

    def test_frames_and_lines(self):
        for name in ("symbols/inlined", "symbols/inlined_clang", "symbols/compressed_dwarf",
                     "symbols/debug_frame_only", "symbols/static", "symbols/stripped",
                     "symbols/split_dwarf", "locks/signal_handler_mutex", "locks/std_library",
                     "locks/dlopen_constructor"):
            with self.subTest(name):
                self.compare_frames(self.start(name))

    def compare_frames(self, target):
        script = target.program.folder / "frames.py"
        script.write_text(GDB_SCRIPT)
        theirs = {}
        for found in re.findall(r"^frame (\d+) (\d+) (\d) (\d+)$",
                                self.gdb(target.pid, f"source {script}"), re.MULTILINE):
            tid, *frame = map(int, found)
            theirs.setdefault(tid, []).append(tuple(frame))
        for thread in harness.threads(harness.report("--watch", 0, target.pid)):
            ours = [(int(frame["pc"], 16), int(frame["inlined"]), frame.get("line") or 0)
                    for frame in thread["frames"]]
            # gdb hides an inlined call that begins at the very pc where a thread stands.
            innermost = ours[0][0]
            self.assertEqual([frame for frame in ours if frame[0] != innermost],
                             [frame for frame in theirs[thread["tid"]] if frame[0] != innermost])
            self.assertEqual(theirs[thread["tid"]][0][0], innermost)

    def test_argument_values(self):
        for build in ("prog", "unoptimized"):
            with self.subTest(build):
                program = self.build("programs/arguments")
                (program.folder / build).replace(program.path)
                target = self.start(program)
                theirs = self.gdb(target.pid, "backtrace")
                thread = harness.threads(harness.report("--args", target.pid))[0]
                names = [name.split("(")[0] for name in harness.functions(thread)]
                for function in ("numbers", "pointers", "others", "passed_on"):
                    index = names.index(function)
                    ours = ", ".join(f"{argument['name']}={argument['value']}"
                                     for argument in thread["args"] if argument["frame"] == index)
                    self.assertIn(f" {function} ({ours}) at ", theirs)
