"""`autokernel run` on real frameworks. Each case needs a GPU, and the packages that it names."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import main
from running import RunCase, calls, needs, stacks

WORKLOADS = str(Path(__file__).resolve().with_name("workloads.py"))
# So that two runs choose the same kernels, and JAX leaves memory to others.
REPEATABLE = {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def tanh_of(profile):
    (kernel,) = [kernel for kernel in profile["kernels"] if "tanh" in kernel["name"]]
    return kernel


class Frameworks(RunCase):
    def run_workload(self, name):
        self.autokernel("run", "-o", "run.json", "--", sys.executable, WORKLOADS, name, env=REPEATABLE, timeout=600)
        profile = self.read("run.json")
        self.assertEqual(profile["warnings"], [])
        self.assertEqual(profile["ledger"]["timed"], profile["ledger"]["launched"])
        return profile

    def check_calls(self, name):
        with subprocess.Popen([sys.executable, WORKLOADS, name, "own"], cwd=self.folder, env=os.environ | REPEATABLE):
            profile = self.run_workload(name)
        own = self.read("own.json")
        print(f"{name}: {len(own)} kernels, {sum(own.values())} launches; ledger {profile['ledger']}")
        self.maxDiff = None
        self.assertGreater(len(own), 3)
        self.assertEqual(calls(profile), own)
        if name != "jax":
            self.assertEqual(calls(self.profile_of("trace.json")), own)
        return profile

    @needs("torch", "transformers")
    def test_decoder(self):
        self.check_calls("decoder")

    @needs("torch", "transformers")
    def test_compiled_decoder_in_cuda_graphs(self):
        self.assertTrue(any(name.startswith("triton_") for name in calls(self.check_calls("compiled"))))

    @needs("torch", "timm")
    def test_timm_model(self):
        self.check_calls("resnet")

    @needs("jax")
    def test_jax(self):
        self.assertTrue(self.check_calls("jax")["ops"], "XLA's own NVTX ranges are missing")

    @needs("torch")
    def test_nvtx_ranges_stay_and_emit_nvtx_repeats_no_op(self):
        found = {stack.rpartition("/")[0]: n for stack, n in stacks(self.run_workload("ranges")).items() if "tanh" in stack}
        self.assertEqual(found, {"outer/aten::tanh[(64,128)fp32]": 2, "outer/aten::tanh[(32,128)fp32]": 1})

    @needs("torch")
    def test_forked_worker(self):
        self.assertEqual(tanh_of(self.run_workload("forked"))["calls"], 1)

    @needs("torch")
    def test_two_ranks_under_torchrun(self):
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        self.autokernel("run", "-o", "rank%r.json", "--", *torchrun, WORKLOADS, "ranks", timeout=300)
        self.autokernel("merge", "rank0.json", "rank1.json", "-o", "all.json")
        kernel = tanh_of(self.read("all.json"))
        self.assertEqual([(split["rank"], split["calls"]) for split in kernel["ranks"]], [(0, 10), (1, 40)])
        self.assertEqual(kernel["total_ns"], sum(tanh_of(self.read(f"rank{r}.json"))["total_ns"] for r in (0, 1)))
        self.assertIn("Straggler: rank 1", self.autokernel("report", "all.json").stdout)

    @needs("torch")
    def test_toggle_on_a_live_server(self):
        process = self.start("-o", "run.json", "--toggle-on", "USR1", "--", sys.executable, WORKLOADS, "server")
        process.stdout.readline()
        for replays, state in {1: "on", 20: "off", 300: "on", 4000: "off"}.items():
            print(replays, file=process.stdin, flush=True)
            process.stdout.readline()
            process.send_signal(signal.SIGUSR1)
            self.read_until(process, f"Recording is {state}")
        process.communicate()
        self.assertEqual((process.returncode, tanh_of(self.read("run.json"))["calls"]), (0, 4020))

    @needs("torch")
    def test_extension_shows_its_masks(self):
        profile = self.run_workload("extension")
        rows = 4096 + 1024
        self.assertEqual({(site["total"], site["false"], site["exact"]) for site in profile["sites"]},
                         {(rows * (1024 + 512), rows * (1024 - 576 + 512 - 200), True)})
        ops = {split["op"] for site in profile["sites"] for split in site["splits"]}
        self.assertEqual(ops, {f"ScaledConcat(parts, scale)[[({n},576)fp32,({n},200)fp32],scale=({n})fp32]" for n in (4096, 1024)})


if __name__ == "__main__":
    main()
