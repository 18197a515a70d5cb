"""examples/torch_extension on a GPU, and the other orders of the two profilers.

Which profiler owns CUPTI depends on the whole history of a process, so each case starts a new one.
With arguments, this file is that process, and they are its steps.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/torch_extension"
LANES = {576: 1024, 200: 512}  # by a part's columns: whole blocks of 512


def run_steps(steps):
    sys.path.insert(0, str(EXAMPLE))
    import main as example
    import torch

    class Backward(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return x.clone()

        @staticmethod
        def backward(_, gradient):
            example.run_and_check(24)
            return gradient

    for step in steps if "load" in steps else ["load", *steps]:
        verb, _, argument = step.partition(":")
        if verb == "load":
            example.load_extension()
        elif verb == "torch":
            profiler = torch.profiler.profile()
            profiler.start()
        elif verb == "/torch":
            profiler.stop()
            profiler.export_chrome_trace(f"trace{argument}.json")
        elif verb == "ours":
            torch.ops.example.start_session()
        elif verb == "/ours":
            torch.ops.example.stop_session(f"profile{argument}.json")
        elif verb == "backward":
            Backward.apply(torch.ones(1, device="cuda", requires_grad=True)).backward()
        else:
            example.run_and_check(int(verb))


def range_name(rows):
    return f"ScaledConcat(parts, scale)[[({rows},576)fp32,({rows},200)fp32],scale=({rows})fp32]"


def encloses(outer, inner):
    slack_us = 0.01  # times are rounded
    return (
        outer["tid"] == inner["tid"]
        and outer["ts"] - slack_us <= inner["ts"]
        and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"] + slack_us
    )


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def python(self, *arguments, **environment):
        result = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=400,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result

    def run_steps(self, steps, **environment):
        self.python(Path(__file__).resolve(), *steps.split(), **environment)

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def check_trace(self, calls, *, has_gpu, name="trace.json"):
        """`calls` has the rows of each call that the trace should hold. Returns their ranges."""
        events = sorted(self.read(name)["traceEvents"], key=lambda event: event.get("ts", 0))

        def of(category):
            return [event for event in events if event.get("cat") == category]

        ranges = of("user_annotation")
        self.assertEqual([event["name"] for event in ranges], [range_name(rows) for rows in calls])
        if not has_gpu:
            self.assertEqual(of("kernel"), [])
            return ranges

        kernels = [event for event in of("kernel") if "scale_rows" in event["name"]]
        grids = [[rows, lanes // 512, 1] for rows in calls for lanes in LANES.values()]
        self.assertEqual([kernel["args"]["grid"] for kernel in kernels], grids)
        self.assertGreater(len(of("kernel")), len(kernels), "PyTorch's own kernels are missing")
        on_gpu = of("gpu_user_annotation")
        self.assertEqual([event["name"] for event in on_gpu], [event["name"] for event in ranges])
        launches = {event["args"]["correlation"]: event for event in of("cuda_runtime")}
        for index, kernel in enumerate(kernels):
            call = index // len(LANES)
            self.assertTrue(encloses(ranges[call], launches[kernel["args"]["correlation"]]))
            self.assertTrue(encloses(on_gpu[call], kernel))
        return ranges

    def check_profile(self, calls, *, has_times, name="profile.json"):
        profile = self.read(name)
        self.assertEqual({op["name"]: op["calls"] for op in profile["ops"]}, Counter(map(range_name, calls)))
        self.assertEqual(sorted(site["kind"] for site in profile["sites"]), ["load", "store"])
        for site in profile["sites"]:
            self.assertTrue(site["exact"], profile["warnings"])
            for cols, lanes in LANES.items():
                splits = [split for split in site["splits"] if split["values"] == {"cols": cols}]
                self.assertEqual(sum(split["total"] for split in splits), sum(calls) * lanes)
                self.assertEqual(sum(split["false"] for split in splits), sum(calls) * (lanes - cols))

        if has_times:
            (kernel,) = (kernel for kernel in profile["kernels"] if "scale_rows" in kernel["name"])
            self.assertEqual(kernel["calls"], len(calls) * len(LANES))
            self.assertGreater(kernel["min_ns"], 0)
            self.assertEqual(profile["ledger"]["timed"], profile["ledger"]["launched"])
            self.assertEqual(profile["warnings"], [])
        else:
            self.assertEqual(profile["kernels"], [])
            self.assertIn("Kernels are not timed: CUPTI is held by another tool.", " ".join(profile["warnings"]))

    def test_the_example_has_ranges_in_the_trace_and_exact_masks(self):
        result = self.python(EXAMPLE / "main.py")
        calls = [4096, 4096, 1024]  # and not the 8 before or the 16 after
        self.check_trace(calls, has_gpu=True)
        self.check_profile(calls, has_times=False)
        self.assertEqual(len(self.read("profile.json")["warnings"]), 1)
        self.assertEqual(result.stderr.count("CUPTI is held by"), 1)
        report, seen = result.stdout.split("Ranges that torch.profiler saw:")
        self.assertIn(f"{sum(calls) * sum(LANES.values()):,}", report)
        self.assertIn(range_name(1024), seen)

    def test_a_range_on_autograds_thread_appears(self):
        self.run_steps("torch 32 backward /torch")
        forward, backward = self.check_trace([32, 24], has_gpu=True)
        self.assertNotEqual(forward["tid"], backward["tid"])

    def test_a_session_that_comes_first_keeps_cupti(self):
        self.run_steps("ours 32 torch 64 /torch 96 /ours torch 128 /torch:2")
        self.check_profile([32, 64, 96], has_times=True)
        self.check_trace([64], has_gpu=False)
        self.check_trace([128], has_gpu=False, name="trace2.json")

    def test_torch_keeps_cupti_after_it_has_finished(self):
        self.run_steps("torch 32 /torch ours 64 torch 96 /torch:2 /ours")
        self.check_trace([32], has_gpu=True)
        self.check_profile([64, 96], has_times=False)
        self.check_trace([96], has_gpu=True, name="trace2.json")

    def test_a_stopped_session_leaves_cupti_to_torch(self):
        self.run_steps("ours 32 /ours torch 64 /torch")
        self.check_profile([32], has_times=True)
        self.check_trace([64], has_gpu=True)

    def test_a_whole_process_profile_comes_first(self):
        self.run_steps("32 torch 64 /torch 96", AUTOKERNEL_PROFILE="profile.json")
        self.check_profile([32, 64, 96], has_times=True)
        self.check_trace([64], has_gpu=False)

    def test_the_process_may_end_with_the_session_open(self):
        self.run_steps("32 torch ours 64 /torch")
        self.check_trace([64], has_gpu=True)

    def test_a_whole_process_profile_can_leave_cupti_to_torch(self):
        self.run_steps("torch load 32 /torch 64", AUTOKERNEL_PROFILE="profile.json")
        self.check_profile([32, 64], has_times=False)
        self.check_trace([32], has_gpu=True)


def has_torch_for_cuda():
    probe = [sys.executable, "-c", "import torch; exit(not torch.cuda.is_available())"]
    return importlib.util.find_spec("torch") and subprocess.call(probe) == 0


def main():
    cases = unittest.defaultTestLoader.loadTestsFromTestCase(Case)
    count = cases.countTestCases()
    if not has_torch_for_cuda():
        print(f"Skipped: needs PyTorch and a GPU\n0 passed, 0 failed, {count} skipped")
        return 77
    with tempfile.TemporaryDirectory() as build:
        os.environ.setdefault("TORCH_EXTENSIONS_DIR", build)
        result = unittest.TextTestRunner(verbosity=2).run(cases)
    failed = len(result.failures) + len(result.errors)
    print(f"{count - failed} passed, {failed} failed, 0 skipped")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(run_steps(sys.argv[1:]) if sys.argv[1:] else main())
