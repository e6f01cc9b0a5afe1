"""Which test hung, in real suites. A comment marks the line that each must be found at."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import harness
from harness import PATIENCE, ROOT, TOOL, Json, hangtrace, report, wait_until

SUITES = ROOT / "tests/e2e/suites"
JARS = Path("/usr/share/java")
FINDING = ("--confirm", "0.2", "2m")
IDLE = ("--no-early", "--idle", "2", "2m")
LIMIT = ("--no-early", "1h")  # SIGALRM brings it forward


def line_of(source: str, mark: str) -> int:
    line, = (number for number, text in enumerate((SUITES / source).read_text().splitlines(), 1)
             if text.endswith((f"// {mark}", f"# {mark}")))
    return line


class SuiteCase(harness.TestCase):
    def compile(self, source: str, *command: object) -> Path:
        program = self.folder() / "shop"
        subprocess.run([*map(str, command), "-o", str(program)], check=True, cwd=SUITES)
        self.source = source
        return program

    def end(self, how: tuple[str, ...], *command: object, tests: int = 1) -> Json:
        """The report of a command that hangtrace ends. LIMIT comes once `tests` have begun."""
        folder = self.folder()
        with open(folder / "log", "w") as log:
            run = self.spawn(TOOL, "run", "--report-dir", folder, "--junit", folder / "junit.xml",
                             "--report-budget", "2m", *how, *command, cwd=SUITES, stderr=log,
                             env=os.environ | {"GITHUB_ACTIONS": "true"})
        if how == LIMIT:
            start = time.monotonic()
            wait_until(lambda: len(report("--tree", "--watch", "0", run.pid)["tests"]) == tests,
                       "the tests to begin", 120)
            # A test is stuck once it has rested for half of the run.
            half = time.monotonic() - start + 1
            wait_until(lambda: time.monotonic() - start > 2 * half, "the second half", 300)
            run.send_signal(signal.SIGALRM)
        status = run.wait(180 * PATIENCE)
        self.log = (folder / "log").read_text().splitlines()
        self.assertEqual(status, 124, self.log)
        self.headline = next(line for line in self.log if line.startswith("hangtrace: "))
        self.junit, = ElementTree.parse(folder / "junit.xml").iter("testcase")
        saved, = folder.glob("*.json")
        self.shown = hangtrace("view", "--format", "text", saved).stdout
        parsed: Json = json.loads(saved.read_text())
        return parsed

    def assert_hung(self, parsed: Json, name: str, mark: str, part: str | None = None) -> None:
        """That test alone is named, in every output."""
        line = line_of(self.source, mark)
        self.assertEqual([(test["name"], test["part"], Path(test["file"] or "").name, test["line"])
                          for test in parsed["tests"] if test["hung"]],
                         [(name, part, self.source, line)], self.shown)
        for text in (self.headline, self.shown.splitlines()[1]):
            self.assertIn(f"{self.source}:{line}", text)
            self.assertIn(name, text)
        self.assertEqual((self.junit.get("name"), Path(self.junit.attrib["file"]).name,
                          self.junit.get("line")), (name, self.source, str(line)))
        annotation, = (text for text in self.log if "title=hangtrace%3A test " in text)
        self.assertIn(f"{self.source},line={line}::", annotation)


class Native(SuiteCase):
    def test_googletest(self) -> None:
        for level in ("-O0", "-O2"):
            shop = self.compile("shop_gtest.cc", "g++", "-g", level, "shop_gtest.cc", "-lgtest",
                                "-lgtest_main", "-pthread")
            for name, mark, part in (("Shop.Joins", "joins", None), ("Till.Opens", "fixture", None),
                                     ("Till.Closes", "twin", None),
                                     ("Safe.Locks", "set-up", "SetUp"),
                                     ("Small/Coins.Count/0", "parameter", None),
                                     ("Prices/0.Add", "typed", None),
                                     ("Any/Taxes/0.Round", "typed pattern", None)):
                with self.subTest(name, level=level):
                    self.assert_hung(self.end(FINDING, shop, f"--gtest_filter={name}"), name, mark,
                                     part)
        self.assert_hung(self.end(FINDING, shop), "Shop.Refunds_twice", "tail call")
        self.assertIn("the test that hung is", self.headline)
        for how in (IDLE, LIMIT):
            self.assert_hung(self.end(how, shop, "--gtest_filter=*Sleeps"), "Shop.Sleeps", "sleeps")

        test, = self.end(LIMIT, shop, "--gtest_filter=*Computes")["tests"]
        self.assertFalse(test["hung"])
        self.assertIn("still working; the test under way is Shop.Computes", self.headline)

        hung = self.spawn(shop, "--gtest_filter=Shop.Joins")
        wait_until(lambda: report(hung.pid)["findings"], "the deadlock")
        self.assertIn("\nThe test that hung is Shop.Joins at shop_gtest.cc:",
                      hangtrace("dump", hung.pid).stdout)

    def test_catch2_and_doctest(self) -> None:
        for source in ("shop_catch.cc", "shop_doctest.cc"):
            with self.subTest(source):
                shop = self.compile(source, "g++", "-g1", source, "-pthread")
                self.assert_hung(self.end(FINDING, shop), f"{source}:{line_of(source, 'plain')}",
                                 "plain")

    def test_rust(self) -> None:
        long_name = "tests::refunds_twice_with_a_long_name"
        for rustc in {"/usr/bin/rustc", shutil.which("rustc")}:
            with self.subTest(rustc):
                shop = self.compile("shop.rs", rustc, "-g", "--test", "shop.rs")
                self.assert_hung(self.end(FINDING, shop, "--test-threads=1", "refunds"), long_name,
                                 "plain")
                self.assert_hung(self.end(IDLE, shop, "--test-threads=2", "joins"),
                                 "tests::joins", "joins")
                parsed = self.end(LIMIT, shop, "--test-threads=3", "refunds", "naps", "computes",
                                  tests=3)
                self.assert_hung(parsed, long_name, "plain")
                self.assertIn("tests::naps", [test["name"] for test in parsed["tests"]])

                shop = self.compile("shop.rs", rustc, "-O", "--test", "shop.rs")
                test, = self.end(IDLE, shop, "--test-threads=2", "refunds")["tests"]
                self.assertEqual((test["name"], test["hung"]), (long_name, True))


class Python(SuiteCase):
    def test_pytest(self) -> None:
        self.source = "shop_pytest.py"
        pytest = (sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "--rootdir=.",
                  self.source, "-k")
        method = "shop_pytest.py::TestTill::test_counts[a dime]"
        self.assert_hung(self.end(IDLE, *pytest, "passes or counts"), method, "method")
        self.assert_hung(self.end(IDLE, *pytest, "locks"), "shop_pytest.py::test_locks", "set-up",
                         "setup")
        self.assert_hung(self.end(IDLE, *pytest, "closes"), "shop_pytest.py::test_closes",
                         "tear-down", "teardown")
        test, = self.end(IDLE, *pytest, "awaits")["tests"]
        self.assertEqual((test["name"], test["hung"], Path(test["file"]).name),
                         ("shop_pytest.py::test_awaits", True, self.source))

        # One worker hangs while the other computes.
        self.assert_hung(self.end(LIMIT, *pytest, "counts or computes", "-n2", tests=2), method,
                         "method")

    def test_unittest(self) -> None:
        self.source = "shop_unittest.py"
        for name, mark, part in (("Till.test_opens", "plain", None),
                                 ("Safe.test_locks", "set-up", "setUp")):
            parsed = self.end(IDLE, sys.executable, "-B", "-m", "unittest",
                              f"shop_unittest.{name}")
            self.assert_hung(parsed, f"shop_unittest.{name}", mark, part)


class Managed(SuiteCase):
    def test_go(self) -> None:
        shop = self.compile("shop_test.go", "go", "test", "-c", "shop_test.go")
        self.assert_hung(self.end(IDLE, shop, "-test.timeout=1h"), "TestRefunds", "plain")
        self.assert_hung(self.end(IDLE, shop, "-test.timeout=1h", "-test.run=Turn|Coins"),
                         "TestCoins/a_dime", "subtest")

    def test_junit(self) -> None:
        self.source = "ShopTest.java"
        classes = self.folder()
        jars = [jar for pattern in ("junit4", "hamcrest", "junit-jupiter-*[a-z]", "picocli",
                                    "junit-platform-*[a-z]", "apiguardian-api", "opentest4j",
                                    "open-test-reporting-*[a-z]")
                for jar in JARS.glob(f"{pattern}.jar")]
        path = os.pathsep.join(map(str, [classes, *jars]))
        subprocess.run(["javac", "-cp", path, "-d", classes, SUITES / self.source], check=True)
        self.assert_hung(self.end(IDLE, "java", "-cp", path, "org.junit.runner.JUnitCore",
                                  "ShopTest$Four"), "ShopTest$Four.refunds", "four")
        self.assert_hung(self.end(IDLE, "java", "-cp", path,
                                  "org.junit.platform.console.ConsoleLauncher", "-c",
                                  "ShopTest$Five"), "ShopTest$Five.refunds", "five")
