"""Drives a program in a tmux server of its own, and reads its screen."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import harness


class Terminal:
    """A shell in a window. Use it in a `with`."""

    def __init__(self, folder: Path, width: int = 80, height: int = 24) -> None:
        self.folder = folder
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", folder,
                  "env PS1='$ ' HISTFILE=/dev/null LC_ALL=C.UTF-8 bash --norc --noprofile")

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.tmux("kill-server")

    def tmux(self, *words: object) -> str:
        argv = ["tmux", "-u", "-f", os.devnull, "-S", self.folder / "tmux.socket", *words]
        return subprocess.check_output(list(map(str, argv)), stdin=subprocess.DEVNULL,
                                       encoding="utf-8", timeout=60 * harness.PATIENCE)

    def run(self, *args: object, before: str = "") -> None:
        """Types a hangtrace command. The shell prints its exit status when it ends or stops."""
        command = shlex.join([harness.TOOL, *map(str, args)])
        self.type(f"clear; {before} {command}; echo status=$?")

    def type(self, line: str) -> None:
        self.tmux("send-keys", "-l", "--", line)
        self.press("Enter")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", "--", *keys)

    def screen(self, styled: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *(["-e"] if styled else []))

    def property(self, name: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def program(self) -> int:
        """The process that the shell has started."""
        shell = self.property("pane_pid")
        return int(Path(f"/proc/{shell}/stat").read_text().rpartition(") ")[2].split()[5])

    def expect(self, *patterns: str, absent: str = "(?!)") -> str:
        """Waits for a screen on which every pattern matches and `absent` does not."""
        def probe() -> str | None:
            screen = self.screen()
            fits = all(re.search(pattern, screen, re.M) for pattern in patterns)
            return screen if fits and not re.search(absent, screen, re.M) else None

        try:
            return harness.wait_until(probe, f"{patterns} without {absent}")
        except AssertionError as failure:
            raise AssertionError(f"{failure} on this screen:\n{self.screen()}") from None
