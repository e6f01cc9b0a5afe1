"""A core file gives the same stacks, waits and verdict as the live process."""

import gzip
import json
import os
import random
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import harness

CASES = ["locks/abba", "locks/join_cycle", "locks/owner_exited", "locks/rwlock_reader_held",
         "locks/two_objects_one_name", "locks/condvar_reacquire", "locks/signal_handler_mutex",
         "locks/static_guard_cycle", "locks/musl_static", "locks/rust_mutex", "symbols/static",
         "symbols/jit_frame", "symbols/pointer_authentication"]


def essence(parsed):
    """All that a core can tell as well as /proc."""
    def wait(thread):
        found = thread.get("wait")
        return found and (found["kind"], found["resource"].get("name"),
                          [(holder.get("tid"), holder["alive"]) for holder in found["holders"]])

    return (parsed["verdict"], [sorted(finding["threads"]) for finding in parsed["findings"]],
            {thread["tid"]: (wait(thread), harness.functions(thread), thread["end"])
             for thread in harness.threads(parsed)})


def view(*args):
    done = harness.hangtrace("view", "--format", "json", *args)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def notes(parsed):
    return "\n".join(parsed["processes"][0]["notes"])


class CoreTest(harness.TestCase):
    maxDiff = None

    def start_dumpable(self, program, *launcher):
        """Starts it in an empty folder, with small stacks to keep its core small."""
        if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
            self.skipTest("the kernel does not write cores to the working directory here")
        self.dump_folder = self.folder()
        return self.start(program, under=["prlimit", "--core=unlimited", "--stack=1048576",
                                          "env", "-C", self.dump_folder, *launcher])

    def kernel_dump(self, target):
        os.kill(target.pid, signal.SIGABRT)
        harness.wait_until(lambda: harness.state_of(target.pid) in ("Z", ""), "the dump to end")
        core, = self.dump_folder.glob("core*")
        return core

    def gcore(self, pid):
        self.need("gdb")
        core = self.folder() / "dump"
        subprocess.run(["gdb", "-nx", "-batch", "--readnever", "-p", str(pid), "-ex",
                        f"gcore {core}"], stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return core


class SameAsLive(CoreTest):
    def test_kernel_dumps(self):
        for name in CASES:
            with self.subTest(name):
                if name.endswith("authentication") and os.uname().machine != "aarch64":
                    continue
                target = self.start_dumpable(name)
                live = harness.report(target.pid)
                self.assertEqual(essence(view(self.kernel_dump(target))), essence(live))

    def test_gcore_dumps(self):
        for name in ("locks/abba", "locks/rwlock_reader_held", "symbols/static"):
            with self.subTest(name):
                target = self.start(name, under=["prlimit", "--stack=1048576"])
                live = harness.report(target.pid)
                self.assertEqual(essence(view(self.gcore(target.pid))), essence(live))

    def test_a_thread_sanitizer_hang(self):
        program = self.build("sanitizer/tsan_hook_cycle@gcc-12")
        program.case.directives.setdefault("env", []).append(
            f"TSAN_OPTIONS={program.env.get('TSAN_OPTIONS', '')}:disable_coredump=0")
        target = self.start_dumpable(program)
        live = harness.report(target.pid)
        dumped = view(self.kernel_dump(target))
        self.assertEqual(dumped["verdict"], "deadlock")
        self.assertEqual(essence(dumped)[1], essence(live)[1])

    def test_a_moved_program_that_the_loader_started(self):
        loader = re.search(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[0]
        target = self.start_dumpable("locks/abba", loader)
        live = harness.report(target.pid)
        core = self.kernel_dump(target)
        moved = shutil.move(target.program.path, self.folder() / "renamed")
        self.assertEqual(essence(view("--exe", moved, core)), essence(live))

    def test_gcore_from_outside_a_container(self):
        target = self.start("symbols/namespaces")
        dumped = view(self.gcore(target.tid("init")))
        self.assertEqual(essence(dumped)[:2],
                         ("deadlock", [sorted([target.tid("left"), target.tid("right")])]))


class MovedFiles(CoreTest):
    def setUp(self):
        self.target = self.start_dumpable("locks/abba")
        self.live = essence(harness.report(self.target.pid))
        self.core = self.kernel_dump(self.target)
        self.path = self.target.program.path

    def test_the_report_says_what_it_is_from(self):
        done = harness.hangtrace("view", self.core)
        self.assertEqual(done.returncode, 1)
        for part in ("DEADLOCK", str(self.core), "one instant", "lacks thread names"):
            self.assertIn(part, done.stdout)

    def test_a_missing_program_is_named_and_can_be_given(self):
        elsewhere = shutil.move(self.path, self.folder() / "renamed")
        dumped = view(self.core)
        self.assertEqual(dumped["verdict"], "deadlock")
        self.assertIn(f"no matching file for {self.path}", notes(dumped))
        self.assertIn("its file is missing", harness.threads(dumped)[-1]["end"])
        self.assertEqual(essence(view("--exe", elsewhere, self.core)), self.live)
        shutil.move(elsewhere, self.core.parent / self.path.name)
        self.assertEqual(essence(view(self.core)), self.live)

    def test_a_sysroot(self):
        root = self.folder()
        (root / self.path.parent.relative_to("/")).mkdir(parents=True)
        shutil.move(self.path, root / "real")
        (root / self.path.relative_to("/")).symlink_to("/real")
        self.assertEqual(essence(view("--sysroot", root, self.core)), self.live)

    def test_another_build_is_named_and_not_used(self):
        shutil.move(self.build("locks/join_cycle").path, self.path)
        dumped = view(self.core)
        self.assertRegex(notes(dumped), f"{self.path} is not used: its build-id is [0-9a-f]+, and")
        self.assertFalse([frame for thread in harness.threads(dumped) for frame in thread["frames"]
                          if frame.get("module") == str(self.path) and frame.get("function")])

    def test_truncation_is_named(self):
        size = self.core.stat().st_size
        for left in (size - 20000, size // 3, 2000, 100):
            os.truncate(self.core, left)
            done = harness.hangtrace("view", self.core)
            self.assertIn(f"truncated, at {left} of", done.stdout + done.stderr)
        self.assert_refused(done, "dump again")

    def test_damage_to_its_headers_and_notes_never_crashes(self):
        chance = random.Random(1)
        with self.core.open("r+b", buffering=0) as core:
            whole = core.read(16384)
            for _ in range(30):
                damaged = bytearray(whole)
                for _ in range(20):
                    damaged[chance.randrange(4, len(whole))] = chance.randrange(256)
                os.pwrite(core.fileno(), damaged, 0)
                done = harness.hangtrace("view", "--args", self.core)
                if done.returncode not in (0, 1) or done.stderr:
                    self.assert_refused(done, str(self.core))

    def test_mistakes(self):
        self.assert_refused(harness.hangtrace("view", self.path), "not a core file", "--exe")
        self.assert_refused(harness.hangtrace("view", "--exe", "/nowhere", self.core),
                            "--exe /nowhere", "No such file")
        self.assert_refused(harness.hangtrace("view", "--sysroot", "/nowhere", self.core),
                            "--sysroot /nowhere")
        self.assert_refused(harness.hangtrace("view", "-f", "json", "-o", self.core, self.core),
                            "also an input")
        packed = self.folder() / "core.gz"
        packed.write_bytes(gzip.compress(b"core"))
        self.assert_refused(harness.hangtrace("view", packed), "decompress it first")
        self.assert_refused(harness.hangtrace("view", "-", input="\177ELF"), "save it to a file")


@unittest.skipUnless("FOREIGN_CORE" in os.environ, "scripts/test-arm64 runs these")
class OtherCpu(CoreTest):
    """The first runs in the arm64 guest, and leaves its files in FOREIGN_CORE for the others."""
    shared = Path(os.environ.get("FOREIGN_CORE", ""))

    def test_dump(self):
        target = self.start_dumpable("symbols/pointer_authentication")
        (self.shared / "live.json").write_text(json.dumps(harness.report(target.pid)))
        shutil.copy(self.kernel_dump(target), self.shared / "core")
        shutil.copy(target.program.path, self.shared / "program")

    def test_view_with_a_sysroot(self):
        dumped = view(self.shared / "core", "--exe", self.shared / "program", "--sysroot",
                      os.environ["ARM64_SYSROOT"])
        self.assertEqual(dumped["processes"][0]["arch"], "aarch64")
        self.assertEqual(dumped["verdict"], "deadlock")
        self.assertEqual(essence(dumped),
                         essence(json.loads((self.shared / "live.json").read_text())))

    def test_view_without_one(self):
        self.assert_refused(harness.hangtrace("view", self.shared / "core"), "libc.so.6",
                            "--sysroot")
