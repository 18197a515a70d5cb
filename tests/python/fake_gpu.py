"""What a test's script imports in place of a GPU. Importing it starts the fake CUDA."""

import ctypes
import os

import torch

library = ctypes.CDLL(os.environ["FAKE_GPU"])
library.start_cuda(os.environ["CUDA_INJECTION64_PATH"].encode() if "CUDA_INJECTION64_PATH" in os.environ else None)

copy_to_device = library.copy_to_device
synchronize = library.synchronize
allocate = library.allocate
switch_profiler = library.switch_profiler
replay = library.replay
has_records = library.has_records
# Like Triton's launcher, it is in no file of the user's.
launch = eval(compile("lambda name: library.launch(name.encode())", "/site-packages/launcher.py", "eval"))


def launch_in(ops):
    """From now on each of these ATen ops launches a kernel of its own name, which takes 1,000 ns."""
    for op in ops.split():
        library.launch_in(torch._C.__file__.encode(), f"aten::{op}".encode())


def capture(work):
    library.capture(ctypes.CFUNCTYPE(None)(lambda: work() is None or None))
