"""Hangs in real software. The first screen of each output must tell who is stuck, on which line of
the user's code, waiting for what, held since where, and what to try."""

import html
import json
import os
import re
import signal
from pathlib import Path

import harness
from harness import Json, Target, hangtrace, wait_until
from terminal import Terminal

ORDER = "in the same order"


def line_of(target: Target, comment: str) -> str:
    """A pattern for the file and line of the program that ends with `comment`."""
    source = target.program.case.source
    lines = source.read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if line.endswith(comment)]
    return rf"{source.name}:{number}\b"


def first_screen(text: str) -> str:
    """The lines that fit a terminal of 80x24, which wraps the long ones."""
    rows, shown = 0, []
    for line in text.splitlines():
        rows += max(1, -(-len(line) // 80))
        if rows > 24:
            break
        shown.append(line)
    return "\n".join(shown)


def top_of_page(page: str) -> str:
    """The text of a web page before its first section."""
    top = page.partition("<body>")[2].partition("<h2>")[0]
    return html.unescape(re.sub(r"<[^>]*>", "", top))


class FirstScreen(harness.TestCase):
    def save(self, target: Target, path: Path) -> Json:
        parsed = harness.report("--tree", target.pid)
        path.write_text(json.dumps(parsed))
        return parsed

    def capture(self, target: Target, settled: str) -> tuple[Path, Json]:
        """Saves the first report in which a summary has the words `settled`."""
        path = self.folder() / "report.json"

        def probe() -> Json | None:
            parsed = self.save(target, path)
            causes = parsed["findings"] + parsed["leads"]
            return parsed if any(settled in cause["summary"] for cause in causes) else None

        return path, wait_until(probe, f"'{settled}'", limit=60)

    def show(self, path: Path, *options: str) -> str:
        return hangtrace("view", *options, path).stdout

    def assert_written(self, path: Path, facts: list[str]) -> None:
        for name, screen in (("text", first_screen(self.show(path))),
                             ("html", top_of_page(self.show(path, "--format", "html")))):
            with self.subTest(name):
                self.assertEqual([fact for fact in facts if not re.search(fact, screen)], [],
                                 f"missing from:\n{screen}")

    def assert_viewed(self, path: Path, facts: list[str]) -> None:
        # A sentence may be wrapped at any space.
        patterns = [fact.replace(" ", r"\s+") for fact in facts]
        for size in (80, 24), (200, 50):
            with self.subTest(size), Terminal(self.folder(), *size) as terminal:
                terminal.run("view", path)
                terminal.expect(*patterns)

    def assert_lock_order_bug(self, target: Target, jobs: tuple[str, str], locks: tuple[str, str],
                              victim: str, victim_count: int) -> Path:
        """Two `jobs` have taken `locks` in opposite orders. Comments mark their lines."""
        path, parsed = self.capture(target, f"{victim_count} more are stuck")
        finding = parsed["findings"][0]
        ids = [rf"\b{tid}\b" for tid in finding["threads"]]
        ids += [rf"task {task['id']}\b" for task in finding["tasks"]]
        self.assertEqual(len(ids), 2)
        facts = ["DEADLOCK", *ids, *locks, ORDER,
                 *(line_of(target, f"{job} {verb}") for job in jobs for verb in ("takes", "waits"))]
        self.assert_written(path, [*facts, line_of(target, f"{victim} waits")])
        self.assert_viewed(path, facts)
        graph = self.show(path, "--format", "html").partition("<svg")[2].partition("</svg>")[0]
        for job in jobs:
            self.assertRegex(graph, line_of(target, f"{job} waits") + "</text>")
        return path

    def test_a_cxx_service_with_unnamed_threads_and_long_templates(self):
        program = self.build("programs/storage_server")
        path = self.assert_lock_order_bug(self.start(program), ("rebalance", "compact"),
                                          ("index_mutex_", "journal_mutex_"), "lookup", 20)
        text = self.show(path)
        self.assertRegex(text, r"20 threads \(storage-server \d+, \d+, \.\.\.\)")
        self.assertRegex(text, r"#\d+ +acme::storage::ShardedTable<\.\.\.>::rebalance ")
        self.assertRegex(text, r"#\d+ +main::\{lambda\} ")
        self.assertLess(max(map(len, re.findall(r"(?m)^  #.*", text))), 140)
        self.assertIn("ShardedTable<std::", self.show(path, "--no-group"))

        idle = self.start(program, "idle")
        facts = ["HEALTHY", r"25 threads \(storage-server \d+, \d+", "has_jobs_",
                 line_of(idle, "workers rest"), line_of(idle, "main rests")]
        wait_until(lambda: all(thread["wait"] for thread in harness.threads(self.save(idle, path))),
                   "all threads to rest")
        self.assert_written(path, facts)

    def test_a_qt_pool_whose_jobs_wait_inside_the_library(self):
        target = self.start("programs/qt_pool")
        path, _ = self.capture(target, "nothing is left to wake")
        places = [line_of(target, "main waits"), line_of(target, "jobs wait")]
        self.assert_written(path, [places[0], f"{places[1]}, inside QSemaphore::acquire", "Hint"])
        self.assert_viewed(path, [*places, "Hint"])
        # QWaitCondition::wait has released the pool's mutex.
        self.assertNotIn("holds", self.show(path))

    def test_gunicorn(self):
        self.assert_lock_order_bug(self.start("programs/gunicorn_shop"), ("checkout", "restock"),
                                   ("cart_lock", "stock_lock"), "browse", 2)

    def test_a_go_server(self):
        path = self.assert_lock_order_bug(self.start("programs/go_shop"), ("checkout", "restock"),
                                          ("cartMu", "stockMu"), "browse", 10)
        self.assertRegex(self.show(path), r"a client on descriptor \d+ \(.* at web\.sock\)")

    def test_a_jvm(self):
        self.assert_lock_order_bug(self.start("programs/JavaShop"), ("checkout", "restock"),
                                   (r"JavaShop\$Cart", r"JavaShop\$Stock"), "browse", 6)

    def test_postgresql_behind_an_idle_transaction(self):
        server = self.start("programs/postgres_idle_transaction")
        # Its backends have sessions of their own, and its shared memory would outlive a SIGKILL.
        self.addCleanup(wait_until, lambda: harness.state_of(server.pid) in ("", "Z"), "its exit")
        self.addCleanup(os.kill, server.pid, signal.SIGQUIT)
        path, parsed = self.capture(server, "12 workers")
        [holder] = [process["pid"] for process in parsed["processes"]
                    if process["command"][0].endswith("idle in transaction")]
        facts = ["NO HANG PROVEN", "12 workers", "UPDATE waiting", rf"\b{holder}\b",
                 "idle in transaction", "pg_blocking_pids"]
        self.assert_written(path, [*facts, "LockAcquireExtended", r"\) wait for descriptor"])
        self.assert_viewed(path, facts)

        found = self.show(path, "--grep", "idle in transaction")
        self.assertRegex(found, rf"(?m)^postgres \({holder}\) .*idle in transaction")
        self.assertEqual(found.count("  #0 "), 1)
        self.assertRegex(self.show(path), r"(?m)^\d+ threads in .*UPDATE waiting")
