"""scripts/check-includes, on small trees of its own."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check-includes"


def faults(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        run = subprocess.run([sys.executable, SCRIPT, *files], cwd=root, capture_output=True,
                             text=True, check=False)
    assert bool(run.returncode) == bool(run.stderr)
    return run.stderr


class Layers(unittest.TestCase):
    def test_includes_may_point_down(self):
        text = '#include <sys/wait.h>\n#include "inspector/holders/a.h"\n'
        self.assertEqual(faults({"inspector/waits/a.c": text}), "")

    def test_includes_may_not_point_up_or_sideways(self):
        for home, other in (("inspector/holders", "inspector/waits"), ("x86_64", "aarch64"),
                            ("unwind/elf", "../stack")):
            self.assertIn(f"{home}/ may not include {other}/",
                          faults({f"{home}/a.c": f'#include "{other}/b.h"\n'}))

    def test_every_folder_needs_a_layer(self):
        self.assertIn("has no layer", faults({"inspector/novel/a.c": ""}))

    def test_a_folder_has_at_most_25_files(self):
        self.assertEqual(faults({f"base/{n}.c": "" for n in range(25)}), "")
        self.assertIn("more than 25", faults({f"base/{n}.c": "" for n in range(26)}))
