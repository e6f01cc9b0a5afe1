"""What `hangtrace run` gives to CI services, and the recipes of docs/ci.md."""

import json
import os
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from concurrent.futures import ThreadPoolExecutor

import harness
from harness import ROOT, TOOL, hangtrace

# A deadlock whose names try to be workflow commands, Markdown and XML.
HOSTILE = r"""
static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static void *take(void *first) {
    name_thread(first == &a ? "\n::error::\x01\xff" : "##[x]````<&]]>");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(first == &a ? &b : &a); // STUCK
    return first;
}
int main(void) {
    fputs("an unfinished line", stderr);
    pthread_barrier_init(&both, NULL, 2);
    start(take, &a);
    pthread_join(start(take, &b), NULL);
}
"""

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user NONE)
enable_testing()
find_package(Hangtrace REQUIRED)
hangtrace_wrap_tests(TIMEOUT 5m REPORT_DIR hangs OPTIONS --confirm 0.3)
hangtrace_wrap_tests(TIMEOUT 5m REPORT_DIR hangs OPTIONS --confirm 0.3)
add_executable(abba IMPORTED)
set_target_properties(abba PROPERTIES IMPORTED_LOCATION ${ABBA})
add_test(NAME before COMMAND true)
add_test(NAME deadlocks COMMAND abba WORKING_DIRECTORY /)
add_test(NAME arguments COMMAND sh -c [=[test "$#:$1:$2:$3" = "3:a;b::last"]=] sh "a;b" "" last)
add_test(old_style sh -c [=[grep -q hangtrace /proc/$PPID/comm]=])
add_test(NAME late_target COMMAND late)
add_executable(late IMPORTED)
set_target_properties(late PROPERTIES IMPORTED_LOCATION /bin/true)
add_custom_target(env)
add_test(NAME named_like_a_target COMMAND env)
file(CREATE_LINK /bin/true ${CMAKE_BINARY_DIR}/beside SYMBOLIC)
add_test(in_working_directory beside)
add_test(NAME environment COMMAND printenv odd.name)
set_tests_properties(environment PROPERTIES ENVIRONMENT odd.name=1)
set(HANGTRACE_SKIP ON)
add_test(NAME unwrapped COMMAND sh -c [=[grep -q ctest /proc/$PPID/comm]=])
"""

# Each test passes only if a launcher has set its variable.
LAUNCHER_PROJECT = """
cmake_minimum_required(VERSION 3.29)
project(user NONE)
enable_testing()
find_package(Hangtrace REQUIRED)
hangtrace_wrap_tests(TIMEOUT 5m)
function(add_shell name)
  add_executable(${name} IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION /bin/sh)
endfunction()
set(check [=[test "$SEEN" = "it's a, b" && grep -q hangtrace /proc/$PPID/comm]=])
add_shell(early)
add_test(NAME early COMMAND early -c "${check}")
add_test(NAME late COMMAND late -c "${check}")
add_shell(late)
set_target_properties(early late PROPERTIES TEST_LAUNCHER "env;SEEN=it's a, $<1:b>")
"""

GTEST_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user C)
enable_testing()
include(GoogleTest)
add_subdirectory(before)
find_package(Hangtrace REQUIRED)
hangtrace_wrap_tests(TIMEOUT 5m)
add_executable(suite suite.c)
gtest_discover_tests(suite TEST_PREFIX built_ EXTRA_ARGS hangtrace)
gtest_discover_tests(suite TEST_PREFIX late_ EXTRA_ARGS hangtrace DISCOVERY_MODE PRE_TEST)
add_test(NAME declared COMMAND suite hangtrace)
add_subdirectory(after)
"""

# Lists one test as GoogleTest does, which passes if its last argument names its parent.
GTEST_SUITE = r"""
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char path[32], parent[32];
    if (!strcmp(argv[1], "--gtest_list_tests"))
        return puts("Suite.\n  Case") < 0;
    snprintf(path, sizeof path, "/proc/%d/comm", getppid());
    return fscanf(fopen(path, "r"), "%31s", parent) != 1 || strcmp(parent, argv[argc - 1]);
}
"""

MPI_PROGRAM = r"""
#include <mpi.h>
int main(int argc, char **argv) {
    int rank;
    char path[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    snprintf(path, sizeof path, "up%d", rank);
    fclose(fopen(path, "w"));
    if (rank == 1) {
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        while (access("up0", F_OK) || access("up2", F_OK)) nap_ms(10);
        pthread_mutex_lock(&lock);
        pthread_mutex_lock(&lock);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}
"""


def junit_case(path):
    suite = ElementTree.parse(path).getroot().find("testsuite")
    case, = suite.findall("testcase")
    assert (suite.get("tests"), suite.get("failures")) == ("1", str(len(case.findall("failure"))))
    return case


class Outputs(harness.TestCase):
    def test_junit_on_success_and_on_plain_failure(self):
        path = self.folder() / "new/folder/junit.xml"
        self.assertEqual(hangtrace("run", "--junit", path, "echo", "<a&b>").returncode, 0)
        case = junit_case(path)
        self.assertEqual((case.get("name"), len(case)), ("echo <a&b>", 0))
        self.assertEqual(hangtrace("run", "--junit", path, "sh", "-c", "exit 3").returncode, 3)
        self.assertEqual(junit_case(path).find("failure").attrib,
                         {"type": "status", "message": "the command exited with status 3"})

    def test_junit_holds_every_hang_as_text(self):
        program = self.build_c(HOSTILE)
        path = program.folder / "junit.xml"
        done = hangtrace("run", "--confirm", "0.2", "--junit", path, "sh", "-c",
                         f"{program.path}; {program.path}; exit 0")
        self.assertEqual(done.returncode, 124)
        failure = junit_case(path).find("failure")
        self.assertEqual(failure.get("type"), "hang")
        self.assertRegex(failure.get("message"), r"^a deadlock has stood")
        self.assertEqual(failure.text.count("DEADLOCK"), 2)
        self.assertIn("##[x]````<&]]>", failure.text)

    def test_parallel_runs_share_a_report_folder(self):
        program = self.build("locks/abba")
        folder = self.folder() / "made/on/demand"
        self.assertEqual(hangtrace("run", "--report-dir", folder, "true").returncode, 0)
        self.assertFalse(folder.exists())
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda _: hangtrace("run", "--confirm", "0.2", "--report-dir",
                                                     folder, *program.argv), range(3)))
        self.assertEqual(sorted(path.suffix for path in folder.iterdir()),
                         sorted(3 * [".txt", ".json", ".html"]))
        for path in folder.iterdir():
            self.assertIn("lock_b", path.read_text())
            self.assertEqual(sum(path.stem in done.stderr for done in runs), 1)
        viewed = hangtrace("view", "--format", "text", min(folder.glob("*.json")))
        self.assertEqual(viewed.returncode, 1)
        self.assertIn("a deadlock has stood", viewed.stdout)

    def test_github_annotation_fence_and_summary(self):
        program = self.build_c(HOSTILE)
        source = program.case.source
        line = next(number for number, text in enumerate(source.read_text().splitlines(), 1)
                    if "STUCK" in text)
        summary = program.folder / "summary.md"
        summary.write_text("earlier\n")
        done = hangtrace("run", "--confirm", "0.2", program.path,
                         env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary),
                              "GITHUB_WORKSPACE": str(source.parent)})
        before, _, fenced, after = re.fullmatch(
            r"(?s)(.*)\n::stop-commands::([0-9a-f]{32})\n(.*)\n::\2::\n(.*)", done.stderr).groups()
        self.assertEqual(before, "an unfinished line")
        self.assertIn("##[x]", fenced)
        self.assertRegex(after, rf"\A::error title=hangtrace%3A deadlock,file=program\.c,"
                                rf"line={line}::[^\n]*\n\Z")
        text = summary.read_text()
        self.assertTrue(text.startswith("earlier\n"))
        self.assertEqual(re.findall(r"(?m)^`+", text), 4 * ["`````"])
        self.assertNotIn("##[x]", re.sub(r"(?s)`````text\n.*?\n`````\n", "", text))

    def test_github_says_slow_at_the_limit(self):
        program = self.build("healthy/long_computation")
        done = hangtrace("run", "1", *program.argv, env={"GITHUB_ACTIONS": "true"})
        self.assertRegex(done.stderr, r"\n::error title=hangtrace%3A slow,file=.*computation\.c,")


class Recipes(harness.TestCase):
    def run_tool(self, *argv, **options):
        return subprocess.run(list(map(str, argv)), text=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=120 * harness.PATIENCE, **options)

    def configure(self, text, other_files=None):
        self.need("cmake", "ctest")
        folder = self.folder()
        for name, content in {"CMakeLists.txt": text, **(other_files or {})}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(content)
        done = self.run_tool("cmake", "-S", folder, "-B", folder / "build",
                             f"-DABBA={self.build('locks/abba').path}",
                             f"-DHangtrace_DIR={ROOT}/cmake", f"-DHANGTRACE_EXECUTABLE={TOOL}")
        self.assertEqual(done.returncode, 0, done.stdout)
        return folder / "build"

    def results(self, output):
        return dict(re.findall(r"Test +#\d+: ([\w.]+) \.+ *\**(\w+)", output))

    def test_the_cmake_module_fails_only_the_deadlocked_test(self):
        build = self.configure(CMAKE_PROJECT)
        output = self.run_tool("ctest", "--output-on-failure", cwd=build).stdout
        self.assertEqual(self.results(output),
                         {"before": "Passed", "deadlocks": "Failed", "arguments": "Passed",
                          "old_style": "Passed", "unwrapped": "Passed", "late_target": "Passed",
                          "named_like_a_target": "Passed", "in_working_directory": "Passed",
                          "environment": "Passed"}, output)
        self.assertIn("DEADLOCK", output)
        self.assertEqual(len(list(build.glob("hangs/*.json"))), 1)

    def test_the_cmake_module_keeps_a_test_launcher(self):
        self.need("cmake")
        version = json.loads(self.run_tool("cmake", "-E", "capabilities").stdout)["version"]
        if (version["major"], version["minor"]) < (3, 29):
            self.skipTest("TEST_LAUNCHER needs CMake 3.29")
        output = self.run_tool("ctest", "-V", cwd=self.configure(LAUNCHER_PROJECT)).stdout
        self.assertEqual(self.results(output), {"early": "Passed", "late": "Passed"}, output)

    def test_the_cmake_module_wraps_discovered_tests(self):
        def part(name, parent):
            return (f"add_executable({name} ../suite.c)\n"
                    f"gtest_discover_tests({name} TEST_PREFIX {name}_ EXTRA_ARGS {parent})\n")
        build = self.configure(GTEST_PROJECT, {"suite.c": GTEST_SUITE,
                                               "before/CMakeLists.txt": part("before", "ctest"),
                                               "after/CMakeLists.txt": part("after", "hangtrace")})
        done = self.run_tool("cmake", "--build", build)
        self.assertEqual(done.returncode, 0, done.stdout)
        for folder, count in ((build, 5), (build / "after", 1)):
            output = self.run_tool("ctest", "-V", cwd=folder).stdout
            self.assertEqual(list(self.results(output).values()), count * ["Passed"], output)
            self.assertNotRegex(output, '"--timeout".*"--timeout"')

    def test_ctest_under_one_watchdog_goes_on(self):
        build = self.configure("cmake_minimum_required(VERSION 3.18)\nproject(user NONE)\n"
                               "enable_testing()\nadd_test(NAME deadlocks COMMAND ${ABBA})\n"
                               "add_test(NAME after COMMAND true)\n")
        done = hangtrace("run", "--confirm", "0.3", "10m", "ctest", cwd=build)
        self.assertEqual(done.returncode, 124)
        self.assertEqual(self.results(done.stdout), {"deadlocks": "Subprocess", "after": "Passed"})

    def test_every_mpi_rank_leaves_a_report(self):
        self.need("mpicc", "mpirun")
        flags = self.run_tool("mpicc", "-show").stdout.split(maxsplit=1)[1].strip()
        program = self.build_c(MPI_PROGRAM, flags)
        allowed = {f"OMPI_{name}": "1" for name in (
            "ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe")}
        done = self.run_tool("mpirun", "-n", 3, TOOL, "run", "--confirm", "0.2", "--report-dir",
                             "hangs", "--", program.path, cwd=program.folder,
                             env=os.environ | allowed | {"OMPI_MCA_btl": "self,vader"})
        self.assertNotEqual(done.returncode, 0)

        def saved():
            return len(list(program.folder.glob("hangs/*.html"))) == 3
        harness.wait_until(saved, f"three reports after\n{done.stdout}")
        ranks = {}
        for path in program.folder.glob("hangs/*.json"):
            report = json.loads(path.read_text())
            main = harness.threads(report)[0]
            ranks[report["processes"][0]["rank"]] = " ".join(harness.functions(main))
        self.assertIn("pthread_mutex_lock", ranks[1])
        self.assertIn("MPI_Barrier", ranks[0])
        self.assertIn("MPI_Barrier", ranks[2])
