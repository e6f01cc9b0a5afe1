"""The plain fields of the object around what a culprit waits for."""

import json

import harness
from harness import hangtrace
from terminal import Terminal
from test_cores import CoreTest, view

POOL = {"served": "-9000000000", "stop_": "true", "pending_": "3", "closing": "true",
        "ticket": "77", "phase": "Phase::draining", "load": "0.5", "level": "200", "dirty": "1",
        "retries": "300", "bias": "-7"}


def fields(parsed, name):
    resource = harness.thread_named(parsed, name)["wait"]["resource"]
    return ({field["name"]: field["value"] for field in resource.get("fields", [])},
            resource.get("fields_left_out", 0))


class Fields(CoreTest):
    def settled(self, target):
        def both_findings():
            parsed = harness.report(target.pid)
            return parsed if len(parsed["findings"]) == 2 else None
        return harness.wait_until(both_findings, "the deadlock and the stall")

    def check(self, parsed):
        self.assertEqual(fields(parsed, "worker"), (POOL, 0))
        near, left_out = fields(parsed, "left")
        self.assertEqual(list(near), "a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7".split())
        self.assertEqual((near["b0"], left_out), ("5", 8))
        self.assertEqual(fields(parsed, "right"), ({}, 0))
        self.assertNotRegex(json.dumps(parsed), "secret|\"424242")

    def test_each_compiler(self):
        for compiler in ("gcc", "clang"):
            with self.subTest(compiler):
                self.check(self.settled(self.start(f"programs/guarded_state@{compiler}")))

    def test_a_core(self):
        target = self.start_dumpable("programs/guarded_state@gcc")
        live = self.settled(target)
        parsed = view(self.kernel_dump(target))
        # A core has no names of threads.
        names = {thread["tid"]: thread["name"] for thread in harness.threads(live)}
        for thread in parsed["processes"][0]["threads"]:
            thread["name"] = names[thread["tid"]]
        self.check(parsed)

    def test_c_in_both_layouts_of_bit_fields_and_not_for_victims(self):
        source = """
            #include <stdatomic.h>
            static struct { _Atomic int users; unsigned a : 3, b : 7; pthread_mutex_t lock; }
                table = { -4, 5, 99 };
            static void *queue_up(void *unused) {
                name_thread("victim");
                pthread_mutex_lock(&table.lock);
                return unused;
            }
            int main(void) {
                pthread_t thread;
                name_thread("culprit");
                pthread_mutex_lock(&table.lock);
                pthread_create(&thread, NULL, queue_up, NULL);
                say_ready();
                return pthread_mutex_lock(&table.lock);
            }"""
        for version in ("-gdwarf-4", "-gdwarf-5"):
            with self.subTest(version):
                parsed = harness.report(self.start(self.build_c(source, version)).pid)
                self.assertEqual(fields(parsed, "culprit"),
                                 ({"users": "-4", "a": "5", "b": "99"}, 0))
                self.assertEqual(fields(parsed, "victim"), ({}, 0))

    def test_text_html_and_the_view_of_a_saved_report(self):
        self.need("tmux")
        saved = self.folder() / "report.json"
        saved.write_text(json.dumps(self.settled(self.start("programs/guarded_state@gcc"))))
        for name in ("text", "html"):
            shown = hangtrace("view", "--format", name, saved).stdout
            self.assertRegex(shown, r"beside it: .*stop_ = true, pending_ = 3,")
            self.assertRegex(shown, r"b7 = 0.* and 8 more")
        terminal = self.enterContext(Terminal(self.folder()))
        terminal.run("view", saved)
        terminal.expect("q quit")
        terminal.type("/worker")
        terminal.expect(r"beside it: .*stop_ = true, pending_ = 3")
