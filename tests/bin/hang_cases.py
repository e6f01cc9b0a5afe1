"""Reading, building, starting and ending the cases that tests/cases/README.md describes."""

import contextlib
import fcntl
import fnmatch
import hashlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SUFFIXES = {".c", ".cc", ".rs", ".go", ".py", ".sh", ".java", ".js"}
DIRECTIVE = re.compile(
    r"(?://|#) (needs|compilers|arch|build|run|env|after|verdict|wait|cycle|lock|frame"
    r"|culprit|idle|leads|at|taken|says|never): (.*)"
)
COMMENT = re.compile(r"//|#(\s|!|$)")


class SetupError(Exception):
    """The case could not be built or started, so the tool was not judged."""


@dataclass
class Case:
    source: Path
    directives: dict[str, list[str]]
    compiler: str = ""

    @property
    def name(self) -> str:
        stem = f"{self.source.parent.name}/{self.source.stem}"
        return f"{stem}@{self.compiler}" if self.compiler else stem

    def all(self, key: str) -> list[str]:
        return self.directives.get(key, [])

    def involved_threads(self) -> list[str]:
        """Globs for the threads that the truth gives a part in the hang."""
        waits = [wait.split() for wait in self.all("wait")]
        return ([name for wait in waits for name in (wait[0], *wait[2].split(",")) if name != "?"]
                + " ".join(self.all("cycle") + self.all("culprit")).split()
                + [line.split()[0] for line in self.all("frame") + self.all("at")])

    def expand(self, command: str, folder: Path, pid: int = 0) -> str:
        cxx = self.compiler.replace("gcc", "g++").replace("clang", "clang++")
        values = {"src": self.source, "exe": folder / "prog", "dir": folder,
                  "pid": pid, "cc": self.compiler, "cxx": cxx}
        return re.sub(r"\{(src|exe|dir|pid|cc|cxx)\}", lambda m: str(values[m[1]]), command)


def load_cases(paths: list[Path]) -> Iterator[Case]:
    for path in paths:
        for source in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if source.suffix not in SUFFIXES:
                continue
            directives: dict[str, list[str]] = {}
            for line in source.read_text().splitlines():
                if not COMMENT.match(line):
                    break
                if match := DIRECTIVE.match(line):
                    directives.setdefault(match[1], []).append(match[2].strip())
            for compiler in " ".join(directives.get("compilers", [])).split() or [""]:
                yield Case(source.resolve(), directives, compiler)


def shell(command: str, folder: Path) -> None:
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SetupError(f"`{command}` failed: {done.stderr.strip()[-300:]}")


def build(case: Case, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for command in case.all("build"):
        shell(case.expand(command, folder), folder)


@contextlib.contextmanager
def built_once(case: Case, cache: Path) -> Iterator[Path]:
    """Yields a folder as `build` leaves it, and builds only if the case or a header has changed."""
    headers = sorted([*case.source.parent.glob("*.h"), *case.source.parent.parent.glob("*.h")])
    sources = b"".join(path.read_bytes() for path in [case.source, *headers])
    home = cache / f"{case.name}-{hashlib.sha256(sources).hexdigest()[:12]}"
    # Programs record the folder that they were built in, so each run gets that same path.
    folder, pristine = home / "run", home / "built"
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if pristine.exists():
            shell("rm -rf run && cp -a built run", home)
        else:
            build(case, folder)
            shell("cp -aT run copy && mv copy built", home)
        yield folder


def session_threads(session: int) -> dict[int, dict[str, str]]:
    """The /proc status of every thread in a session, by thread id."""
    threads = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getsid(int(process.name)) != session:
                continue
            for task in (process / "task").iterdir():
                with contextlib.suppress(OSError):
                    lines = (task / "status").read_text(errors="replace").splitlines()
                    pairs = (line.partition(":") for line in lines)
                    threads[int(task.name)] = {key: value.strip() for key, _, value in pairs}
    return threads


def settle(case: Case, session: int, limit: float) -> None:
    """Wait until the threads that the case expects to block have stopped being scheduled."""
    patterns = [wait.split()[0] for wait in case.all("wait")] or ["*"]
    deadline, before = time.monotonic() + limit, None
    while time.monotonic() < deadline:
        time.sleep(0.2)
        now = {
            tid: (status["State"], status["voluntary_ctxt_switches"])
            for tid, status in session_threads(session).items()
            if any(fnmatch.fnmatchcase(status["Name"], pattern) for pattern in patterns)
        }
        if now and now == before and not any(state[0] == "R" for state, _ in now.values()):
            return
        before = now


@contextlib.contextmanager
def running(case: Case, folder: Path, patience: float) -> Iterator[int]:
    """Yields the pid of the settled case, and afterwards ends its whole session."""
    env = os.environ | dict(case.expand(v, folder).split("=", 1) for v in case.all("env"))
    command = case.expand((case.all("run") or ["{exe}"])[0], folder)
    log = folder / "output"
    with log.open("wb") as output:
        target = subprocess.Popen(f"exec {command}", shell=True, cwd=folder, env=env,
                                  stdin=subprocess.PIPE, stdout=output, stderr=output,
                                  start_new_session=True)
    try:
        deadline = time.monotonic() + 30 * patience
        while not re.search(rb"^ready$", log.read_bytes(), re.MULTILINE):
            if target.poll() is not None or time.monotonic() > deadline:
                raise SetupError(f"never ready: {log.read_text(errors='replace')[-300:]}")
            time.sleep(0.02)
        for after in case.all("after"):
            shell(case.expand(after, folder, target.pid), folder)
        settle(case, target.pid, 1.2 * patience)
        yield target.pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(target.pid, signal.SIGKILL)
        for tid in session_threads(target.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(tid, signal.SIGKILL)
        target.communicate()
