"""Runs one PyTorch program for score.py.

usage: step.py PROGRAMS --list
       step.py PROGRAMS NAME slow|fixed time|STEPS

It prints a line when it is ready, and waits for a line before it uses the GPU in earnest. Then it
prints the nanoseconds of a step, or only runs that many steps.
"""

import runpy
import statistics
import sys
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found]


def step_ns(step: Callable[[], object], count: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / count


def wait_for_turn() -> None:
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print("ready", flush=True)
    input()


def main(path: str, name: str, variant: str = "", mode: str = "") -> None:
    programs = runpy.run_path(path)["PROGRAMS"]
    if name == "--list":
        print(*(f"{each}\t{cause or 'tuned'}" for each, (cause, _) in programs.items()), sep="\n")
        return
    build = programs[name][1]
    if mode == "time":
        step = build(variant == "fixed")
        step_ns(step, 3)
        wait_for_turn()
        step_ns(step, 3)
        result = statistics.median(step_ns(step, 8) for _ in range(3))
    else:
        wait_for_turn()
        result = step_ns(build(variant == "fixed"), int(mode))
    print(round(result), flush=True)
    sys.stdin.read()  # exiting would disturb the next program


if __name__ == "__main__":
    main(*sys.argv[1:])
