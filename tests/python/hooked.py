"""The base class of tests that run a script of programs.py under `autokernel run`, on the fake GPU.

$AUTOKERNEL_TEST_PYTHON is the Python that runs the script. It must have PyTorch.
"""

import os
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from harness import Case

HERE = Path(__file__).resolve().parent
PROGRAMS = str(HERE / "programs.py")
PYTHON = os.environ.get("AUTOKERNEL_TEST_PYTHON", "")


def splits(profile, kernel=None, rows="kernels"):
    """Each split of the kernels of this name, with `stack` for its parents and its op."""
    return [
        split | {"stack": [*split["parents"], split["op"]]}
        for row in profile[rows]
        if kernel in (None, row.get("name"), row.get("kind"))
        for split in row["splits"]
    ]


def launches(profile, key, kernel=None):
    """Launches by `key(split)`."""
    found = Counter()
    for split in splits(profile, kernel):
        found[key(split)] += split["calls"]
    return found


def stack(split):
    return " > ".join(filter(None, split["stack"]))


def path(split):
    modules = split["call_site"]["modules"]
    return modules[-1]["path"] or "" if modules else None


def ops(profile):
    return {op["name"]: op for op in profile["ops"]}


@unittest.skipUnless(os.access(PYTHON, os.X_OK), "needs PyTorch, which .ci/run installs")
class HookedCase(Case):
    def record(self, program, *options, python=(), env=None, output="run.json", warnings=()):
        """Returns the profile, and keeps what was printed in `self.result`."""
        command = [PYTHON, *python, PROGRAMS, *program.split()]
        self.result = self.autokernel("run", "--full", "-o", output, *options, "--", *command, env=env, timeout=240)
        profile = self.read(output)
        if warnings is not None:
            self.assertEqual(profile["warnings"], list(warnings))
        return profile

    def run_alone(self, program, env=None):
        command = [PYTHON, PROGRAMS, *program.split()]
        return subprocess.run(command, cwd=self.folder, env=os.environ | (env or {}), capture_output=True, text=True, check=True)
