"""What the end-to-end tests share. To run one file: cd tests/e2e && python3 -m unittest test_NAME

HANGTRACE           the program under test (default: build/hangtrace)
HANGTRACE_PATIENCE  multiplies every deadline, for emulators
HANGTRACE_PREBUILT  a folder that `check-cases --build-only --work` filled, for a machine with no
                    compiler; a test whose program is not there is skipped
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/bin"))

import hang_cases  # noqa: E402

TOOL = os.path.abspath(os.environ.get("HANGTRACE") or ROOT / "build/hangtrace")
PATIENCE = float(os.environ.get("HANGTRACE_PATIENCE") or 1)
PREBUILT = os.environ.get("HANGTRACE_PREBUILT")
DEFAULT_BUILD = f"gcc -O2 -g -pthread -I {shlex.quote(str(ROOT))} {{src}} -o {{exe}}"

Json = dict[str, Any]
T = TypeVar("T")

# What the caller's shell or CI service has set must not change a result.
for variable in ("NO_COLOR", "DEBUGINFOD_URLS", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
    os.environ.pop(variable, None)


def wait_until(probe: Callable[[], T | None], what: str, limit: float = 30) -> T:
    """Polls until `probe` returns something true, and returns that. Fails after `limit` seconds."""
    deadline = time.monotonic() + limit * PATIENCE
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result


def hangtrace(*args: object, under: Sequence[object] = (), limit: float = 60,
              env: dict[str, str] | None = None,
              **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs the tool to its end, after the words `under` if any. `env` adds to the environment."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.run([*map(str, under), TOOL, *map(str, args)], encoding="utf-8",
                          errors="replace", env=os.environ | (env or {}),
                          timeout=limit * PATIENCE, **options)


def report(*args: object, **options: Any) -> Json:
    """The parsed output of `hangtrace dump --format json ARGS`."""
    done = hangtrace("dump", "--format", "json", *args, **options)
    assert done.returncode in (0, 1), f"exit status {done.returncode}: {done.stderr}"
    parsed: Json = json.loads(done.stdout)
    return parsed


def threads(parsed: Json) -> list[Json]:
    """Every thread of a report, each with its `pid`, and its stack's `frames` and `end` added."""
    return [thread | process["stacks"][thread["stack"]] | {"pid": process["pid"]}
            for process in parsed["processes"] for thread in process["threads"]]


def thread_named(parsed: Json, name: str) -> Json:
    found = [thread for thread in threads(parsed) if thread["name"] == name]
    assert len(found) == 1, f"{len(found)} threads are named {name}"
    return found[0]


def functions(thread: Json) -> list[str]:
    return [frame.get("function") or "" for frame in thread["frames"]]


def state_of(tid: int) -> str:
    """The kernel's letter for a thread or process, or "" once it is gone."""
    try:
        return Path(f"/proc/{tid}/stat").read_text(errors="replace").rpartition(") ")[2][:1]
    except (FileNotFoundError, ProcessLookupError):
        return ""


def end_session(leader: subprocess.Popen[bytes]) -> None:
    """Kills a child that leads its own session, and all else in that session."""
    for tid in hang_cases.session_threads(leader.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(tid, signal.SIGKILL)
    with leader:  # Closes its pipes and reaps it.
        pass


@dataclass
class Program:
    """A case that is built and not yet started."""
    case: hang_cases.Case
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "prog"

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.case.expand((self.case.all("run") or ["{exe}"])[0], self.folder))

    @property
    def env(self) -> dict[str, str]:
        """What the case adds to the environment."""
        return dict(self.case.expand(v, self.folder).split("=", 1) for v in self.case.all("env"))


@dataclass
class Target:
    """A program that has printed `ready` and settled."""
    pid: int
    program: Program

    def output(self) -> str:
        return (self.program.folder / "output").read_text(errors="replace")

    def tid(self, name: str) -> int:
        """The id of the first thread of that name, in the target or its children."""
        return min(tid for tid, status in hang_cases.session_threads(self.pid).items()
                   if status["Name"] == name)


class TestCase(unittest.TestCase):
    """All that these methods start or make is gone when the test ends."""

    def folder(self) -> Path:
        path = Path(tempfile.mkdtemp(prefix="hangtrace-test-"))
        self.addCleanup(shutil.rmtree, path, ignore_errors=True)
        path.chmod(0o755)
        return path

    def need(self, *programs: str) -> None:
        """Skips the test on a machine without a compiler that lacks these; elsewhere it fails."""
        for program in programs:
            if PREBUILT and not shutil.which(program):
                self.skipTest(f"{program} is not installed")
            self.assertTrue(shutil.which(program), f"{program} is not installed")

    def build(self, name: str) -> Program:
        """Builds "locks/abba" or "sanitizer/tsan_abba@gcc-12" from tests/cases, or
        "programs/NAME" from tests/e2e, where files have the same format and need no truth."""
        stem = name.partition("@")[0]
        home = ROOT / ("tests/e2e" if stem.startswith("programs/") else "tests/cases")
        cases = [case for case in hang_cases.load_cases(sorted(home.glob(f"{stem}.*")))
                 if name in (case.name, stem)]
        self.assertTrue(cases, f"there is no case {name}")
        program = Program(cases[0], self.folder() / "case")
        if not PREBUILT:
            hang_cases.build(program.case, program.folder)
        elif (built := Path(PREBUILT, program.case.name)).is_dir():
            shutil.copytree(built, program.folder, symlinks=True)
        else:
            self.skipTest(f"{name} was not built for this machine")
        return program

    def build_c(self, source: str, flags: str = "") -> Program:
        """Builds C text, with tests/cases/case.h included first."""
        if PREBUILT:
            self.skipTest("there is no compiler here")
        path = self.folder() / "program.c"
        path.write_text(f'#include "tests/cases/case.h"\n{source}')
        program = Program(hang_cases.Case(path, {"build": [f"{DEFAULT_BUILD} {flags}"]}),
                          path.parent / "case")
        hang_cases.build(program.case, program.folder)
        return program

    def start(self, program: Program | str, *args: object, under: Sequence[object] = ()) -> Target:
        """Starts a program, or builds and starts a named case. It must print `ready`."""
        if isinstance(program, str):
            program = self.build(program)
        command = shlex.join(map(str, [*under, *program.argv, *args]))
        case = hang_cases.Case(program.case.source, program.case.directives | {"run": [command]},
                               program.case.compiler)
        return Target(self.enterContext(hang_cases.running(case, program.folder, PATIENCE)),
                      program)

    def spawn(self, *argv: object, **options: Any) -> subprocess.Popen[bytes]:
        """Starts any command in a session of its own, by default with no input or output."""
        for stream in ("stdin", "stdout", "stderr"):
            options.setdefault(stream, subprocess.DEVNULL)
        child = subprocess.Popen(list(map(str, argv)), start_new_session=True, **options)
        self.addCleanup(end_session, child)
        return child

    def assert_refused(self, done: subprocess.CompletedProcess[str], *parts: str,
                       status: int = 2) -> None:
        """The run ended with one line on stderr that has all of `parts`, and no other output."""
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, r"\Ahangtrace: .*\n\Z")
        for part in parts:
            self.assertIn(part, done.stderr)
