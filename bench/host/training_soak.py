"""autokernel run -- python3 training_soak.py: the memory of 100,000 training steps of a small model.

The batch size keeps changing. Exits with 1 if the last three quarters of the run take over 8 MiB more.
"""

import os
import statistics
import sys
from pathlib import Path

import torch  # type: ignore[import-not-found]

STEPS = 100_000
MEBIBYTE = 1 << 20


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MEBIBYTE


def main(device: str = "cuda") -> None:
    layers = [torch.nn.Linear(16, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)]
    model = torch.nn.Sequential(*layers).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    data = torch.ones(4096, 16, device=device)
    sizes = []
    for step in range(1, STEPS + 1):
        model(data[: 1 + step % len(data)]).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % (STEPS // 20) == 0:
            sizes.append(resident_mib())
    print("MiB after each twentieth:", *(f"{size:.0f}" for size in sizes))
    # One sample may be high during a snapshot, or low just after one.
    if statistics.median(sizes[-5:]) - statistics.median(sizes[4:9]) > 8:
        sys.exit("FAILED: memory stays flat")


if __name__ == "__main__":
    main()
