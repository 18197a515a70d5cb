"""The command line, and how the command treats a terminal or a pipe."""

import contextlib
import os
import pty
import re
import subprocess

from harness import COMMAND, ROOT, Case, main
from samples import kernel, profile, site


class Usage(Case):
    def test_the_version_is_the_projects(self):
        version = re.search(r"version: '(.*?)'", (ROOT / "meson.build").read_text())[1]
        self.assertEqual(self.autokernel("--version").stdout, f"autokernel {version}\n")

    def test_each_subcommand_has_help_with_examples(self):
        overview = self.autokernel(status=2).stderr
        self.assertEqual(self.autokernel("--help").stdout, overview)
        for name in ["run", "report", "diff", "merge", "shorten"]:
            self.assertIn(f"\n  {name} ", overview)
            self.assertIn(f"Examples:\n  autokernel {name} ", self.autokernel(name, "--help").stdout)

    def test_a_mistake_gets_one_line_and_status_2(self):
        self.write("a.json", profile())
        for words, message in {
            "reprot": 'Did you mean "autokernel report"?',
            "a.json": '"autokernel report a.json"',
            "report --tpo 3 a.json": 'no option "--tpo"',
            "report a.json --top": "--top",
            "report a.json --top=": "empty value",
            "report a.json --top 0": "above 0",
            "report a.json --top -1": "above 0",
            "report a.json --top 1 --top 2": "--top",
            "report a.json --format yaml": "text, json, html, svg, trace, csv, markdown, findings, plan",
            "report a.json -o a.yaml": "--format",
            "report - -": "twice",
            "report absent.json": "absent.json",
            "merge a.json": "-o",
            "diff a.json": "two files",
            "diff a.json a.json --max-slowdown nan": "percentage",
            "diff a.json a.json --max-waste -1": "percentage",
            "run": "needs a program",
            "run --delay inf true": "seconds",
            "run --duration 0 true": "above 0",
            "run --type nonsense touch started": "matmul",
        }.items():
            with self.subTest(words):
                result = self.autokernel(*words.split(), status=2)
                self.assertRegex(result.stderr, r"\Aautokernel: .*\n\Z")
                self.assertIn(message, result.stderr)
        self.assertEqual(os.listdir(self.folder), ["a.json"])

    def test_a_programs_arguments_are_untouched(self):
        words = ["--top", "--", "[a, b]", "", "-h", "report"]
        for separator in [["--"], []]:
            result = self.autokernel("run", "--top", 3, *separator, "printf", "%s\n", *words)
            self.assertEqual(result.stdout.splitlines(), words)


class Streams(Case):
    def setUp(self):
        super().setUp()
        evil = "x\x1b]0;title\x07\x9b2J"
        kernels = [kernel(evil, {evil: [1000]})]
        self.write("a.json", profile(kernels, model=evil, warnings=[evil], sites=[site(1, 4, 1, evil, evil)]))
        self.write("b.json", profile([kernel(evil, [9000])]))

    def on_terminal(self, *words, stdin=b"", **env):
        ours, theirs = pty.openpty()
        env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | env
        streams = {"stdin": subprocess.PIPE if stdin else theirs, "stdout": theirs, "stderr": theirs}
        with subprocess.Popen([COMMAND, *words], cwd=self.folder, env=env, **streams) as child:
            os.close(theirs)
            child.communicate(stdin, timeout=30) if stdin else None
            text = b""
            with contextlib.suppress(OSError):  # a terminal gives EIO when its other end closes
                while more := os.read(ours, 65536):
                    text += more
        os.close(ours)
        return text.decode()

    def test_colour_is_only_for_a_terminal_that_wants_it(self):
        self.assertRegex(self.on_terminal("report", "a.json"), "\x1b\\[[0-9;]+mWARNING:\x1b\\[0m")
        self.assertIn("\x1b[31mslower", self.on_terminal("diff", "a.json", "b.json"))
        self.assertNotIn("\x1b", self.on_terminal("report", "a.json", NO_COLOR="1"))
        self.assertNotIn("\x1b", self.on_terminal("report", "a.json", TERM="dumb"))
        self.assertNotIn("\x1b", self.autokernel("report", "a.json", env={"TERM": "xterm"}).stdout)

    def test_users_text_never_reaches_a_terminal_as_an_escape(self):
        texts = [self.on_terminal("shorten", stdin=b"a \x1b]0;title\x07\n"), self.on_terminal("\x1b]0;title\x07")]
        for form in ["text", "json", "csv", "markdown", "plan"]:
            texts.append(self.on_terminal("report", "a.json", "--format", form))
        for form in ["text", "json", "markdown"]:
            texts.append(self.on_terminal("diff", "b.json", "a.json", "--format", form))
        for text in texts:
            self.assertIn("title", text)
            self.assertNotRegex(re.sub("\x1b\\[[0-9;]+m", "", text), "[\x1b\x07\x9b]")

    def test_report_does_not_wait_on_a_terminal(self):
        self.assertIn("needs a file", self.on_terminal("report"))

    def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not(self):
        def report_into(out):
            words = [COMMAND, "report", "a.json"]
            return subprocess.run(words, cwd=self.folder, stdout=out, stderr=subprocess.PIPE, check=False)

        reader, writer = os.pipe()
        os.close(reader)
        closed = report_into(writer)
        os.close(writer)
        self.assertEqual((closed.returncode, closed.stderr), (0, b""))
        with open("/dev/full", "wb") as device:
            full = report_into(device)
        self.assertEqual(full.returncode, 2)
        self.assertIn(b"No space", full.stderr)


main()
