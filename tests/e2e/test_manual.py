"""The man page, --help, bash completion, the docs and the parser agree."""

import re
import subprocess

import harness
from harness import ROOT, TOOL, hangtrace

MAN_PAGE = ROOT / "packaging/hangtrace.1"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands():
    listing = hangtrace("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def options_in_help(command):
    """Each long option, with its letter and the name of its value."""
    rows = re.findall(r"(?m)^  (?:(-.),|   ) (--[a-z-]+)(?: ([A-Z]+)\b)?",
                      hangtrace(command, "--help").stdout)
    return {name: (letter, value) for letter, name, value in rows}


def options_in_man_page(command):
    """Those under each subsection whose title, as in "Output (dump, view)", names the command."""
    found = {"--help": ("-h", "")}
    section = MAN_PAGE.read_text().replace("\\-", "-").split(".SH OPTIONS")[1].split("\n.SH ")[0]
    for part in section.split("\n.SS ")[1:]:
        if command in re.findall(r"\w+", part.split("\n")[0].rpartition("(")[2]):
            rows = re.findall(r"\.TP\n(?:\\fB(-.)\\fR, )?\\fB(--[a-z-]+)\\fR(?: \\fI(\w+))?", part)
            found |= {name: (letter, value) for letter, name, value in rows}
    return found


def complete(*words):
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _hangtrace "$1";'
              'echo "${COMPREPLY[@]}"')
    argv = ["bash", "-c", script, "-", ROOT / "packaging/completion.bash", TOOL, *words]
    return subprocess.check_output(argv, text=True).split()


class Agreement(harness.TestCase):
    maxDiff = None

    def test_commands(self):
        self.assertCountEqual(commands(), ["dump", "run", "view", "sample"])
        self.assertEqual(complete(""), commands())

    def test_the_man_page_has_the_options_of_help(self):
        for command in commands():
            with self.subTest(command):
                self.assertEqual(options_in_man_page(command), options_in_help(command))

    def test_completion_has_the_options_of_help(self):
        for command in commands():
            self.assertCountEqual(complete(command, "--"), options_in_help(command))

    def test_the_parser_takes_the_options_of_help(self):
        for command in commands():
            for name, (_, value) in options_in_help(command).items():
                said = hangtrace(command, name if value else f"{name}=1").stderr
                self.assertIn(f"{name} {'needs a' if value else 'takes no'} value", said)

    def test_the_parser_takes_the_values_that_completion_offers(self):
        for command, option in [("dump", "--format"), ("view", "-f"), ("sample", "--format"),
                                ("dump", "--color"), ("run", "--signal")]:
            values = complete(command, option, "")
            self.assertGreater(len(values), 2)
            for value in values:
                self.assertEqual(hangtrace(command, option, value, "--help").returncode, 0, value)
        self.assertEqual(complete("--color", "=", "n"), ["never"])

    def test_help_fits_a_terminal_and_has_examples(self):
        for words in [[], *([command] for command in commands())]:
            text = hangtrace(*words, "--help").stdout
            self.assertLessEqual(max(map(len, text.splitlines())), 80, words)
            self.assertRegex(text, r"Examples:\n.*hangtrace")

    def test_the_man_page_is_well_formed(self):
        self.need("mandoc")
        done = subprocess.run(["mandoc", "-Tlint", "-Wwarning", MAN_PAGE], capture_output=True)
        self.assertEqual((done.returncode, done.stdout), (0, b""))

    def test_the_docs_use_only_real_options(self):
        known = {command: options_in_help(command) for command in commands()}
        for page in PAGES:
            for command, rest in re.findall(r"hangtrace (dump|view|sample) ([^|`#;\n]*)",
                                            page.read_text()):
                for option in re.findall(r"(?<!\S)--[a-z-]+", rest):
                    self.assertIn(option, known[command], page.name)

    def test_the_docs_link_to_real_files_and_the_readme_to_every_page(self):
        linked = {page: {(page.parent / link).resolve()
                         for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())}
                  for page in PAGES}
        for page, targets in linked.items():
            self.assertEqual([path for path in targets if not path.exists()], [], page.name)
        self.assertEqual(set(PAGES[1:]) - linked[PAGES[0]], set())
