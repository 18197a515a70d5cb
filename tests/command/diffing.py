"""Helpers for the tests of `autokernel diff`."""

import json

from harness import Case
from samples import kernel, profile, timing

MS = 1_000_000


def steady(iterations=1, **times):
    """A hundred equal calls of each kernel in each iteration."""
    return profile([kernel(name, [time] * 100 * iterations) for name, time in times.items()], iterations=iterations)


def stepped(walls, kernels=None, copies=None, start_up=(), start_up_ns=0):
    """A profile with each step's wall time, time of kernel "k" and copy time. The `start_up` kernels run before the steps."""
    kernels = kernels or [MS] * len(walls)
    run = profile([kernel("k", kernels), *start_up], iterations=len(walls))
    if copies:
        run["transfers"] = [{"kind": "memcpy HtoD", "bytes": 0} | timing(copies)]
    copies = copies or [0] * len(walls)
    wall_ns = sum(walls) + start_up_ns
    run["run"] |= {
        "wall_ns": wall_ns,
        "gpu_idle_ns": max(wall_ns - sum(kernels) - sum(copies), 0),
        "steps": {"wall": timing(walls), "kernels": timing(kernels), "transfers": timing(copies)},
    }
    return run


class Diffing(Case):
    def diff(self, old, new, *words, status=0):
        return self.autokernel("diff", self.write("old.json", old), self.write("new.json", new), *words, status=status)

    def changes(self, old, new, *words, status=0):
        return json.loads(self.diff(old, new, "--format", "json", *words, status=status).stdout)
