"""`autokernel run --lines` and `--stalls` on real kernels. Each case needs a GPU. $KERNELS is kernels.cu, built."""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from harness import COMMAND, Case, main
from running import has_gpu, needs

HERE = Path(__file__).resolve().parent
PROGRAMS = {"kernels.cu": [os.environ.get("KERNELS", "")], "kernels.py": [sys.executable, str(HERE / "kernels.py")]}
SECTORS = [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st", "atom", "red")]
# The counters of bank conflicts also count those with other traffic, so these are from the instructions.
PASSES = ["memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal"]


def output_of(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, timeout=200)
    return result.stdout if result.returncode == 0 else f"FAILED: {command}\n{result.stdout}\n{result.stderr}"


def one_launch(profile):
    """Each site's counts for each kernel and op."""
    for site in profile["sites"]:
        for split in site["splits"]:
            yield site, split["kernel"], {key: value / split["launches"] for key, value in split.items() if type(value) is int}


class Lines(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.runs = Path(os.environ.get("KEEP_IN", folder.name))
        for name, program in PROGRAMS.items() if has_gpu() else ():
            setattr(cls, name, output_of(cls.runs, COMMAND, "run", "--lines", "--keep-warmup", "-o", f"{name}.json", "--", *program))

    def profile(self, name):
        self.assertNotIn("FAILED", getattr(self, name))
        return self.read(self.runs / f"{name}.json")

    @needs("triton")
    def test_outputs_are_the_programs_own(self):
        for name, program in PROGRAMS.items():
            self.assertEqual(getattr(self, name), output_of(self.folder, *program))
            self.assertEqual(self.profile(name)["warnings"], [])

    @needs("triton")
    def test_every_kernel_with_line_information_is_counted_unless_it_ran_once(self):
        kernels = [kernel for name in PROGRAMS for kernel in self.profile(name)["kernels"]]
        reasons = {kernel["name"]: kernel.get("not_counted") for kernel in kernels}
        self.assertRegex(reasons.pop("fill"), "never ran twice")
        self.assertEqual({name: reason for name, reason in reasons.items() if reason and "library's" not in reason}, {})
        self.assertGreaterEqual(list(reasons.values()).count(None), 22)

    @needs("triton")
    def test_the_copies_are_the_programs_own(self):
        calls = {each["kind"]: each["calls"] for each in self.profile("kernels.cu")["transfers"]}
        self.assertEqual((calls["memset"], calls["memcpy DtoH"]), (2 * 14, 14))

    @needs("triton")
    def test_masks_equal_arithmetic(self):
        for name in PROGRAMS:
            found = defaultdict(set)
            for site, _, counts in one_launch(self.profile(name)):
                if Path(site["file"]).name == name:
                    found[site["line"]].add((counts["false"], counts["total"]))
            for number, line in enumerate((HERE / name).read_text().splitlines(), 1):
                if expected := re.search(r"masks (\d+) of (\d+)", line):
                    with self.subTest(line=line):
                        self.assertIn(tuple(map(int, expected.groups())), found[number])

    def measured(self, name):
        """By kernel, for one launch with each grid."""
        metrics = ",".join(SECTORS + PASSES)
        kernels = "|".join(kernel["name"] for kernel in self.profile(name)["kernels"] if not kernel.get("not_counted"))
        options = ["--clock-control=none", "--cache-control=none", "--csv", f"--metrics={metrics}", f"--kernel-name=regex:^({kernels})$"]
        text = output_of(self.folder, "ncu", *options, *PROGRAMS[name], "1")
        (self.runs / f"{name}.csv").write_text(text)
        if re.search("ERR_NVGPUCTRPERM|LibraryNotLoaded", text):
            self.skipTest("ncu cannot read this GPU's counters")
        values = {}
        for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
            values[row["Kernel Name"], row["Grid Size"], row["Metric Name"]] = float(row["Metric Value"].split()[0].replace(",", ""))
        totals = defaultdict(Counter)
        for (kernel, _, metric), value in values.items():
            totals[kernel][metric] += value
        return totals

    @needs("triton")
    def test_sectors_and_conflicts_are_those_of_ncu(self):
        if not shutil.which("ncu"):
            self.skipTest("needs ncu")
        agree = []
        for name in PROGRAMS:
            ours = defaultdict(Counter)
            for _, kernel, counts in one_launch(self.profile(name)):
                ours[kernel].update(counts)
            for kernel, theirs in self.measured(name).items():
                sectors, conflicts = sum(theirs[metric] for metric in SECTORS), theirs[PASSES[0]] - theirs[PASSES[1]]
                counts = ours[kernel]
                agree.append(abs(counts["sectors"] - sectors) <= 0.05 * sectors
                             and abs(counts["bank_conflicts"] - conflicts) <= max(0.05 * conflicts, 0.01 * counts["shared_requests"]))
                print(f"{kernel[:40]:40} sectors {counts['sectors']:.0f} and {sectors:.0f}, conflicts {counts['bank_conflicts']:.0f} and {conflicts:.0f}",
                      "" if agree[-1] else "DIFFER")
        self.assertGreaterEqual(sum(agree), 20)

    @needs("triton")
    def test_stalls_are_at_the_lines_that_wait(self):
        self.autokernel("run", "--stalls", "--lines", "-o", self.runs / "stalls.json", "--", *PROGRAMS["kernels.cu"], "30")
        profile = self.read(self.runs / "stalls.json")
        if any("administrators" in warning for warning in profile["warnings"]):
            self.skipTest("the driver does not allow sampling")
        self.assertEqual(profile["warnings"], [])
        samples = Counter()
        for line in profile["lines"]:
            if line["kernel"] == "sgemm_naive":
                samples.update({(line["code"], reason): count for reason, count in line["stalls"].items()})
        code, reason = max(samples, key=samples.get)
        self.assertIn("sum += a[", code)
        self.assertIn(reason, ("lg_throttle", "long_scoreboard"))


if __name__ == "__main__":
    main()
