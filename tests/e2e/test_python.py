"""Python's frames and tasks. HANGTRACE_PYTHON names the interpreter for EveryVersion."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import harness
import test_cores

PYTHON = os.environ.get("HANGTRACE_PYTHON") or "/usr/bin/python3"
SHAPES = "programs/python_tracebacks"
AWAIT_CHAINS = {"Task-1": ("join", ["serve"]), "sleeper": ("sleep", ["sleep"]),
                "consumer": ("condvar", ["wait", "produce", "consume"])}


def python_frames(frames):
    return [[frame["function"], frame["file"], frame["line"]]
            for frame in frames if frame.get("language") == "python"]


def await_chains(process):
    return {task["name"]: (task["wait"]["kind"],
                           [f["function"] for f in process["stacks"][task["stack"]]["frames"]])
            for task in process["tasks"]}


class PythonTest(test_cores.CoreTest):
    def run_by(self, *command, name=SHAPES):
        program = self.build(name)
        program.case.directives["run"] = [" ".join(map(str, [*command, "{src}"]))]
        return program

    def assert_own_tracebacks(self, target, parsed):
        expected = json.loads(target.output().splitlines()[-2])
        found = {thread.get("runtime_name"): thread for thread in harness.threads(parsed)}
        self.assertEqual(len(expected), 8)
        for name, frames in expected.items():
            self.assertEqual(python_frames(found[name]["frames"]), frames, name)
        return found


class EveryVersion(PythonTest):
    def test_frames_equal_the_interpreters_own(self):
        target = self.start(self.run_by(PYTHON))
        found = self.assert_own_tracebacks(target, harness.report(target.pid))

        names = harness.functions(found["through C"])
        self.assertLess(names.index("park"), names.index("ffi_call"))
        self.assertLess(names.index("ffi_call"), names.index("through_c"))
        self.assertNotIn("_PyEval_EvalFrameDefault", names)

    def test_await_chains(self):
        process, = harness.report(self.start(self.run_by(PYTHON)).pid)["processes"]
        self.assertEqual(await_chains(process), AWAIT_CHAINS)

    def test_core(self):
        target = self.start_dumpable(self.run_by(PYTHON))
        parsed = test_cores.view(self.kernel_dump(target))
        self.assert_own_tracebacks(target, parsed)
        self.assertEqual(await_chains(parsed["processes"][0]), AWAIT_CHAINS)


class Views(PythonTest):
    def test_grep_goes_by_python_frames(self):
        text = harness.hangtrace("dump", "--grep", "through_c", self.start(SHAPES).pid).stdout
        self.assertIn("through C", text)
        self.assertNotIn("in_handler", text)

    def test_sample_goes_by_python_frames(self):
        done = harness.hangtrace("sample", "--duration", "0.1", "--format", "folded",
                                 self.start(SHAPES).pid)
        self.assertIn(";run;traced;in_handler;park;", done.stdout, done.stderr)


class Watchdog(PythonTest):
    def run_case(self, name, *options):
        return harness.hangtrace("run", *options, "--", *self.build(name).argv)

    def test_ends_a_cycle_of_tasks(self):
        done = self.run_case("python/asyncio_gather_under_lock", "--confirm", "0.1")
        self.assertEqual(done.returncode, 124, done.stderr)
        self.assertIn("a deadlock has stood", done.stderr)

    def test_leaves_a_cycle_beside_a_ticking_task_to_idle(self):
        done = self.run_case("python/asyncio_lock_order", "--confirm", "0.2", "--idle", "3")
        self.assertEqual(done.returncode, 124, done.stderr)
        self.assertNotIn("a deadlock has stood", done.stderr)
        self.assertIn("stock_lock", done.stderr)


class Builds(PythonTest):
    def test_embedded_with_a_shared_library(self):
        flags = subprocess.check_output(["/usr/bin/python3-config", "--includes", "--ldflags",
                                         "--embed"], text=True).split()
        # Using PyType_Type without -fPIC makes the linker copy it into the program.
        host = self.build_c("""
            #include <Python.h>
            int main(int argc, char **argv)
            {
                return Py_BytesMain(argc, argv) + !PyType_Type.tp_name;
            }""", " ".join(["-no-pie", *flags]))
        target = self.start(self.run_by(host.path))
        found = self.assert_own_tracebacks(target, harness.report(target.pid))
        names = harness.functions(found["MainThread"])
        self.assertLess(names.index("<module>"), names.index("main"))

    def test_linked_into_a_program(self):
        archive = Path(sysconfig.get_config_var("LIBPL"), sysconfig.get_config_var("LIBRARY"))
        host = self.build_c("""
            #include <Python.h>
            __attribute__((noinline)) static PyObject *host_wait(PyObject *self, PyObject *none)
            {
                puts("ready");
                fflush(stdout);
                return PyLong_FromLong(pause());
            }
            int main(void)
            {
                static PyMethodDef method = { "wait", host_wait, METH_NOARGS };
                Py_Initialize();
                PySys_SetObject("wait", PyCFunction_New(&method, NULL));
                return PyRun_SimpleString("import sys; sys.wait()") + 1;
            }""", f"-I{sysconfig.get_path('include')} -no-pie -rdynamic {archive} -lm -lz -lexpat")
        thread, = harness.threads(harness.report(self.start(host).pid))
        wanted = ["host_wait", "<module>", "main"]
        self.assertEqual([name for name in harness.functions(thread)
                          if name in wanted or "Py" in name], wanted)

    def test_in_namespaces_where_its_file_is_hidden_from_us(self):
        if os.geteuid():
            self.skipTest("it needs root")
        private = self.folder()
        script = self.folder() / "enter"
        script.write_text(f'mount -t tmpfs none {private} && cp /usr/bin/python3 {private} && '
                          f'exec {private}/python3 "$1"')
        target = self.start(self.run_by("unshare --mount --pid --fork sh", script))
        self.assert_own_tracebacks(target, harness.report(target.tid("python3")))

    def test_unknown_version_gives_native_frames_and_a_note(self):
        self.need("gdb")
        version = subprocess.check_output(
            ["/usr/bin/python3", "-c", "import sys; print(sys.hexversion)"], text=True)
        for minor in 12, 99:
            copy = Path(shutil.copy("/usr/bin/python3", self.folder()))
            patch = f"set var *(int *)&Py_Version = {int(version) & ~0xff0000 | minor << 16}"
            subprocess.run(["gdb", "-nx", "-batch", "--write", copy, "-ex", patch], check=True,
                           capture_output=True)
            parsed = harness.report(self.start(self.run_by(copy, name="python/python_frames")).pid)
            thread, = harness.threads(parsed)
            self.assertEqual(python_frames(thread["frames"]), [])
            self.assertIn("_PyEval_EvalFrameDefault", harness.functions(thread))
            self.assertIn("Python's frames and locks are not shown", test_cores.notes(parsed))
