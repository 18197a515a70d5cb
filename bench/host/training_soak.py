"""autokernel run -- python3 training_soak.py: the memory of 300,000 training steps of a small model.

The batch size keeps changing. Exits with 1 if the second half of the run raises the peak by over 2 MiB.
"""

import resource
import sys

import torch  # type: ignore[import-not-found]

STEPS = 300_000  # a session's list of open steps is full after 131,072


def peak_mib() -> float:
    """The present size would rise and fall with each snapshot."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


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
            sizes.append(peak_mib())
    print("Peak MiB after each twentieth:", *(f"{size:.0f}" for size in sizes))
    if sizes[-1] - sizes[9] > 2:
        sys.exit("FAILED: memory stays flat")


if __name__ == "__main__":
    main()
