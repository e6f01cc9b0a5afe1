"""Installs hangtrace in each way outside the checkout, and diagnoses a hang with it.

It needs root, and the dist/ that scripts/package makes; so ctest does not run it, and .ci/run does.
"""

import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

import harness
from terminal import Terminal

DIST = harness.ROOT / "dist"
CPU = platform.machine()
DEBIAN_CPU = {"x86_64": "amd64", "aarch64": "arm64"}[CPU]
MANUAL = ["share/man/man1/hangtrace.1", "share/bash-completion/completions/hangtrace",
          "share/cmake/Hangtrace/HangtraceConfig.cmake", "share/doc/hangtrace/LICENSE"]


def run(*argv: object) -> None:
    subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.DEVNULL)


def newest(pattern: str) -> Path:
    return max(DIST.glob(pattern), key=os.path.getmtime)


class Installed(harness.TestCase):
    def assert_diagnoses(self, *tool: object) -> None:
        done = subprocess.run([*map(str, tool), "dump", str(self.start("locks/abba").pid)], cwd="/",
                              capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 1, done.stderr)
        for part in ("DEADLOCK", "lock_b", "take_both", "abba.c:"):
            self.assertIn(part, done.stdout)

    def assert_complete(self, prefix: Path, *more_files: str) -> None:
        self.assertEqual([name for name in [*MANUAL, *more_files] if not (prefix / name).is_file()],
                         [])
        self.assert_diagnoses(prefix / "bin/hangtrace")

    def in_empty_root(self) -> list[object]:
        """The command for a static hangtrace whose root holds itself, /proc and nothing else."""
        root = self.folder()
        (root / "proc").mkdir()
        shutil.copy(DIST / f"hangtrace-{CPU}", root / "hangtrace")
        return ["unshare", "--mount-proc", f"--root={root}", "/hangtrace"]

    def test_static_program_in_an_empty_root(self) -> None:
        self.assert_diagnoses(*self.in_empty_root())

    def test_its_view_needs_no_terminfo(self) -> None:
        view = self.enterContext(Terminal(self.folder()))
        command = shlex.join(map(str, [*self.in_empty_root(), self.start("locks/abba").pid]))
        view.type(f"{command}; echo status=$?")
        view.expect("DEADLOCK", r"^>!left .*lock_b +right", "q quit")
        view.press("Down")
        view.expect(r"^>!right ")
        view.press("q")
        view.expect("^status=1$")

    def test_tarball(self) -> None:
        prefix = self.folder()
        run("tar", "-xf", newest(f"*-{CPU}.tar.gz"), "-C", prefix, "--strip-components=1")
        self.assert_complete(prefix, "share/doc/hangtrace/THIRD-PARTY-NOTICES")

    def test_deb(self) -> None:
        root = self.folder()
        run("dpkg", f"--root={root}", "--log=/dev/null", "--install", newest(f"*_{DEBIAN_CPU}.deb"))
        self.assert_complete(root / "usr", "share/doc/hangtrace/THIRD-PARTY-NOTICES")

    def test_cmake_install_from_a_fresh_clone(self) -> None:
        clone, prefix = self.folder(), self.folder()
        run("git", "-c", "advice.detachedHead=false", "clone", "-q", harness.ROOT.as_uri(), clone)
        run("cmake", "-S", clone, "-B", clone / "build", "-DCMAKE_BUILD_TYPE=Debug")
        run("cmake", "--build", clone / "build", "--parallel", os.cpu_count())
        run("cmake", "--install", clone / "build", "--prefix", prefix)
        shutil.rmtree(clone)
        self.assert_complete(prefix)
