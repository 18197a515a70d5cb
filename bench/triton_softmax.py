"""triton_softmax.py ROWS: prints the seconds that Triton's CPU interpreter takes for the softmax."""

import os
import sys
import time

os.environ["TRITON_INTERPRET"] = "1"  # read as Triton is imported

import torch  # type: ignore[import-not-found]
import triton  # type: ignore[import-not-found]
import triton.language as tl  # type: ignore[import-not-found]

COLS = 576
LANES = 1024


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, cols: int, lanes: tl.constexpr) -> None:
    lane = tl.arange(0, lanes)
    at = tl.program_id(0) * cols + lane
    values = tl.load(x + at, mask=lane < cols, other=-1e30)
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + at, powers / tl.sum(powers, axis=0), mask=lane < cols)


def main() -> None:
    rows = int(sys.argv[1])
    x = torch.rand(rows, COLS)
    out = torch.empty_like(x)
    softmax[(1,)](x[:1], out[:1], COLS, LANES)  # the first call has a set-up of its own
    start = time.perf_counter()
    softmax[(rows,)](x, out, COLS, LANES)
    seconds = time.perf_counter() - start
    if not torch.allclose(out, torch.softmax(x, dim=1)):
        sys.exit("Triton's result is wrong")
    print(seconds)


if __name__ == "__main__":
    main()
