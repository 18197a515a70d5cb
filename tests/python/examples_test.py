"""Runs one step of each slow and fixed program of examples/pytorch, on the CPU."""

import os
import subprocess

from harness import ROOT, main
from hooked import PYTHON, HookedCase

# With an empty module for the package, which only runs on a GPU use.
SCRIPT = """
import runpy, sys, types
sys.modules["autokernel"] = types.ModuleType("autokernel")
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""


class Examples(HookedCase):
    def test_each_cause_of_one_gpu_has_a_pair_that_runs(self):
        command = [PYTHON, "-c", SCRIPT, ROOT / "examples/pytorch/cases.py"]
        result = subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        program = ["launch_bound", "host_gap", "sync", "pageable_copy", "exposed_copy", "allocator"]
        ops = ["no_tensor_cores", "precision", "fp64", "alignment", "layout", "attention", "optimizer", "fusion", "copies"]
        self.assertEqual(result.stdout.split()[::3], program + ops)


if __name__ == "__main__":
    main()
