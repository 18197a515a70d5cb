"""Real models under `autokernel run`, against torch.profiler. Each case needs a GPU."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import COMMAND, Case, main
from hooked import HERE, splits
from running import has_gpu, needs

MODELS = str(HERE / "models.py")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]


def has_shapes(split):
    """Under torch.compile, a generated kernel has its ops in place of shapes."""
    return split["op"] is not None and (")" in split["op"].partition("[")[2] or split["op"].startswith("fused("))


def has_module_or_phase(split):
    site = split.get("call_site") or {}
    return bool(site.get("modules") or site.get("phase"))


def share(profile, test):
    return sum(split["total_ns"] for split in splits(profile) if test(split)) / sum(kernel["total_ns"] for kernel in profile["kernels"])


class Models(Case):
    @classmethod
    def setUpClass(cls):
        """Runs all the scripts at once, with and without autokernel."""
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.runs, cls.processes = Path(folder.name), {}
        if not (has_gpu() and importlib.util.find_spec("torch")):
            return
        for name in ("training", "generating", "convnet", "ranks", "compiled"):
            (cls.runs / name).mkdir()
            script = [sys.executable, *(TORCHRUN if name == "ranks" else []), MODELS, name]
            profiled = [COMMAND, "run", "-o", "run%r.json" if name == "ranks" else "run0.json", "--keep-warmup", "--", *script]
            options = {"cwd": cls.runs / name, "env": os.environ | {"MODELS_LOCK": str(cls.runs / "lock")}, "text": True}
            with (cls.runs / name / "messages").open("w") as messages:
                if name == "compiled":  # fills Inductor's cache, or else only one of the two would run the kernels of autotuning
                    subprocess.run(script, stdout=subprocess.DEVNULL, stderr=messages, check=False, **options)
                cls.processes[name] = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages, **options) for command in ([*script, "reference"], profiled)]
        cls.outputs = {name: [process.communicate()[0] for process in both] for name, both in cls.processes.items()}

    def check(self, name, compares_times=True):
        self.folder = self.runs / name
        self.assertEqual([process.returncode for process in self.processes[name]], [0, 0], (self.folder / "messages").read_text())
        profile = self.read("run0.json")
        shares = share(profile, has_shapes), share(profile, has_module_or_phase)
        print(f"{name}: {shares[0]:.2%} of GPU time has an op with shapes, and {shares[1]:.2%} a module or a phase")
        with self.subTest("the same results and graphs"):
            self.assertCountEqual(*(output.splitlines() for output in self.outputs[name]))
        with self.subTest("coverage"):
            self.assertEqual(profile["warnings"], [])
            self.assertGreaterEqual(shares[0], 0.98)
            self.assertGreaterEqual(shares[1], 0.90)
        if compares_times:
            self.compare_times(profile, self.read("reference.json"))
        return profile

    def compare_times(self, profile, theirs):
        ours = Counter()
        for split in splits(profile):
            ours[(split["op"] or "").partition("[")[0]] += split["total_ns"]
        # torch.profiler adds an op's copies to its time, and those from pageable memory vary from run to run.
        copying = {(split["op"] or "").partition("[")[0] for split in splits(profile, rows="transfers") if split["pageable"]}
        for split in splits(profile, rows="transfers"):
            ours[(split["op"] or "").partition("[")[0]] += split["total_ns"]
        major = [op for op, time_ns in theirs.items() if time_ns > 0.02 * sum(theirs.values()) and op not in copying]
        ratios = {op: round(ours[op] / theirs[op], 3) for op in major}
        print("  our time over torch.profiler's:", ratios)
        self.assertGreater(len(ratios), 1)
        self.assertEqual({op: ratio for op, ratio in ratios.items() if abs(ratio - 1) > 0.03}, {})

    @needs("torch", "transformers")
    def test_llama_training(self):
        self.assertEqual(self.check("training")["run"]["iterations"], 6)

    @needs("torch", "transformers")
    def test_llama_generating(self):
        self.assertEqual(self.check("generating")["run"]["iterations"], 64)

    @needs("torch", "timm")
    def test_convnet(self):
        self.check("convnet")

    @needs("torch", "triton")
    def test_compiled_model(self):
        generated = [split for kernel in self.check("compiled")["kernels"] if kernel["name"].startswith("triton_") for split in kernel["splits"]]
        self.assertTrue(any(split["op"].startswith("fused(aten.") for split in generated))

    @needs("torch", "transformers")
    def test_two_ranks(self):
        # The ranks take turns on one GPU, which makes their kernels' times differ from run to run.
        self.check("ranks", compares_times=False)


if __name__ == "__main__":
    main()
