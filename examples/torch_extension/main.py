"""Builds a CUDA extension, and runs it under torch.profiler and an autokernel session at once.

Writes trace.json (torch.profiler's) and profile.json (autokernel's) to the working directory.
"""

from pathlib import Path

import torch  # type: ignore[import-not-found]
from torch.utils import cpp_extension  # type: ignore[import-not-found]

HERE = Path(__file__).resolve().parent


def load_extension() -> None:
    """Registers torch.ops.example. PyTorch caches the build, so only the first call compiles."""
    cpp_extension.load(
        name="autokernel_example",
        sources=[str(HERE / name) for name in ("kernel.cu", "op.cpp", "session.cpp")],
        extra_include_paths=[str(HERE.parents[1] / "include")],
        extra_cflags=["-DFMT_HEADER_ONLY"],  # PyTorch's own fmt headers may hide the system's
        is_python_module=False,
    )


def run_and_check(rows: int) -> None:
    parts = [torch.randn(rows, cols, device="cuda") for cols in (576, 200)]
    scale = torch.randn(rows, device="cuda")
    result = torch.ops.example.scaled_concat(parts, scale)
    torch.testing.assert_close(result, torch.cat(parts, dim=1) * scale[:, None])


def main() -> None:
    load_extension()
    run_and_check(rows=8)  # not recorded: no profiler is running yet

    # torch.profiler goes first: it gets no GPU events if a session already holds CUPTI.
    with torch.profiler.profile() as profiler:
        torch.ops.example.start_session()
        for rows in (4096, 4096, 1024):
            run_and_check(rows)
        report = torch.ops.example.stop_session("profile.json")

    run_and_check(rows=16)  # not recorded: both profilers have stopped
    profiler.export_chrome_trace("trace.json")

    print(report)
    print("Ranges that torch.profiler saw:")
    for event in profiler.events():
        if event.is_user_annotation:
            print(f"  {event.device_type.name:4} {event.time_range.elapsed_us():7.1f} us  {event.name}")


if __name__ == "__main__":
    main()
