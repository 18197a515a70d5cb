"""Profile files built from lists of durations, by the rules of docs/file-format.md."""

from collections import Counter
from pathlib import Path

CASES = Path(__file__).resolve().parent / "imported"  # small files in the formats of other tools
SEEDS = CASES.parent / "fuzz/seeds"
GEMM = "ampere_sgemm_128x64_nn"
SOFTMAX = "void softmax_rows<1024, float>(float const*, float*, int)"


def totals(profile):
    return {kernel["name"]: (kernel["calls"], kernel["total_ns"]) for kernel in profile["kernels"]}


def histogram(durations):
    def bucket(duration):
        shift = max(duration.bit_length() - 6, 0)
        low = duration >> shift << shift
        return low, low + (1 << shift) - 1

    return [[*ends, count] for ends, count in sorted(Counter(map(bucket, durations)).items())]


def timing(durations):
    """A duration of None is a call with no time."""
    timed = [duration for duration in durations if duration is not None]
    return {
        "calls": len(durations),
        "total_ns": sum(timed) if timed else None,
        "min_ns": min(timed, default=None),
        "max_ns": max(timed, default=None),
        "histogram": histogram(timed),
    }


def kernel(name, durations, op_type="other"):
    """`durations` is a list, or a list for each op. "A/B" is the op B inside A."""
    by_op = durations if isinstance(durations, dict) else {"": durations}
    splits = []
    for path, calls in by_op.items():
        *parents, op = path.split("/")
        splits.append({"op": op or None, "parents": parents, "device": 0} | timing(calls))
    every = [duration for calls in by_op.values() for duration in calls]
    return {"name": name, "short_name": "k", "op_type": op_type, "splits": splits} | timing(every)


def place(line, macro, file):
    return {"file": file, "line": line, "macro": macro, "ordinal": 0, "code": macro + ";", "exact": True}


def site(line, total, false, macro="AK_MASK(i < n)", file="src/a.cu", of=SOFTMAX, op=None):
    counts = {"total": total, "false": false, "bytes": 0}
    split = {"kernel": of, "op": op, "launches": 1} | counts
    return place(line, macro, file) | counts | {"kind": "mask", "splits": [split]}


def loop(line, trips, macro="AK_WHILE(i < n)", file="src/a.cu", of=SOFTMAX):
    """`trips` has a count from 1 to 3 for each entry."""
    counts = {
        "entries": len(trips),
        "trips": sum(trips),
        "min_trips": min(trips),
        "max_trips": max(trips),
        "trip_multiple": 2 if set(trips) == {2} else 1,
        "histogram": histogram(trips),
    }
    return place(line, macro, file) | counts | {"kind": "dynamic", "splits": [{"kernel": of} | counts]}


def profile(kernels=(), rank=None, iterations=1, gpu="H100", model=None, **more):
    ops = {}
    for split in (split for each in kernels for split in each["splits"]):
        for name in filter(None, [*split["parents"], split["op"]]):
            op = ops.setdefault(name, {"name": name, "calls": 1, "gpu_ns": None, "inclusive_ns": None})
            if split["total_ns"] is not None:
                op["inclusive_ns"] = (op["inclusive_ns"] or 0) + split["total_ns"]
                op["gpu_ns"] = (op["gpu_ns"] or 0) + (split["total_ns"] if name == split["op"] else 0)
    return {
        "format": "autokernel-profile",
        "version": 1,
        "source": "cupti",
        "run": {"model": model, "gpu": gpu, "iterations": iterations, "ranks": [] if rank is None else [rank]},
        "kernels": list(kernels),
        "ops": list(ops.values()),
    } | more


def by_name(items):
    return {item["name"]: item for item in items}


def unwrapped(text):
    return " ".join(text.split())
