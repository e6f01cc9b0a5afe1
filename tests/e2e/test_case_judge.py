"""The checker of cases must be able to fail."""

import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "bin"))
from case_judge import judge  # noqa: E402
from hang_cases import Case  # noqa: E402

NAMES = {1: "left", 2: "right", 3: "bystander"}
TRUTH = {"verdict": ["deadlock"], "cycle": ["left right"]}


def finding(kind, *threads):
    return {"kind": kind, "threads": list(threads), "summary": kind}


def faults(truth, *findings, leads=(), text=""):
    threads = [{"tid": tid, "name": name, "stack": 0} for tid, name in NAMES.items()]
    report = {"verdict": findings[0]["kind"] if findings else "healthy",
              "findings": list(findings), "leads": list(leads),
              "processes": [{"pid": 1, "threads": threads, "stacks": [{"frames": []}]}]}
    found = judge(Case(Path("none.c"), truth), report, text, int(bool(findings)))
    return len(found.wrong), len(found.missed)


class Judge(unittest.TestCase):
    def test_true_report_passes(self):
        self.assertEqual(faults(TRUTH, finding("deadlock", 1, 2)), (0, 0))

    def test_false_finding_below_the_top_is_wrong(self):
        for extra in finding("stalled", 3), finding("deadlock", 1):
            self.assertEqual(faults(TRUTH, finding("deadlock", 1, 2), extra), (1, 0))

    def test_idle_thread_is_wrong_in_a_finding_and_missed_in_a_lead(self):
        truth = {"idle": ["bystander"]}
        self.assertEqual(faults(truth, finding("stalled", 3)), (1, 0))
        self.assertEqual(faults(truth, leads=[finding("cycle", 3)]), (0, 1))

    def test_text_directives(self):
        truth = {"says": ["Cause"], "never": ["timeout"]}
        self.assertEqual(faults(truth, text="the cause"), (0, 0))
        self.assertEqual(faults(truth, text="\n" * 24 + "the cause, with a timeout"), (1, 1))
