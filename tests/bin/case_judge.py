"""Compares a report with a case's truth: a method for each directive of tests/cases/README.md."""

import fnmatch
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hang_cases import Case

# How much each verdict claims. Claiming more than the truth is a false alarm.
CLAIM = {"healthy": 0, "asleep": 1, "spinning": 2, "stalled": 2, "abandoned": 3, "deadlock": 3}
FIRST_SCREEN = 24  # lines

Json = dict[str, Any]


@dataclass
class Faults:
    wrong: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)


class Judge:
    """Threads and tasks are judged alike. Each has a `key`: its tid, or (pid, id) for a task."""

    def __init__(self, case: Case, report: Json, text: str) -> None:
        self.case, self.report, self.text = case, report, text.lower()
        self.faults = Faults()
        self.threads = [
            party | {"pid": process["pid"], "frames": process["stacks"][party["stack"]]["frames"],
                     "key": party["tid"] if kind == "threads" else (process["pid"], party["id"])}
            for process in report["processes"]
            for kind in ("threads", "tasks") for party in process.get(kind, [])
        ]
        # The kernel cuts a name short, and calls Java's main thread "java".
        involved = case.involved_threads() + " ".join(case.all("idle")).split()
        for thread in self.threads:
            if thread.get("runtime_name") in involved:
                thread["name"] = thread["runtime_name"]
        self.hangs = [f for f in report["findings"] if f["kind"] != "asleep"]
        self.claims = self.hangs + report.get("leads", [])

    def named(self, pattern: str) -> list[Json]:
        found = [t for t in self.threads if fnmatch.fnmatchcase(t["name"], pattern)]
        # A child inherits its parent's name, and stays in the report as a zombie.
        living = {t["name"] for t in found if t.get("state") != "Z"}
        found = [t for t in found if t.get("state") != "Z" or t["name"] not in living]
        if not found:
            self.faults.missed.append(f"no thread named {pattern}")
        return found

    def names_of(self, holder: Json) -> set[str]:
        """A holder without a tid or task is a whole process: any of its threads may release."""
        if holder.get("task") is not None:
            return {t["name"] for t in self.threads if t["key"] == (holder["pid"], holder["task"])}
        if holder.get("tid"):
            return {t["name"] for t in self.threads if t["key"] == holder["tid"]}
        return {t["name"] for t in self.threads if t["pid"] == holder["pid"]}

    def blamed(self, claim: Json) -> list[str]:
        names = {t["key"]: t["name"] for t in self.threads}
        keys = claim["threads"] + [(task["pid"], task["id"]) for task in claim.get("tasks", [])]
        return sorted(names.get(key, "?") for key in keys)

    def is_on_line(self, place: Json, text: str) -> bool:
        lines = self.case.source.read_text().splitlines()
        return (Path(place.get("file") or "").name == self.case.source.name
                and 0 < (place.get("line") or 0) <= len(lines) and text in lines[place["line"] - 1])

    def verdict(self, truth: str) -> None:
        allowed, said = truth.split("|"), self.report["verdict"]
        if said not in allowed:
            alarm = CLAIM[said] >= max(CLAIM[verdict] for verdict in allowed)
            faults = self.faults.wrong if alarm else self.faults.missed
            faults.append(f"verdict {said}, not {truth}")

    def wait(self, directive: str) -> None:
        pattern, kinds, holders = directive.split()
        for thread in self.named(pattern):
            wait = thread.get("wait") or {}
            if wait.get("kind") not in kinds.split("|"):
                self.faults.missed.append(f"{pattern} waits on {wait.get('kind')}, not {kinds}")
            if holders != "?":
                self.holders(pattern, wait, holders)

    def holders(self, waiter: str, wait: Json, truth: str) -> None:
        """A waker may stand for a holder. It claims less, so a false one is only a miss."""
        expected, found = set(truth.split(",")) - {"-"}, set()
        for role, faults in (("holders", self.faults.wrong), ("wakers", self.faults.missed)):
            for party in wait.get(role, []):
                names = self.names_of(party) if party["alive"] else {"dead"}
                found |= names
                if not names & expected and (expected or role == "holders"):
                    who = "/".join(sorted(names)) or "a thread outside the report"
                    faults.append(f"{waiter}: its {role} include {who}, not {truth}")
        if absent := expected - found:
            self.faults.missed.append(f"{waiter}: holder {','.join(sorted(absent))} not named")

    def cycle(self, directive: str) -> None:
        cycles = [self.blamed(f) for f in self.hangs if f["kind"] == "deadlock"]
        if sorted(directive.split()) not in cycles:
            self.faults.missed.append(f"no deadlock finding of exactly: {directive}")

    def culprit(self, directive: str) -> None:
        blamed, patterns = self.blamed(self.claims[0]) if self.claims else [], directive.split()
        others = [n for n in blamed if not any(fnmatch.fnmatchcase(n, p) for p in patterns)]
        if len(others) > 1 or not all(fnmatch.filter(blamed, p) for p in patterns):
            self.faults.missed.append(f"blames {' '.join(blamed[:5]) or 'nobody'}, not {directive}")

    def other_findings(self) -> None:
        """The verdict speaks only for the top finding. The others must be true as well."""
        allowed = [verdict for truth in self.case.all("verdict") for verdict in truth.split("|")]
        cycles = [sorted(cycle.split()) for cycle in self.case.all("cycle")]
        involved = self.case.involved_threads()
        for finding in self.hangs[1:]:
            blamed = self.blamed(finding)
            too_strong = CLAIM[finding["kind"]] > max(map(CLAIM.__getitem__, allowed), default=3)
            other_cycle = finding["kind"] == "deadlock" and cycles and blamed not in cycles
            stranger = involved and blamed and not any(fnmatch.filter(blamed, p) for p in involved)
            if too_strong or other_cycle or stranger:
                self.faults.wrong.append(f"false finding: {finding['summary']}")

    def idle(self, directive: str) -> None:
        for claim in self.claims:
            faults = self.faults.wrong if claim in self.hangs else self.faults.missed
            faults += [f"blames {name}, which is only idle" for pattern in directive.split()
                       for name in fnmatch.filter(self.blamed(claim), pattern)]

    def leads(self, _: str) -> None:
        self.faults.missed += [f"needless lead: {lead['summary']}"
                               for lead in self.report.get("leads", [])]

    def at(self, directive: str) -> None:
        pattern, text = directive.split(None, 1)
        for thread in self.named(pattern):
            if not any(self.is_on_line(frame, text) for frame in thread["frames"]):
                self.faults.missed.append(f"{pattern} has no frame on the line with '{text}'")

    def taken(self, directive: str) -> None:
        pattern, text = directive.split(None, 1)
        for thread in self.named(pattern):
            places = [hold.get("taken_at") or {} for hold in thread.get("holds", [])]
            if not any(self.is_on_line(place, text) for place in places):
                self.faults.missed.append(f"{pattern} took no lock on the line with '{text}'")

    def says(self, text: str) -> None:
        if not any(text.lower() in line for line in self.text.splitlines()[:FIRST_SCREEN]):
            self.faults.missed.append(f"the first screen lacks '{text}'")

    def never(self, text: str) -> None:
        if text.lower() in self.text:
            self.faults.wrong.append(f"the report says '{text}'")

    def lock(self, directive: str) -> None:
        pattern, text = directive.split(None, 1)
        for thread in self.named(pattern):
            name = ((thread.get("wait") or {}).get("resource") or {}).get("name") or ""
            if text.lower() not in name.lower():
                self.faults.missed.append(f"{pattern} waits on '{name}', not '{text}'")

    def frames(self, directives: list[str]) -> None:
        wanted: dict[str, list[str]] = {}
        for directive in directives:
            pattern, text = directive.split(None, 1)
            wanted.setdefault(pattern, []).append(text)
        for pattern, texts in wanted.items():
            for thread in self.named(pattern):
                outwards = (frame.get("function") or "" for frame in thread["frames"])
                for text in texts:
                    if not any(text in function for function in outwards):
                        self.faults.missed.append(f"{pattern} has no frame {text}")
                        break


def judge(case: Case, report: Json, text: str, status: int) -> Faults:
    panel = Judge(case, report, text)
    for key in ("verdict", "wait", "cycle", "lock", "culprit", "idle", "leads", "at", "taken",
                "says", "never"):
        for directive in case.all(key):
            getattr(panel, key)(directive)
    panel.frames(case.all("frame"))
    panel.other_findings()
    if status != int(CLAIM[report["verdict"]] > CLAIM["asleep"]):
        panel.faults.wrong.append(f"exit status {status} with verdict {report['verdict']}")
    return panel.faults


def false_idle_times(report: Json, age: float) -> list[str]:
    return [f"{thread['name']} is idle for {thread['idle_seconds']} s, longer than it has existed"
            for process in report["processes"] if process.get("target")
            for thread in process["threads"] if (thread.get("idle_seconds") or 0) > age + 1]
