"""No mistake with -o destroys an input of `report` or `diff`, and their own results can be replaced."""

import gzip
import json
import os
import subprocess

from harness import COMMAND, Case, main
from samples import kernel, profile


def recording(time_ns):
    span = {"name": 0, "start_ns": 0, "duration_ns": time_ns, "device": 0, "stream": 7, "kernel": True}
    timeline = {"timeline_names": ["gemm"], "timeline_gpu": [span]}
    return profile([kernel("gemm", [time_ns], "matmul"), kernel("advect", [500])], model=f"m{time_ns}", **timeline)


def table(time_ns):
    return f"Start (ns),Duration (ns),GrdX,BlkX,Name\n0,{time_ns},8,32,gemm\n"


class Overwrite(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "runs").mkdir()
        self.write_inputs(1000)

    def write_inputs(self, time_ns):
        for more, name in enumerate(["a", "b", "c", "runs/0", "runs/1"]):
            self.write(name + ".json", recording(time_ns + more))
        self.write("a.csv", table(time_ns))
        self.write("b.csv", table(time_ns + 1))
        self.write("rules.txt", f"label advect -> wind{time_ns}\n")

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def assert_refused(self, *lines):
        before = self.contents()
        for line in lines:
            with self.subTest(line):
                self.assertRegex(self.autokernel(*line.split(), status=2).stderr, r"\Aautokernel: .*Give -o another name.*\n\Z")
                self.assertEqual(self.contents(), before)

    def test_the_output_is_no_input_by_any_path(self):
        (self.folder / "link.json").symlink_to("a.json")
        (self.folder / "also").symlink_to("runs")
        os.link(self.folder / "a.json", self.folder / "hard.json")
        for output in ["a.json", "link.json", "hard.json", "runs/../a.json"]:
            self.assert_refused(
                f"report a.json -o {output}",
                f"report a.json b.json -o {output}",
                f"report a.json --format csv -o {output}",
                f"report b.json --times-from a.json -o {output}",
                f"diff b.json a.json -o {output}",
            )
        self.assert_refused(
            "report a.json --rules rules.txt -o rules.txt",
            "diff a.json b.json --rules rules.txt -o ./rules.txt",
            "report runs -o runs/0.json",
            "report runs -o also/1.json",
            "report a.json --times-from runs -o runs/0.json",
            "diff runs a.json -o runs/1.json",
        )

    def test_the_output_is_not_the_file_on_stdin(self):
        with open(self.folder / "a.json", "rb") as stdin:
            result = subprocess.run([COMMAND, "report", "-", "-o", "a.json"], cwd=self.folder, stdin=stdin, capture_output=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"is also an input", result.stderr)

    def test_o_does_not_take_the_first_input(self):
        trace = {"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1}]}
        self.write("trace.json", trace)
        self.write("trace.json.gz", gzip.compress(json.dumps(trace).encode()))
        self.write("damaged.json", json.dumps(trace)[:9])
        self.write("table.txt", table(7))
        for first in ["a.json", "a.csv", "trace.json", "damaged.json", "table.txt"]:
            self.assert_refused(
                f"report -o {first} b.json",
                f"report --output {first} --top 1 b.json c.json",
                f"report -o {first} b.csv",
                f"diff -o {first} b.json c.json",
            )
        self.assert_refused("report --format html -o trace.json.gz b.json", "report --kernel gemm -o a.json b.json")

    def test_o_does_not_take_the_first_of_several_earlier_results(self):
        for words in ["{}.csv", "{}.json c.json", "{}.json --kernel gemm", "{}.json --times-from c.json"]:
            for name in "ab":
                self.autokernel("report", *words.format(name).split(), "-o", f"runs/{name}.json")
            self.assert_refused("report -o runs/a.json runs/b.json", "report -o runs/a.json runs/b.json a.csv", "report runs -o runs/a.json")

    def test_no_report_replaces_a_profile_or_another_tools_file(self):
        self.assert_refused("diff a.json b.json -o c.json", "report a.json --format plan -o c.json", "report a.json -o b.csv")

    def test_no_report_replaces_a_profile_that_was_reformatted(self):
        content = json.dumps(recording(7))
        self.write("bom.json", "\ufeff" + content)
        self.write("reordered.json", {"version": 1} | recording(7))
        self.assert_refused("diff a.json b.json -o bom.json", "diff a.json b.json -o reordered.json")

    def test_no_report_replaces_a_program_or_its_configuration(self):
        for name, content in {"app": b"\x7fELF\x02", "job": "#!/bin/sh\n", "config.json": {"lr": 1}}.items():
            self.write(name, content)
            self.assert_refused(f"report a.json -o {name}", f"diff a.json b.json -o {name}")

    def test_an_earlier_result_is_replaced(self):
        outputs = ["o.txt", "o.csv", "o.md", "o.html", "o.svg", "o.trace.json", "profile_report.json"]
        commands = [("report a.json", output) for output in outputs]
        commands += [("diff a.json b.json", output) for output in ["d.txt", "d.md", "d.html", "d.json"]]
        commands += [("report runs", "runs/all.json")]
        for number, words in enumerate(["a.csv", "a.json b.json", "a.json --top 1", "a.json --times-from b.json"]):
            commands.append((f"report {words}", f"{number}.json"))
        for time_ns, order in [(2000, "{} {} -o {}"), (3000, "{} {} -o {}"), (4000, "{0} -o {2} {1}")]:
            self.write_inputs(time_ns)
            for words, output in commands:
                with self.subTest(words=words, output=output, order=order):
                    path = self.folder / output
                    before = path.stat().st_ino if path.exists() else None
                    self.autokernel(*order.format(*words.split(" ", 1), output).split())
                    self.assertNotEqual(path.stat().st_ino, before)
        self.assertEqual(self.read("runs/all.json")["kernels"][0]["total_ns"], 4003 + 4004)

    def test_a_copy_is_replaced(self):
        for words in ["-o copy.json a.json", "-o copy.json a.json", "-o copy.json a.json --rules rules.txt", "b.json -o copy.json"]:
            self.autokernel("report", *words.split())
        self.assertEqual(self.read("copy.json"), self.profile_of("b.json"))

    def test_a_report_in_the_folder_is_no_input(self):
        expected = self.autokernel("report", "runs", "--format", "csv").stdout
        for _ in range(2):
            self.autokernel("report", "runs", "-o", "runs/ranking.csv")
            self.assertEqual((self.folder / "runs/ranking.csv").read_bytes().decode(), expected)

    def test_an_empty_file_or_other_text_is_replaced(self):
        for name, content in {"empty.json": "", "comment.md": "# To do\n"}.items():
            self.autokernel("report", "-o", self.write(name, content), "a.json")
            self.assertIn("gemm", (self.folder / name).read_text())


main()
