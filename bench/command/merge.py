#!/usr/bin/env python3
"""Times `autokernel merge` on 1,024 rank files, beside Python's json.load of the same files."""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TARGET_SECONDS = 5
KERNELS = 150
LINES = 20
CALLS = 40
DISTINCT_RANKS = 32  # the others repeat these, so that making the files takes little time


def timing(durations: list[int]) -> Json:
    shifts = [max(duration.bit_length() - 6, 0) for duration in durations]
    buckets = Counter((each >> shift << shift, 1 << shift) for each, shift in zip(durations, shifts))
    return {
        "calls": len(durations),
        "total_ns": sum(durations),
        "min_ns": min(durations),
        "median_ns": statistics.median_low(durations),
        "p99_ns": max(durations),
        "max_ns": max(durations),
        "histogram": [[low, low + width - 1, count] for (low, width), count in sorted(buckets.items())],
    }


def kernel_name(number: int) -> str:
    functor = f"at::native::Functor{number}<c10::BFloat16>"
    return f"void at::native::vectorized_elementwise_kernel<4, {functor}, std::array<char*, 3ul> >(int, {functor})"


def op_name(number: int) -> str:
    return f"Layer{number % 60}(x, w)[(8,2048,{64 * (number % 60 + 1)})bf16,w=(4096,4096)bf16]"


def make_kernel(dice: random.Random, number: int) -> Json:
    calls = [[round(3000 * (number + shape + 1) * dice.lognormvariate(0, 0.04)) for _ in range(CALLS)] for shape in range(2)]
    splits = [{"op": op_name(number + i), "parents": ["Block()"], "device": 0} | timing(each) for i, each in enumerate(calls)]
    names = {"name": kernel_name(number), "short_name": "elementwise", "op_type": "elementwise"}
    return names | timing(calls[0] + calls[1]) | {"splits": splits}


def make_line(number: int, kind: str, macro: str, counts: Json) -> Json:
    origin = {"kernel": kernel_name(number), "op": op_name(number), "values": {"cols": 576}, "launches": CALLS}
    place = {"file": "src/kernels.cu", "line": 10 * number + 1, "macro": macro, "ordinal": 0, "code": macro}
    return place | counts | {"kind": kind, "exact": True, "splits": [origin | counts]}


def make_profile(dice: random.Random) -> Json:
    kernels = [make_kernel(dice, number) for number in range(KERNELS)]
    op_times: Counter[str] = Counter()
    for kernel in kernels:
        op_times.update({split["op"]: split["total_ns"] for split in kernel["splits"]})
    elements = {"total": 1 << 30, "false": dice.randrange(1 << 29), "bytes": 1 << 31}
    trips = {"entries": 1000, "trips": 2000, "min_trips": 2, "max_trips": 2, "trip_multiple": 2, "histogram": [[2, 2, 1000]]}
    launches = 2 * CALLS * KERNELS
    return {
        "kernels": kernels,
        "ops": [{"name": op, "calls": CALLS, "gpu_ns": ns, "inclusive_ns": ns} for op, ns in op_times.items()],
        "sites": [make_line(i, "load", "AK_LOAD(row + c, c < cols)", elements) for i in range(LINES)],
        "loops": [make_line(i, "dynamic", "AK_WHILE(c < cols)", trips) for i in range(LINES)],
        "ledger": {"launched": launches, "timed": launches, "untimed": 0, "dropped": 0, "unaccounted": 0},
    }


def totals(profile: Json) -> Counter[str]:
    lists = {"calls": "kernels", "total_ns": "kernels", "gpu_ns": "ops", "false": "sites", "trips": "loops"}
    return Counter({key: sum(item[key] for item in profile[name]) for key, name in lists.items()})


def write_ranks(folder: Path, ranks: int) -> Counter[str]:
    """Returns their totals."""
    dice = random.Random(1)
    profiles = [make_profile(dice) for _ in range(DISTINCT_RANKS)]
    bodies = [json.dumps(profile) for profile in profiles]
    expected: Counter[str] = Counter()
    for rank in range(ranks):
        run = {"gpu": "NVIDIA H200", "iterations": CALLS, "ranks": [rank]}
        head = json.dumps({"format": "autokernel-profile", "version": 1, "source": "cupti", "run": run})
        (folder / f"rank{rank}.json").write_text(f"{head[:-1]}, {bodies[rank % DISTINCT_RANKS][1:]}")
        expected += totals(profiles[rank % DISTINCT_RANKS])
    return expected


def time_python(files: list[Path]) -> float:
    start = time.perf_counter()
    for path in files:
        with path.open() as file:
            json.load(file)
    return time.perf_counter() - start


def time_merge(command: str, files: list[Path], out: Path) -> float:
    start = time.perf_counter()
    subprocess.run([command, "merge", *files, "-o", out], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="?", default="build/autokernel")
    parser.add_argument("--ranks", type=int, default=1024)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = write_ranks(folder, options.ranks)
        files = sorted(folder.iterdir())
        megabytes = sum(path.stat().st_size for path in files) / 1e6
        first = time_python(files)
        seconds = [time_merge(options.command, files, folder / "all.json") for _ in range(3)]
        last = time_python(files)
        merged = json.loads((folder / "all.json").read_text())
    if totals(merged) != expected or merged["run"]["ranks"] != list(range(options.ranks)):
        sys.exit(f"The totals are wrong: {totals(merged)}, not {expected}")

    peak_mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    median = statistics.median(seconds)
    print(f"{options.ranks} files, {megabytes:.0f} MB; the totals are exact")
    print(f"autokernel merge  {median:.2f} s (median of 3, {min(seconds):.2f} to {max(seconds):.2f}), at most {peak_mib:.0f} MiB")
    print(f"json.load alone   {first:.2f} s before, {last:.2f} s after")
    if abs(first - last) > 0.05 * min(first, last):
        sys.exit("Rejected: the two times of json.load are over 5% apart, so the machine was busy.")
    if median > TARGET_SECONDS:
        sys.exit(f"The target of {TARGET_SECONDS} s was missed.")


if __name__ == "__main__":
    main()
