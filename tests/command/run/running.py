"""Helpers for the tests of `autokernel run`."""

import functools
import importlib.util
import os
import subprocess
import unittest
from collections import Counter

from harness import COMMAND, Case


@functools.cache
def has_gpu():
    return subprocess.run("nvidia-smi -L", shell=True, capture_output=True, check=False).returncode == 0


def needs(*packages):
    is_ready = has_gpu() and all(importlib.util.find_spec(package) for package in packages)
    return unittest.skipUnless(is_ready, f"needs a GPU, {', '.join(packages)}")


def calls(profile):
    return {kernel["name"]: kernel["calls"] for kernel in profile["kernels"]}


def stacks(profile):
    """Launches by "outer/inner/kernel"."""
    found = Counter()
    for kernel in profile["kernels"]:
        for split in kernel["splits"]:
            path = [*split["parents"], split["op"], kernel["name"]]
            found["/".join(filter(None, path))] += split["calls"]
    return found


class RunCase(Case):
    def start(self, *arguments, **options):
        """Starts `autokernel run`, with pipes and a process group of its own."""
        process = subprocess.Popen(
            [COMMAND, "run", *arguments],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, 9))
        return process

    def read_until(self, process, text):
        """Reads its stderr up to the line that has `text`, and returns all that."""
        output = ""
        for line in process.stderr:
            output += line
            if text in line:
                return output
        self.fail(f"it never printed {text!r}:\n{output}")

    def resume(self, process):
        process.stdin.write("\n")
        process.stdin.flush()
