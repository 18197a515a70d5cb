"""Real models under `autokernel run`, against torch.profiler. Each case needs a GPU."""

import subprocess
import sys
from collections import Counter

from harness import Case, main
from hooked import HERE, splits
from running import needs

MODELS = str(HERE / "models.py")


def has_shapes(split):
    """Under torch.compile, a generated kernel has its ops in place of shapes."""
    return split["op"] is not None and (")" in split["op"].partition("[")[2] or split["op"].startswith("fused("))


def has_module_or_phase(split):
    site = split.get("call_site") or {}
    return bool(site.get("modules") or site.get("phase"))


def share(profile, test):
    return sum(split["total_ns"] for split in splits(profile) if test(split)) / sum(kernel["total_ns"] for kernel in profile["kernels"])


class Models(Case):
    def check(self, name, launcher=(), compares_times=True):
        script = [sys.executable, *launcher, MODELS, name]
        reference = subprocess.run([*script, "reference"], cwd=self.folder, capture_output=True, text=True, check=True)
        result = self.autokernel("run", "-o", "run%r.json" if launcher else "run0.json", "--keep-warmup", "--", *script, timeout=600)
        profile = self.read("run0.json")
        shares = share(profile, has_shapes), share(profile, has_module_or_phase)
        print(f"{name}: {shares[0]:.2%} of GPU time has an op with shapes, and {shares[1]:.2%} a module or a phase")
        with self.subTest("the same results and graphs"):
            self.assertCountEqual(result.stdout.splitlines(), reference.stdout.splitlines())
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
        self.check("ranks", ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"], compares_times=False)


if __name__ == "__main__":
    main()
