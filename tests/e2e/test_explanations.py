"""What the report says about a thread beyond its wait must be true of that very thread."""

import os
import unittest
from pathlib import Path

import harness
from harness import report, thread_named

THREE_READERS = """
#include <sys/eventfd.h>
#include <sys/socket.h>
static int descriptors[3];
static void *reader(void *number) {
    char bytes[8];
    name_numbered("reader", number);
    return (void *)read(descriptors[(intptr_t)number], bytes, sizeof bytes);
}
int main(void) {
    int sockets[2], ends[2];
    check(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) && !pipe(ends), "descriptors");
    descriptors[0] = sockets[0], descriptors[1] = ends[0], descriptors[2] = eventfd(0, 0);
    for (intptr_t i = 0; i < 3; i++) start(reader, (void *)i);
    say_ready();
    for (;;) pause();
}
"""

HANDLERS = {
    "reload_default_config": "in a signal handler",
    "reloadDefaults": "in a signal handler",
    "log_nonfatal_signal": "in a signal handler",
    "faulthandler_user": "in a signal handler",
    "on_fault": "in a crash handler",
    "HandleSIGSEGV": "in a crash handler",
    "segfault_handler": "in a crash handler",
    "writeCrashReport": "in a crash handler",
}

HANDLER = """
static void NAME(int number) { name_numbered("handler", (void *)INDEX); for (;;) pause(); }
"""

IN_EACH_HANDLER = """
static void *run(void *index) {
    signal(SIGRTMIN + (intptr_t)index, handlers[(intptr_t)index]);
    raise(SIGRTMIN + (intptr_t)index);
    return NULL;
}
int main(void) {
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) start(run, (void *)i);
    say_ready();
    for (;;) pause();
}
"""


class Threads(harness.TestCase):
    @unittest.skipUnless(os.geteuid() == 0, "only root can read kernel stacks")
    def test_equal_stacks_on_different_descriptors_have_their_own_kernel_stacks(self):
        parsed = report("--watch", 0, self.start(self.build_c(THREE_READERS)).pid)
        readers = [thread_named(parsed, f"reader{i}") for i in range(3)]
        try:
            stacks = [Path(f"/proc/{reader['tid']}/stack").read_text() for reader in readers]
        except (PermissionError, FileNotFoundError):
            self.skipTest("this host hides kernel stacks")
        self.assertEqual(len({reader["stack"] for reader in readers}), 1)
        self.assertEqual(len(set(stacks)), 3)
        for reader, stack in zip(readers, stacks):
            self.assertEqual(reader["kernel_frames"],
                             [line.split()[1].partition("+")[0] for line in stack.splitlines()])

    def test_a_crash_handler_is_known_by_whole_words(self):
        source = "#include <signal.h>\n"
        for index, name in enumerate(HANDLERS):
            source += HANDLER.replace("NAME", name).replace("INDEX", str(index))
        source += f"static void (*handlers[])(int) = {{{', '.join(HANDLERS)}}};{IN_EACH_HANDLER}"
        parsed = report("--watch", 0, self.start(self.build_c(source)).pid)
        self.assertEqual({name: thread_named(parsed, f"handler{index}")["situation"]
                          for index, name in enumerate(HANDLERS)}, HANDLERS)
