"""Goroutines' holders in other kinds of build and in cores, and what the watchdog makes of them."""

import unittest

import harness
from harness import ROOT, hang_cases, hangtrace
from test_cores import CoreTest, view

RING = {"main.inLoop", "main.inClosure", "main.byInterface", "main.byHelper", "main.asWriter",
        "main.asReader", "main.inOnce"}

# In each of the last three, all goroutines are blocked for far longer than --confirm.
TESTS = """
package waits

import ("context"; "sync"; "testing"; "time")

const pause = 1500 * time.Millisecond

type store struct{ mu sync.RWMutex; n int }

func (s *store) get() int { s.mu.RLock(); defer s.mu.RUnlock(); return s.n }
func (s *store) add()     { s.mu.Lock(); defer s.mu.Unlock(); s.n = s.get() + 1 }

func TestRelock(t *testing.T) { new(store).add() }

func TestLostSignal(t *testing.T) {
    changed := sync.NewCond(new(sync.Mutex))
    changed.L.Lock()
    changed.Signal()
    changed.Wait()
}

func TestSlowTimer(t *testing.T) { <-time.After(pause) }

func TestSlowDeadline(t *testing.T) {
    limited, cancel := context.WithTimeout(context.Background(), pause)
    defer cancel()
    <-limited.Done()
}

func TestSlowHandoff(t *testing.T) {
    mu := new(sync.Mutex)
    mu.Lock()
    time.AfterFunc(pause, mu.Unlock)
    mu.Lock()
}
"""


class GoWaits(CoreTest):
    def build_go(self, source, command):
        if harness.PREBUILT:
            self.skipTest("there is no compiler here")
        self.need("go")
        program = harness.Program(hang_cases.Case(source, {"build": [command]}),
                                  self.folder() / "case")
        hang_cases.build(program.case, program.folder)
        return program

    def build_ring(self, flags):
        return self.build_go(ROOT / "tests/cases/go/go_release_styles.go",
                             f"go build {flags} -o {{exe}} {{src}}")

    def assert_ring(self, parsed):
        names = {task["id"]: task["name"] for task in parsed["processes"][0]["tasks"]}
        finding = parsed["findings"][0]
        self.assertEqual(finding["kind"], "deadlock")
        self.assertEqual({names[task["id"]] for task in finding["tasks"]}, RING)

    def test_without_inlining_every_defer_is_linked_and_every_unlock_a_call(self):
        self.assert_ring(harness.report(self.start(self.build_ring("-gcflags='-N -l'")).pid))

    def test_a_core_has_the_same_cycle(self):
        target = self.start_dumpable(self.build_ring("-ldflags='-s -w'"), "GOTRACEBACK=crash")
        harness.report(target.pid)  # it returns once the ring has stood still
        self.assert_ring(view(self.kernel_dump(target)))

    def test_the_watchdog_ends_hung_tests_and_leaves_slow_ones(self):
        source = self.folder() / "waits_test.go"
        source.write_text(TESTS)
        program = self.build_go(source, "go test -c -o {exe} {src}")

        def run(pattern):
            return hangtrace("run", "--confirm", "0.2", "--", program.path, "-test.timeout=10m",
                             f"-test.run={pattern}")

        for test, words in (("TestRelock", r"DEADLOCK .* it holds itself"),
                            ("TestLostSignal", r"ABANDONED .* Cond")):
            with self.subTest(test):
                done = run(test)
                self.assertEqual(done.returncode, 124, done.stderr)
                self.assertRegex(done.stderr, words)
                self.assertIn(test, done.stderr)
        done = run("TestSlow")
        self.assertEqual((done.returncode, done.stdout), (0, "PASS\n"), done.stderr)


if __name__ == "__main__":
    unittest.main()
