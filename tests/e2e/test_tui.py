"""The interactive view, driven in tmux against real hung processes."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import harness
from harness import ROOT
from terminal import Terminal

SAVED = ROOT / "tests/e2e/reports/schema-1.json"
COLOR = r"\x1b\[[0-9;]*[34][0-7]m"


class ViewCase(harness.TestCase):
    def open(self, *args, size=(80, 24), before=""):
        self.need("tmux")
        terminal = self.enterContext(Terminal(self.folder(), *size))
        terminal.run(*args, before=before)
        return terminal

    def line(self, target, text):
        """A pattern for the place of the one line of the target's source that has `text`."""
        source = target.program.case.source
        [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                    if text in line and not line.startswith(("#", "//"))]
        return re.escape(f"{source.name}:{number}")


class TwoCycles(ViewCase):
    """This one also runs in the arm64 guest."""

    def test_finding_the_way_around(self):
        target = self.start("locks/two_cycles_with_bystanders")
        view = self.open(target.pid)
        view.expect(r"\A DEADLOCK in \d+", r"And 1 more finding",
                    r"^>!db-left +\d+ +mutex index_lock +db-right .*bystanders.c:\d+$",
                    r"^ !net-right +\d+ +mutex socket_lock +net-left",
                    r"^ \+queued0 +×20 +mutex table_lock +db-left", r"Culprit: db-left",
                    r"#\d+ +play +two_cycles_with_bystanders.c:\d+", r"\? help +q quit")
        for status in Path(f"/proc/{target.pid}/task").glob("*/status"):
            self.assertRegex(status.read_text(), r"State:\tS(.|\n)*TracerPid:\t0\n")

        view.press("j", "Down", "j", "j")
        view.expect(r"^>\+queued0", r"Stuck: 20 threads")
        view.press("w")
        view.expect(r"^>!db-left")
        view.press("w")
        view.expect(r"^>!db-right", r"Culprit: db-right")
        view.press("b", "b", "Enter", "j", "j")
        view.expect(r"^ -queued0", r"^> +queued1 ", r"Stuck: queued1 \(")
        view.press("Left", "t")
        view.expect(r"╔▶ db-left .*\n ║  └─ 20 threads .*\n ╚▶ db-right",
                    r"└─ middle .*\n ║     └─ tail .*\n ║        └─ main")
        view.press("c")
        view.expect(r"Behind them: 20 threads", r"Hint: ")
        view.press("q", "?")
        view.expect(r"jump to the holder")
        view.press("q")
        view.expect(r"╔▶ db-left", r"q back")
        view.press("q")
        view.expect(r"Stuck: 20 threads", r"q quit")
        view.press("q")
        view.expect(r"^status=1$")


class FirstScreen(ViewCase):
    """Who, on which line, waiting for what, held since where, and what to try: with no key."""

    def test_unnamed_threads_and_long_templates(self):
        target = self.start("programs/sharded_store")
        taken, waits = self.line(target, "the first shard"), self.line(target, "the second shard")
        saved = self.folder() / "report.json"
        harness.hangtrace("dump", "-o", saved, target.pid)
        one, other = json.loads(saved.read_text())["findings"][0]["threads"]
        everywhere = [rf"^>!prog +{one} +mutex \S+ +{other} .*{waits}$",
                      rf"^ !prog +{other} +mutex \S+ +{one} .*{waits}$",
                      rf"^ +prog +{target.pid} .* to exit +({one}|{other}) ",
                      rf"took it at {taken}", rf"holds \S+, taken at {taken}",
                      r"\d library frames under", r"#\d+ +\S*move_entries_to",
                      r"> +\d+ +std::lock_guard<std::mutex> theirs", r"^ Hint: .*same order"]

        self.open("view", saved).expect(*everywhere, absent=r"#0 ")
        self.open("view", saved, size=(110, 24)).expect(rf"^>!.* …\S*move_entries_to {waits}$")
        view = self.open("view", saved, size=(200, 50))
        view.expect(*everywhere, rf"╔▶ prog \({one}\).*{taken}", rf"╚▶ prog \({other}\).*{taken}",
                    r"─ 14 threads .*hot\S+, with 56 more behind", absent=r"#0 ")
        view.press("t")
        view.expect(r"└─ 4 threads .*sessions\[3\]", absent=r"more behind")

    def test_a_lead(self):
        target = self.start("leads/async_destructor_before_stop")
        self.open(target.pid).expect(
            r"\A NO HANG PROVEN", r"^>\?flusher .*stop\.changed +waker main .*stop\.cc:\d+$",
            r"main \(\d+\) would signal it at", r"> +\d+ +stop\.changed\.wait", r"^ Hint: ",
            absent=r"^.!")

    def test_python(self):
        target = self.start("python/account_transfer")
        waits = self.line(target, "with target.balance_lock")
        self.open(target.pid).expect(
            rf"^>!Thread-\d \(pay\) +\d+ .*balance_lock\S* +\d+ .*{waits}$",
            rf"took it at {self.line(target, 'with self.balance_lock')}", r"^ Hint: ")


class Live(ViewCase):
    def test_thread_sanitizer_with_170_threads(self):
        view = self.open(self.start("sanitizer/tsan_partial_170").pid)
        view.expect(r"\A STALLED", r"^>!reporter",
                    r"^ \+leaver\d+ +×160 .*thread registry +reporter",
                    r"touch_shared +roles.h:\d+")
        view.press("j")
        view.expect(r"holder inferred: its frame #\d+")

    def test_a_cycle_across_processes(self):
        target = self.start("processes/flock_cycle")
        view = self.open("--tree", target.pid, size=(160, 44))
        view.expect(r"PROCESS", r"╔▶ left .*b\.lock.* held by right",
                    r"╚▶ right .*a\.lock.* held by left", r"> +\d+ +check\(flock\(open\(second")
        view.press("w")
        view.expect(rf"^>!right +{target.tid('right')} ")

    def test_5000_threads(self):
        target = self.start("programs/throng", 5000)
        view = self.open(target.pid)
        view.expect(r"^>!left", r"^ !right", r"^ \+queued\d+ +×5000 +mutex lock_a +left")
        view.press("u", "G")
        view.expect(r" 5005/5005$")
        view.type("/queued4321")
        view.expect(rf"^> queued4321 +{target.tid('queued4321')} ")
        view.press("u", "g")
        view.type("\\queued499")
        view.expect(r"^>\+queued499\d? +×11 ", r"\[filter: queued499\]", absent=r"!left")
        view.press("w")
        view.expect(r"^>!left", absent=r"\[filter")
        view.type("/no_such_thing")
        view.expect(r"No thread has 'no_such_thing'")

    def test_refreshing_saving_and_the_target_exiting(self):
        target = self.start("programs/throng", 3)
        view = self.open(target.pid, size=(120, 40))
        view.expect(r"^ +\\x1b\[2J\\n<b>\"\\xff;é +\d+ ")
        view.type("/queued1")
        view.press("r", "s")
        view.expect(r"^> +queued1 ", r"^ +ticker .* moved ", rf"Saved hangtrace-{target.pid}\.json")
        view.press("s")
        view.expect(rf"Saved hangtrace-{target.pid}-2\.json")
        view.type("Sreport.html")
        view.expect(r"Saved report\.html")
        self.assertIn("<svg", (view.folder / "report.html").read_text())
        saved = json.loads((view.folder / f"hangtrace-{target.pid}.json").read_text())
        self.assertEqual(saved["verdict"], "deadlock")

        view.press("a")
        view.expect(r"\[auto-refresh\]")
        os.kill(target.pid, signal.SIGKILL)
        view.expect(r"\[EXITED.*DEADLOCK", r"^> +queued1 ", absent=r"auto-refresh")

    def test_a_long_look_shows_progress_and_can_be_interrupted(self):
        view = self.open("--watch", "10m", self.start("sanitizer/tsan_partial_170").pid)
        view.expect(r"watching.*Esc interrupts")
        view.press("Escape")
        view.expect(r"^hangtrace: .*interrupted", r"^status=2$")

    def test_a_missing_process_is_one_line_on_the_normal_screen(self):
        self.open(2**22 + 1).expect(r"\Ahangtrace: .*\n(.*\n)?status=2$")


class Manners(ViewCase):
    def open_saved(self, **options):
        view = self.open("view", SAVED, **options)
        view.expect(r"^>!left")
        return view

    def modes(self, view):
        settings = subprocess.check_output(["stty", "-F", view.property("pane_tty"), "-g"])
        return settings, *map(view.property, ["alternate_on", "cursor_flag", "keypad_cursor_flag"])

    def test_every_way_out_restores_the_terminal(self):
        view = self.open_saved()
        view.press("q")
        view.expect(r"^status=1$")
        # A shell would repair the modes by itself, so the view runs under one without job control.
        script = view.folder / "wrapper"
        script.write_text('trap : INT; ulimit -c 0; stty -g >before; "$@"; status=$?\n'
                          'stty -g | cmp - before && echo restored $status')
        for ending, status in [("C-c", 1), (signal.SIGTERM, 143), (signal.SIGABRT, 134),
                               (signal.SIGPWR, 158)]:
            with self.subTest(ending):
                view.run("view", SAVED, before="sh wrapper")
                view.expect(r"^>!left")
                if isinstance(ending, str):
                    view.press(ending)
                else:
                    [child] = subprocess.check_output(["pgrep", "-P", str(view.program())]).split()
                    os.kill(int(child), ending)
                view.expect(rf"restored {status}$")
                self.assertEqual(self.modes(view)[1:], ("0", "1", "0"))

    def test_suspending_and_resuming(self):
        view = self.open_saved()
        view.press("C-z")
        view.expect(r"Stopped")
        self.assertEqual(self.modes(view)[1:], ("0", "1", "0"))
        view.type("fg")
        view.expect(r"^>!left")
        view.press("Down")
        view.expect(r"^>!right")

    def test_closing_the_terminal_ends_it_even_under_nohup(self):
        view = self.open_saved(before="trap '' HUP;")
        program = view.program()
        view.tmux("new-window", "cat")
        view.tmux("kill-window", "-t", ":0")
        harness.wait_until(lambda: harness.state_of(program) in ("", "Z"), "the view to end")

    def test_any_size(self):
        view = self.open_saved()
        for width, height in [(1, 1), (5, 2), (20, 5), (200, 3), (3, 60), (170, 50), (40, 12)]:
            view.tmux("resize-window", "-x", width, "-y", height)
            view.press(*"Tab G Tab j Tab NPage ? G q c q f u o G g".split())
        view.tmux("resize-window", "-x", 100, "-y", 40)
        view.press("o", "g")
        view.expect(r"^>!left", r"^─ Who waits for whom ─{79}$")

    def test_the_c_locale_and_no_color(self):
        self.assertRegex(self.open_saved().screen(styled=True), COLOR)
        view = self.open_saved(before="LC_ALL=C NO_COLOR=1")
        self.assertNotRegex(view.screen(styled=True), COLOR)
        view.press("t")
        self.assertTrue(view.expect(r"^ /> left", r"x3 ").isascii())

    def test_a_terminal_that_terminfo_does_not_know(self):
        view = self.open_saved(before="TERM=unheard-of")
        self.assertRegex(view.screen(styled=True), COLOR)
        view.press("Down")
        view.expect(r"^>!right")
        view.press("q")
        view.expect(r"\Astatus=1$")

    def test_a_report_on_standard_input(self):
        view = self.open("view", "-", before=f"cat {SAVED} |")
        view.expect(r"^>!left")
        view.press("j", "r")
        view.expect(r"^>!right", r"A saved report does not change")

    def test_sorting_and_folding(self):
        view = self.open_saved()
        view.expect(r"library frames under pthread_mutex_lock")
        view.press("f", "o")
        screen = view.expect(r"#0 +futex_wait", r"Sorted by name")
        names = re.findall(r"(?m)^[ >][ !+]([a-z]\w+) +[×\d]", screen)
        self.assertEqual(names, ["left", "main", "queued0", "right", "ticker"])

    def test_source_is_read_only_from_regular_files(self):
        folder = self.folder()
        os.mkfifo(folder / "fifo.c")
        (folder / "real.c").write_bytes(b"\tlock(); /* \x1b[2J\xff */\r\n" * 50)
        for name, shown in [("fifo.c", False), ("/dev/zero", False), ("real.c", True)]:
            edited = re.sub(r'"[^"]*throng\.c"', f'"{folder / name}"', SAVED.read_text())
            (folder / "edited.json").write_text(edited)
            screen = self.open("view", folder / "edited.json").expect(r"Culprit", r"q quit")
            self.assertEqual(r"         lock(); /* \x1b[2J\xff */" + "\n" in screen, shown)
