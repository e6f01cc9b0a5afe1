"""`hangtrace view` and the formats: what is saved comes back, and the target's text stays text."""

import html.parser
import json
import os
import re
import resource
import signal
import subprocess

import harness
from harness import ROOT, hangtrace

# Saved by release 0.1. Every later release must read it, so it is never made anew.
SAVED = ROOT / "tests/e2e/reports/schema-1.json"
ODD_NAME = r'\x1b[2J\n<b>"\xff;é'


def view(*args, **options):
    done = hangtrace("view", *args, **options)
    assert (done.returncode, done.stderr) == (1, ""), done
    return done.stdout


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


class Saved(harness.TestCase):
    def assert_kept(self, old, new):
        """`new` may have more fields, and nothing else may differ."""
        if isinstance(old, dict):
            for key in old:
                self.assert_kept(old[key], new[key])
        elif isinstance(old, list):
            for pair in zip(old, new, strict=True):
                self.assert_kept(*pair)
        else:
            self.assertEqual(old, new)

    def test_the_first_release_s_report_opens_whole(self):
        self.assert_kept(json.loads(SAVED.read_text()), json.loads(view("-f", "json", SAVED)))

    def test_a_live_report_comes_back_the_same(self):
        target = self.start("programs/throng", 3)
        path = self.folder() / "hang.JSON"
        self.assertEqual(hangtrace("dump", "--args", "-o", path, target.pid).returncode, 1)
        self.assertEqual(view("--format", "json", path), path.read_text())

        def stacks(text):
            return re.findall(r"(?m)^  #.*throng\.c.*$", text.split("\nticker (")[0])
        live = hangtrace("dump", target.pid).stdout
        self.assertEqual(stacks(view(path)), stacks(live))
        self.assertEqual(view(path).splitlines()[0], live.splitlines()[0])

    def test_the_documented_fields_are_the_written_ones(self):
        keys = set(re.findall(r'[{ ]"(\w+)": ', view("-f", "json", SAVED)))
        rows = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "docs/json.md").read_text())
        self.assertEqual(keys - set(re.findall(r"\w+", " ".join(rows))), set())

    def test_files_as_people_save_them(self):
        text = SAVED.read_text()
        parsed = json.loads(text)
        for name, variant in {
                "byte order mark and CRLF": "\ufeff" + text.replace("\n", "\r\n"),
                "through jq": json.dumps(parsed, indent=2, sort_keys=True, ensure_ascii=False),
                "a list of one": f"[{text}]\n\n",
                "unknown fields": json.dumps(parsed | {"later": [{"pid": "x"}]})}.items():
            with self.subTest(name):
                self.assertEqual(view("-", input=variant), view(SAVED))

    def test_a_report_inside_a_log(self):
        text = view("-f", "json", SAVED)
        lines = ["make test", *text.splitlines(), '{"other": "output"}', "done"]
        for prefix in ("", "12: ", "2026-01-31T23:59:{:02}.1234567Z ", "[23:59:{:02}] ",
                       "2026-01-31T23:59:{:02}.123456Z 01O ", "2026-01-31T23:59:{:02}Z 12: "):
            with self.subTest(prefix):
                log = [f"{prefix.format(number)}{line}\r\n" for number, line in enumerate(lines)]
                self.assertEqual(view("-f", "json", "-", input="noise\n".join(log)), text)
        mixed = "".join(f"12: {line}\n13: {line}\n" for line in lines)
        self.assertEqual(json.loads(view("-f", "json", "-", input=mixed)), [json.loads(text)] * 2)

    def test_a_report_that_is_read_in_many_parts(self):
        parsed = json.loads(view("-f", "json", SAVED))
        process = parsed["processes"][0]
        process["stacks"] += [{"end": "é€" * number, "frames": []} for number in range(600)]
        process["notes"] += ["é" * 300000]
        whole = view("-f", "json", "-", input=json.dumps(parsed))
        self.assertEqual(len(json.loads(whole)["processes"][0]["stacks"]), len(process["stacks"]))
        text = json.dumps(parsed, ensure_ascii=False, indent=1)
        for shift in range(5):
            self.assertEqual(view("-f", "json", "-", input=" " * shift + text), whole)
        self.assert_refused(hangtrace("view", "-", input=text[:-1] + "]"),
                            f"at line {len(text.splitlines())}:")
        self.assert_refused(hangtrace("view", "-", input=text[:-1]),
                            f"after {len(text.encode()) - 1} bytes")

    def test_a_newer_schema_is_not_called_damaged_wherever_it_stands(self):
        newer = '{"processes": [{"pid": "x", "threads": [7]}], "schema": 2}'
        self.assert_refused(hangtrace("view", "-", input=newer), "newer hangtrace")

    def test_only_the_required_fields(self):
        bare = {"schema": 1, "verdict": "healthy", "processes": [
            {"pid": 7, "threads": [{"tid": 7, "stack": 0}], "stacks": [{"frames": [{}]}]}]}
        for name in "text json html dot folded".split():
            done = hangtrace("view", "-f", name, "-", input=json.dumps(bare))
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertNotIn("(null)", done.stdout)

    def test_refusals(self):
        text = SAVED.read_text()
        for given, said in [
                (text[:len(text) // 2], "is cut short"),
                (f"[{text},", "is cut short"),
                ("", "it is empty"),
                (view(SAVED), "it is not JSON"),
                (f"12: hangtrace: a deadlock has stood\n12: {view(SAVED)}", "--report-dir"),
                (f"12: {text[:len(text) // 2]}", "is cut short"),
                (f"12: {json.dumps(json.loads(text), indent=2)}", "each line's prefix"),
                ('{"name": "left-pad"}', "is not a hangtrace report"),
                (text.replace('"schema": 1', '"schema": 2'), "newer hangtrace"),
                (text.replace('"stack": 0', '"stack": 99'), "has stack 99"),
                (text.replace('"stack": 0', '"stack": -1'), ".processes[0].threads[0].stack is"),
                (text.replace('"deadlock"', '"livelock"'), ".verdict is 'livelock'"),
                (text.replace("\n", "\n,", 2), "not valid JSON at line 2"),
                (text[:-2] + ",}\n", "not valid JSON"),
                (text + "done\n", "other text follows"),
                ("[" * 100000, "not valid JSON")]:
            with self.subTest(said):
                self.assert_refused(hangtrace("view", "-", input=given), "standard input", said)

    def test_files_that_cannot_be_reports(self):
        folder = self.folder()
        self.assert_refused(hangtrace("view"), "no file")
        self.assert_refused(hangtrace("view", folder), "no .json report in")
        self.assert_refused(hangtrace("view", folder / "absent"), "No such file")
        (folder / "wide.json").write_text(SAVED.read_text(), encoding="utf-16")
        self.assert_refused(hangtrace("view", folder / "wide.json"), "iconv")
        os.truncate(folder / "wide.json", 1 << 34)
        self.assert_refused(hangtrace("view", folder / "wide.json"), "over 256 MiB")
        self.assert_refused(hangtrace("view", "/dev/zero"), "over 256 MiB")


class Formats(harness.TestCase):
    def test_text(self):
        text = view(SAVED)
        self.assertRegex(text, r"\ADEADLOCK in \d+ \(.*\): 2 threads wait for each other")
        self.assertRegex(text, r"left \(\d+\) +waits for mutex lock_b, held by right \(\d+\)\n"
                               r" +in cross at throng\.c:15")
        self.assertRegex(text, r"\n3 threads: queued0 .*\n.*\n(.*\n)? +futex\(lock_a, .*\n  #0 ")
        self.assertIn(ODD_NAME, text)
        self.assertNotIn("\x1b", text)
        self.assertEqual(re.sub(r"\x1b\[[\d;]*m", "", view("--color", "always", SAVED)), text)

    def test_narrowing(self):
        def titles(*args):
            return re.findall(r"(?m)^([a-z]\w+) \(\d+\)$", view("--no-group", SAVED, *args))
        self.assertEqual(titles("--thread", "queued[02],right"), ["right", "queued0", "queued2"])
        self.assertEqual(titles("--grep", "^cross$|nanosleep"), ["left", "right", "ticker"])
        self.assertIn("leaves out 8 of 8 threads", view("--thread", "nobody", SAVED))

    def test_html_is_self_contained_and_escaped(self):
        page = Page(view("-f", "html", SAVED))
        self.assertIn(ODD_NAME, page.text)
        self.assertNotIn("b", page.tags)
        self.assertEqual((page.tags.count("svg"), page.tags.count("details")), (1, 6))
        self.assertFalse(page.attributes & {"src", "href"})

    def test_graphviz_reads_the_graph(self):
        self.need("dot")
        renamed = SAVED.read_text().replace('"left"', json.dumps('a"\\N&lt;\\'))
        drawn = json.loads(subprocess.check_output(
            ["dot", "-Tjson"], input=view("-f", "dot", "-", input=renamed), text=True))
        names = [next(step["text"] for step in node["_ldraw_"] if "text" in step).split(" (")[0]
                 for node in drawn["objects"]]
        self.assertCountEqual(
            [(names[edge["tail"]], names[edge["head"]], edge.get("color"))
             for edge in drawn["edges"]],
            [('a"\\N&lt;\\', "right", "red"), ("right", 'a"\\N&lt;\\', "red"),
             ("3 threads", 'a"\\N&lt;\\', None)])

    def test_graphviz_reads_it_whatever_the_length_of_a_name(self):
        self.need("dot")
        renamed = SAVED.read_text().replace('"left"', json.dumps("x" + "é" * 20000))
        done = subprocess.run(["dot", "-Tsvg"], input=view("-f", "dot", "-", input=renamed),
                              capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_folded(self):
        lines = [line.rsplit(" ", 1) for line in view("-f", "folded", SAVED).splitlines()]
        self.assertEqual(sum(int(count) for _, count in lines), 8)
        self.assertEqual([count for stack, count in lines if ";cross;" in stack], ["2"])
        self.assertIn(ODD_NAME.replace(";", ":") + " (", view("-f", "folded", "--no-group", SAVED))


class Files(harness.TestCase):
    def test_a_failed_write_keeps_the_old_file(self):
        def limit_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        path = self.folder() / "report.html"
        path.write_text("good")
        self.assert_refused(hangtrace("view", "-o", path, SAVED, preexec_fn=limit_size), str(path))
        self.assertEqual((os.listdir(path.parent), path.read_text()), ([path.name], "good"))
        self.assert_refused(hangtrace("view", "-o", "/dev/full", SAVED), "No space left")

    def test_an_input_is_not_replaced_by_less(self):
        path = self.folder() / "hang.json"
        path.write_text(SAVED.read_text())
        self.assert_refused(hangtrace("view", "-f", "text", "-o", path, path), "also an input")
        view("-o", path, path)
        self.assertEqual(view(path), view(SAVED))

    def test_links_and_modes_are_kept(self):
        folder = self.folder()
        (folder / "link.dot").symlink_to("real")
        view("-o", folder / "link.dot", SAVED)
        (folder / "real").chmod(0o600)
        view("-o", folder / "link.dot", SAVED)
        self.assertTrue((folder / "link.dot").is_symlink())
        self.assertEqual((folder / "real").stat().st_mode & 0o777, 0o600)
        self.assertEqual((folder / "real").read_text(), view("-f", "dot", SAVED))

    def test_streams_are_written_in_place(self):
        folder = self.folder()
        with open(folder / "log", "a") as log:
            print("earlier", file=log, flush=True)
            view("-o", "/dev/stdout", SAVED, stdout=log)
        self.assertEqual((folder / "log").read_text(), "earlier\n" + view(SAVED))
        os.mkfifo(folder / "fifo")
        reader = self.spawn("cat", folder / "fifo", stdout=subprocess.PIPE)
        view("-o", folder / "fifo", SAVED)
        self.assertEqual(reader.stdout.read().decode(), view(SAVED))
