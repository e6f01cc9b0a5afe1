"""Each hold has the line that took it, or none. The truths are model-labelled, from the sources."""

import os
import re
from pathlib import Path

import harness
from terminal import Terminal
from test_cores import CoreTest, view

FIRST = {"left right": ("take_both", "(first)")}

# For each case in locks/: threads, and the function and text of the line on which each took the one
# lock that it holds. A thread that is not listed holds nothing.
TRUTH = {
    "abba": FIRST, "absl_mutex": FIRST, "errorcheck_and_robust": FIRST, "glib_mutex": FIRST,
    "heap_and_struct": FIRST, "musl_recursive": FIRST, "musl_rwlock": FIRST, "musl_static": FIRST,
    "openmp_lock": FIRST, "priority_inheritance": FIRST, "priority_inheritance_all_refused": FIRST,
    "raw_futex": FIRST, "recursive": FIRST, "spinlock_cycle": FIRST, "three_state_futex": FIRST,
    "yielding_spinlock": FIRST,
    "condvar_holding_outer": {"consumer": ("consumer_main", "_lock(&session_lock")},
    "condvar_reacquire": {"main": ("main", "_lock(&inner_lock"),
                          "waiter": ("waiter_main", "_lock(&outer_lock")},
    "dlopen_constructor": {"main": ("main", "dlopen("),
                           "resolver": ("resolver_main", "_lock(&registry_lock")},
    "exit_joins_worker": {"main": ("main", "held(")},
    "glib_bystanders": {"keeper": ("keeper_main", "acquire(")},
    "holder_reads_stdin": {"prompter": ("prompter_main", "_lock(&settings_lock")},
    "join_while_holding": {"main": ("shut_down", "_lock(&pool_lock")},
    "musl_bystanders": {"keeper": ("keeper_main", "acquire(")},
    "once_recursion": {"main": ("log_line", "pthread_once(")},
    "ring_of_five": {"diner0 diner1 diner2 diner3 diner4": ("dine", "forks[seat]")},
    "rust_mutex": {"left right": ("take_both", "first.lock()")},
    "rust_relock_in_match": {"worker": ("closure", "match queue")},
    "rust_rwlock": {"reader": ("closure", "CONFIG.read"), "writer": ("closure", "ROUTES.write")},
    "rust_rwlock_writer_queued": {"keeper": ("closure", "let config")},
    "rwlock_inlined_upgrade": {"main": ("main", "reading(")},
    "rwlock_reader_behind_writer": {"main": ("main", "_rdlock(")},
    "rwlock_reader_held": {"reader": ("reader_main", "_rdlock("),
                           "writer": ("writer_main", "_lock(&journal_lock")},
    "rwlock_upgrade": {"main": ("look_up", "_rdlock(")},
    "rwlock_writer_held": {"left": ("left_main", "wrlock(&config"),
                           "right": ("right_main", "wrlock(&routes")},
    "self_relock": {"main": ("cache_insert", "_lock(&cache_lock")},
    "signal_handler_malloc": {"main": ("main", "malloc_stats(")},
    "signal_handler_mutex": {"main": ("write_log", "_lock(&log_lock")},
    "static_guard_cycle": {"main": ("get_config", "static"), "loader": ("get_logger", "static")},
    "std_library": {"left": ("query", "journal("), "right": ("rebuild", "index(")},
    "stdio_flockfile": {"left": ("left_main", " flockfile("),
                        "right": ("right_main", "_lock(&state_lock")},
    "syslog_in_signal_handler": {"main": ("main", "starting")},
    "timed_cycle": {"left": ("left_main", "_lock(&lock_a"),
                    "right": ("right_main", "_lock(&lock_b")},
    "two_cycles_with_bystanders": {
        "middle db-left db-right net-left net-right": ("play", "_lock(role->holds")},
    "guard_that_does_not_own": {},
    "owner_exited_with_idle_workers": {},
}


def line_of(hold):
    place = hold.get("taken_at") or {}
    if not place.get("line"):
        return None
    return place["function"], Path(place["file"]).read_text().splitlines()[place["line"] - 1]


def holds_by_thread(parsed):
    return {thread["name"]: [line_of(hold) for hold in thread["holds"]]
            for thread in harness.threads(parsed) if thread.get("holds")}


class LockCases(harness.TestCase):
    def check(self, name, truth):
        expected = {thread: site for threads, site in truth.items() for thread in threads.split()}
        target = self.start(f"locks/{name}")

        def settled():
            parsed = harness.report("--args", "--watch", "0.05", target.pid)
            found = holds_by_thread(parsed)
            return parsed["findings"] and found.keys() >= expected.keys() and [found]

        found, = harness.wait_until(settled, "each holder to have a hold")
        self.assertEqual(found.keys(), expected.keys())
        for thread, (function, text) in expected.items():
            site, = found[thread]
            self.assertIsNotNone(site, thread)
            self.assertIn(function, site[0])
            self.assertIn(text, site[1])

    def test_every_hold_has_its_line(self):
        for name, truth in TRUTH.items():
            source, = (harness.ROOT / "tests/cases/locks").glob(f"{name}.*")
            if "arch: x86_64" in source.read_text() and os.uname().machine != "x86_64":
                continue
            with self.subTest(name):
                try:
                    self.check(name, truth)
                finally:
                    self.doCleanups()


class WaysToTake(harness.TestCase):
    def check(self, target):
        source = target.program.case.source.read_text()
        harness.wait_until(lambda: all(harness.state_of(int(task.name)) == "S" for task in
                                       Path(f"/proc/{target.pid}/task").iterdir()), "all to sleep")
        found = holds_by_thread(harness.report("--args", "--stop-all", "--watch", 0, target.pid))
        for thread in re.findall(r"START\((\w+)\)[,;]", source):
            lines = [site[1] for site in found.get(thread, []) if site]
            required = [line for line in source.splitlines()
                        for _ in range(line.count(f"holds {thread}"))]
            with self.subTest(thread=thread):
                self.assertEqual(sorted(line for line in lines if f"may hold {thread}" not in line),
                                 sorted(required))
        self.assertFalse({"released", "freed", "passed_on"} & found.keys())

    def test_compilers_and_optimisation(self):
        for compiler in ("gcc", "clang"):
            program = self.build(f"programs/ways_to_take@{compiler}")
            for build in ("prog", "unoptimized"):
                with self.subTest(compiler=compiler, build=build):
                    (program.folder / build).replace(program.path)
                    self.check(self.start(program))

    def test_only_culprits_by_default(self):
        target = self.start("programs/ways_to_take@gcc")
        self.assertEqual(holds_by_thread(harness.report("--watch", 0, target.pid)), {})


class Shown(CoreTest):
    HOLD = r"holds Registry::mu_, taken at .*same_member_name.cc:41"

    def deadlocked(self, target):
        harness.wait_until(lambda: harness.report(target.pid)["verdict"] == "deadlock", "the hang")
        return target

    def test_html_and_the_view(self):
        self.need("tmux")
        target = self.deadlocked(self.start("holders/same_member_name"))
        self.assertRegex(harness.hangtrace("dump", "--format", "html", target.pid).stdout,
                         self.HOLD)
        terminal = self.enterContext(Terminal(self.folder()))
        terminal.run(target.pid)
        terminal.expect(self.HOLD)

    def test_a_core(self):
        target = self.deadlocked(self.start_dumpable("holders/same_member_name"))
        timer, io = target.tid("timer"), target.tid("io")
        found = {thread["tid"]: thread["holds"]
                 for thread in harness.threads(view(self.kernel_dump(target)))}
        self.assertIn("the registry first", line_of(found[timer][0])[1])
        self.assertIn("the session first", line_of(found[io][0])[1])
