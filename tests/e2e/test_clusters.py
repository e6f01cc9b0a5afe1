"""Merging the reports of many processes and hosts."""

import json
import os
import re
import signal
import subprocess

import harness
from harness import TOOL, hangtrace
from terminal import Terminal

SOLVER = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) int read_input(void)
{
    int ends[2];
    char byte;
    return pipe(ends) || read(ends[0], &byte, 1) < 0;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("%d %d %s\n", rank, getpid(), getenv("WATCHDOG"));
    fflush(stdout);
    if (rank == 3)
        read_input();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""
# Shared memory and the loopback interface only.
MPIRUN = ("mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca pml ob1 "
          "--mca btl self,vader --mca oob_tcp_if_include lo -n 5").split()


def rank_report(rank, odd):
    """Each rank has its own load addresses, and is at its own point of MPI's polling."""
    def frame(function, offset, **more):
        return {"pc": hex((rank + 1 << 32) + offset), "offset": hex(offset), "function": function,
                "module": f"/scratch/{rank}/solver"} | more
    frames = [frame(f"poll_{rank % 3}", 16 + rank % 3), frame("PMPI_Barrier", 32),
              frame("main", 48, file="ring.c", line=20)]
    if odd:
        frames = [frame("read_input", 64, file="io.c", line=88), frame("main", 80)]
    return {"schema": 1, "verdict": "healthy", "host": f"node{rank // 8}", "processes": [
        {"pid": 100 + rank % 8, "rank": rank, "command": ["solver"],
         "threads": [{"tid": 100 + rank % 8, "name": "solver", "state": "R", "stack": 0}],
         "stacks": [{"end": "complete", "frames": frames}]}]}


class Merging(harness.TestCase):
    def save(self, reports):
        folder = self.folder()
        for number, report in enumerate(reports):
            (folder / report["host"]).mkdir(exist_ok=True)
            (folder / report["host"] / f"{number}.json").write_text(json.dumps(report))
            (folder / report["host"] / f"{number}.txt").touch()
        return folder

    def test_a_thousand_ranks(self):
        reports = [rank_report(rank, rank == 3) for rank in range(1000)]
        folder = self.save(reports)
        text = hangtrace("view", folder).stdout
        self.assertRegex(text, r"\AHEALTHY: no hang found in 1000 processes on 125 hosts\. "
                               r"Odd one out: rank 3 in read_input at io\.c:88\.\n\n"
                               r"  rank 3 +in read_input at io\.c:88.* on node0 .*\n"
                               r"  ranks 0-2, 4-999 +in MPI_Barrier, called from main at ring\.c:20"
                               r"\n\nsolver \(103\) in 103 \(solver\), rank 3 on node0\n")
        self.assertEqual(text.count("  #0 "), 4)

        merged = hangtrace("view", "-f", "json", folder).stdout
        self.assertEqual([report["processes"][0]["rank"] for report in json.loads(merged)],
                         list(range(1000)))
        self.assertEqual(hangtrace("view", "-", input=merged).stdout, text)
        in_a_row = "".join(map(json.dumps, reports))
        self.assertEqual(hangtrace("view", "-", input=in_a_row).stdout, text)

    def test_processes_that_inherit_one_rank_are_no_cluster(self):
        report = rank_report(0, False)
        report["processes"].append(rank_report(1, True)["processes"][0] | {"rank": 0})
        self.assertRegex(hangtrace("view", "-", input=json.dumps(report)).stdout,
                         r"\AHEALTHY: no hang found in 2 processes\.\n\n  solver ")

    def test_each_rank_s_own_note_does_not_bury_the_rest(self):
        reports = [rank_report(rank, False) | {"notes": [f"after {rank} s"]} for rank in range(100)]
        self.assertIn("Note: after 29 s\nThe single reports have 70 more.\n",
                      hangtrace("view", "-", input=json.dumps(reports)).stdout)

    def test_a_damaged_file_in_a_folder_is_named_and_left_out(self):
        folder = self.save([rank_report(rank, False) for rank in range(3)])
        (folder / "node0/1.json").write_text('{"schema": 1, "verd')
        done = hangtrace("view", folder)
        self.assertEqual(done.returncode, 0)
        self.assertIn("ranks 0, 2 ", done.stdout)
        for output in done.stdout, done.stderr:
            self.assertRegex(output, r"left out: .*node0/1\.json is cut short")

    def test_the_same_deadlock_in_real_processes_is_told_once(self):
        program, folder = self.build("locks/abba"), self.folder()
        pids = [self.start(program).pid for _ in range(3)]
        for pid in pids:
            hangtrace("dump", "-o", folder / f"{pid}.json", pid)
        done = hangtrace("view", *(folder / f"{pid}.json" for pid in pids))
        self.assertEqual((done.returncode, done.stdout.count("\nDEADLOCK in ")), (1, 1))
        names = ", ".join(map(str, pids))
        self.assertIn(f"\nDEADLOCK in pids {names}: ", done.stdout)
        self.assertEqual(done.stdout.count(f"\n3 threads in pids {names}: "), 3)

    def test_like_findings_of_one_report_are_each_told_with_all_who_have_them(self):
        program = self.build("locks/two_cycles_with_bystanders")
        pids = [self.start(program).pid for _ in range(3)]
        reports = [harness.report(*pids[:2]), harness.report(pids[2])]
        text = hangtrace("view", "-", input=json.dumps(reports)).stdout
        told = re.findall(r"^DEADLOCK in pids? ([\d, ]+):", text, re.M)
        self.assertEqual([sorted(map(int, names.split(","))) for names in told], [sorted(pids)] * 2)

    def test_unknown_hosts_are_not_counted(self):
        reports = [rank_report(0, False), rank_report(1, False) | {"host": None}]
        self.assertNotIn("host", hangtrace("view", "-", input=json.dumps(reports)).stdout)


class OpenMpi(harness.TestCase):
    def test_the_rank_that_never_reaches_the_barrier(self):
        self.need("mpicc", "mpirun", "tmux")
        folder = self.folder()
        (folder / "io.c").write_text(SOLVER)
        subprocess.run(["mpicc", "-g", "-O1", "io.c", "-o", "solver"], cwd=folder, check=True)
        with open(folder / "log", "w") as log:
            self.spawn(*MPIRUN, "sh", "-c", 'WATCHDOG=$$ exec "$@"', "sh",
                       TOOL, "run", "--report-budget", 0, "--report-dir", "reports",
                       "5m", "./solver", cwd=folder, stdout=log,
                       env=os.environ | {"TMPDIR": str(folder)})
        harness.wait_until(lambda: (folder / "log").read_text().count("\n") == 5, "5 ranks", 90)
        ranks = sorted(list(map(int, line.split()))
                       for line in (folder / "log").read_text().splitlines())
        summary = (r"Odd one out: rank 3 in read_input at io\.c:11\.\n\n  rank 3 .*\n"
                   r"  ranks 0-2, 4 +in MPI_Barrier, called from main at io\.c:23\n")

        # One report of all the ranks says the same as their own reports will.
        pids = [pid for _, pid, _ in ranks]
        harness.wait_until(lambda: re.search(summary, hangtrace("dump", *pids).stdout),
                           "the ranks to settle")
        # As when one rank reaches its time limit: it ends, and mpirun sends TERM to the rest.
        os.kill(ranks[3][2], signal.SIGTERM)
        harness.wait_until(lambda: len(list(folder.glob("reports/*.json"))) == 5, "5 reports", 60)

        self.assertRegex(hangtrace("view", folder / "reports").stdout, summary)
        self.assertIn("ranks 0-2, 4", hangtrace("view", "-f", "html", folder / "reports").stdout)
        with Terminal(folder, 110, 36) as terminal:
            terminal.run("view", "reports")
            terminal.expect(r"Odd one out: rank 3",
                            r"^>[ ?]solver +\d+ +rank 3 .*read_input io\.c:11",
                            r"ranks 0-2, 4 +in MPI_Barrier", absent=r"^.!")
