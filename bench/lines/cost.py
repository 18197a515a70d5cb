"""cost.py BUILD: what --lines and --stalls add to a run of fifty kernels, beside Nsight Compute.

First build its program: ninja -C BUILD bench/lines/fifty

Exits with 1 if a kernel is not counted, or if its time under --lines is over 2% from that without.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    # The driver's cache would hide the time of compiling the twins.
    subprocess.run([str(word) for word in command], env=os.environ | {"CUDA_CACHE_DISABLE": "1"}, capture_output=True, check=True)
    return time.perf_counter() - start


def main(build: Path, folder: Path) -> None:
    program = build / "bench/lines/fifty"
    seconds_of(program)
    alone = seconds_of(program)
    print(f"{'':36}{'Seconds':>8}{'Added':>8}  Kernels' times over those of the first run")
    print(f"{'The program':36}{alone:8.2f}")
    runs: list[dict[str, Any]] = []
    errors = {}
    for options in ([], ["--lines"], ["--stalls"], []):
        seconds = seconds_of(build / "autokernel", "run", *options, "-o", folder / "run.json", "--", program)
        runs.append({kernel["name"]: kernel for kernel in json.loads((folder / "run.json").read_text())["kernels"]})
        ratios = [kernel["total_ns"] / runs[0][name]["total_ns"] for name, kernel in runs[-1].items()]
        title = " ".join(["autokernel run", *options])
        errors[title] = max(abs(ratio - 1) for ratio in ratios)
        print(f"{title:36}{seconds:8.2f}{seconds - alone:8.2f}  {min(ratios):.3f} to {max(ratios):.3f}")
    if shutil.which("ncu"):
        seconds = seconds_of("ncu", "--clock-control=none", "--section=SourceCounters", "--launch-count=50", program)
        print(f"{'ncu, SourceCounters, one launch each':36}{seconds:8.2f}{seconds - alone:8.2f}")
    if sum("not_counted" not in kernel for kernel in runs[1].values()) != 50:
        sys.exit("FAILED: every kernel is counted")
    if errors["autokernel run --lines"] > 0.02:
        sys.exit("FAILED: times are within 2%")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
