"""What a report says in a default Docker container, whose seccomp profile refuses some calls."""

import subprocess

import harness
from harness import hangtrace


class DefaultContainer(harness.TestCase):
    def test_socket_cycle_is_a_stall_that_claims_no_timeout(self):
        target = self.start("processes/unix_send_send")
        older_host = self.folder() / "older_host"
        subprocess.run(["gcc", "-w", harness.ROOT / "tests/scenarios/older_host.c", "-o",
                        older_host], check=True)
        done = hangtrace("dump", "--tree", target.pid, under=[older_host, "docker"])
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stdout, "^STALLED.*for good unless a socket has a timeout")
        self.assertIn("--cap-add=SYS_PTRACE", done.stdout)
        self.assertNotRegex(done.stdout, "(?<!perhaps) with a timeout")
