"""Where names come from, and what is said when there are none."""

import functools
import http.server
import os
import random
import re
import shutil
import subprocess
import threading
from pathlib import Path

import harness


def run(*argv):
    return subprocess.run(list(map(str, argv)), check=True, capture_output=True, text=True).stdout


def own_frames(target, *options, **keywords):
    left = harness.thread_named(harness.report(*options, target.pid, **keywords), "left")
    return [frame for frame in left["frames"] if frame.get("module") == str(target.program.path)]


def names(frames):
    return [frame.get("function") for frame in frames]


INLINED = ["acquire", "take_second", "take_both", "left_main"]


class DebugFiles(harness.TestCase):
    def setUp(self):
        self.need("objcopy", "readelf", "addr2line")
        self.program = self.build("symbols/inlined")
        self.debug_file = self.folder() / "kept"
        self.build_id = re.findall(r"Build ID: (\w+)", run("readelf", "-n", self.program.path))[0]
        run("objcopy", "--only-keep-debug", self.program.path, self.debug_file)
        run("objcopy", "--strip-all", self.program.path)

    def install(self, source, relative):
        folder = self.folder()
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / relative)
        return folder

    def by_build_id(self):
        return f".build-id/{self.build_id[:2]}/{self.build_id[2:]}.debug"

    def test_an_unnamed_frame_says_why_and_has_the_offset_of_addr2line(self):
        frames = own_frames(self.start(self.program), "--debug-dir", "/nowhere")
        self.assertEqual(names(frames), [None, None])
        for part in ("stripped", self.build_id, "/nowhere"):
            self.assertIn(part, frames[0]["unnamed_reason"])
        self.assertRegex(run("addr2line", "-f", "-e", self.debug_file, frames[1]["offset"]),
                         "^left_main")

    def test_debug_directories(self):
        target = self.start(self.program)
        for relative in (self.by_build_id(), "prog.debug", "prog"):
            with self.subTest(relative):
                folders = f"/nowhere::{self.install(self.debug_file, relative)}/"
                self.assertEqual(names(own_frames(target, "--debug-dir", folders)), INLINED)
        self.assertEqual(names(own_frames(target, env={"HANGTRACE_DEBUG_DIR": folders})), INLINED)

    def test_a_file_from_another_build_is_named_and_not_used(self):
        folder = self.install(self.build("symbols/non_pie").path, self.by_build_id())
        frames = own_frames(self.start(self.program), "--debug-dir", folder)
        self.assertEqual(names(frames), [None, None])
        self.assertIn(f"{folder}/{self.by_build_id()} is from another build",
                      frames[0]["unnamed_reason"])

    def test_a_fifo_in_place_of_the_debug_file(self):
        folder = self.folder()
        os.mkfifo(folder / "prog.debug")
        self.assertEqual(names(own_frames(self.start(self.program), "--debug-dir", folder)),
                         [None, None])

    def test_debuginfod_is_asked_only_on_request(self):
        requests = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

        served = self.install(self.debug_file, f"buildid/{self.build_id}/debuginfo")
        server = self.enterContext(http.server.HTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=served)))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
               "DEBUGINFOD_CACHE_PATH": str(self.folder())}
        target = self.start(self.program)
        self.assertEqual(names(own_frames(target, env=env)), [None, None])
        self.assertEqual(requests, [])
        self.assertEqual(names(own_frames(target, "--debuginfod", env=env)), INLINED)
        empty_cache = {"DEBUGINFOD_CACHE_PATH": str(self.folder())}
        unset = own_frames(target, "--debuginfod", env=empty_cache)
        self.assertIn("DEBUGINFOD_URLS is not set", unset[0]["unnamed_reason"])


class AwkwardFiles(harness.TestCase):
    def test_dwarf_that_dwz_has_moved_to_a_shared_file(self):
        self.need("dwz")
        program = self.build("symbols/inlined")
        twin = shutil.copy(program.path, program.folder / "twin")
        run("dwz", "-m", program.folder / "shared", program.path, twin)
        target = self.start(program)
        self.assertEqual(names(own_frames(target)), INLINED)
        (program.folder / "shared").unlink()
        os.mkfifo(program.folder / "shared")
        self.assertEqual(names(own_frames(target))[-2:], INLINED[-2:])

    def test_a_fifo_in_place_of_a_dwo_file(self):
        target = self.start("symbols/split_dwarf")
        (target.program.folder / "program.dwo").unlink()
        os.mkfifo(target.program.folder / "program.dwo")
        self.assertEqual(names(own_frames(target)), INLINED[-2:])

    def test_a_fifo_in_place_of_the_program(self):
        target = self.start("symbols/inlined")
        target.program.path.unlink()
        os.mkfifo(target.program.path)
        self.assertEqual(names(own_frames(target)), INLINED)

    def test_a_deleted_library_is_read_from_memory_without_privilege(self):
        self.need("setpriv")
        powerless = ["setpriv", "--bounding-set=-all"] if os.getuid() == 0 else []
        target = self.start("symbols/private_libc", under=powerless)
        left = harness.thread_named(harness.report(target.pid, under=powerless), "left")
        self.assertEqual(left["end"], "complete")
        self.assertIn("pthread_mutex_lock", harness.functions(left))
        self.assertIn("left_main", harness.functions(left))

    def corrupt(self, first_section, size):
        self.need("readelf")
        program = self.build("symbols/inlined")
        whole = program.path.read_bytes()
        offsets = {name: int(offset, 16) for name, offset in
                   re.findall(r"\] (\S+) +\w+ +\w+ (\w+)", run("readelf", "-SW", program.path))}
        start = offsets[first_section]
        end = min(start + size, len(whole))
        chance = random.Random(1)
        for attempt in range(8):
            image = bytearray(whole)
            for _ in range(2 << attempt):
                image[chance.randrange(start, end)] = chance.randrange(256)
            program.path.unlink()
            program.path.write_bytes(image)
            program.path.chmod(0o755)
            target = self.start(program)
            self.assertEqual(harness.report("--args", target.pid)["verdict"], "deadlock")

    def test_corrupt_symbols_and_dwarf_leave_the_verdict(self):
        self.corrupt(".comment", 1 << 20)

    def test_corrupt_unwind_tables_leave_the_verdict(self):
        self.corrupt(".eh_frame_hdr", 400)


class GeneratedCode(harness.TestCase):
    def test_names_come_from_the_perf_map(self):
        target = self.start("symbols/jit_frame")

        def generated():
            left = harness.thread_named(harness.report(target.pid), "left")
            return left["frames"][harness.functions(left).index("called_from_jit") + 1]

        perf_map = Path(f"/tmp/perf-{target.pid}.map")
        self.assertIn(f"JIT code, with no name in {perf_map}", generated()["unnamed_reason"])
        page = int(generated()["pc"], 16) & ~0xfff
        self.addCleanup(perf_map.unlink)
        perf_map.write_text(f"{page:x} 40 freed since\nnonsense\n"
                            f"0x{page:x} 0x20 JS:*hot loop.js:3\r\n"
                            f"{page + 0x20:x} 20 neighbour\n{page:x} 2")
        self.assertEqual(generated()["function"], "JS:*hot loop.js:3")


class LockNames(harness.TestCase):
    def check(self, target, expected):
        def waiting():
            found = {thread["name"]: thread["wait"]["resource"]["name"]
                     for thread in harness.threads(harness.report("--watch", 0, target.pid))
                     if thread["name"] in expected and thread.get("wait")}
            return found if len(found) == len(expected) else None

        self.assertEqual(harness.wait_until(waiting, "every thread to wait"), expected)

    def test_cxx(self):
        for build in ("prog", "unoptimized"):
            with self.subTest(build):
                program = self.build("programs/named_locks")
                (program.folder / build).replace(program.path)
                self.check(self.start(program), {
                    "plain": "plain",
                    "nested": "town::bank.branches[2][1].lock",
                    "stripe": "stripes[5]",
                    "static": "function_static()::local.lock",
                    "storage": "storage+24",
                    "member": "Cache::mutex_",
                    "owned": "Cache::owner_->lock",
                })

    def test_c(self):
        self.check(self.start("locks/heap_and_struct"),
                   {"right": "bank.branches[2].lock", "left": "customer->lock"})
