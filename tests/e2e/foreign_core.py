"""A core from one CPU opens on the other. scripts/test-arm64 runs Dump in the guest, then View.

FOREIGN_CORE   a folder that both machines see
ARM64_SYSROOT  the guest's root
"""

import json
import os
import shutil
from pathlib import Path

import harness
import test_cores

SHARED = Path(os.environ["FOREIGN_CORE"])


class Dump(test_cores.CoreTest):
    def test_dump(self):
        target = self.start_dumpable("symbols/pointer_authentication")
        (SHARED / "live.json").write_text(json.dumps(harness.report(target.pid)))
        shutil.copy(self.kernel_dump(target), SHARED / "core")
        shutil.copy(target.program.path, SHARED / "program")


class View(test_cores.CoreTest):
    def test_it_gives_what_the_live_process_did(self):
        live = json.loads((SHARED / "live.json").read_text())
        dumped = test_cores.view(SHARED / "core", "--exe", SHARED / "program", "--sysroot",
                                 os.environ["ARM64_SYSROOT"])
        self.assertEqual(dumped["processes"][0]["arch"], "aarch64")
        self.assertEqual(dumped["verdict"], "deadlock")
        self.assertEqual(test_cores.essence(dumped), test_cores.essence(live))

    def test_without_its_libraries_it_is_refused(self):
        self.assert_refused(harness.hangtrace("view", SHARED / "core"), "libc.so.6", "--sysroot")
