"""Finds the command, and the library that does the recording."""

import ctypes
import functools
import os
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
COMMAND = FOLDER / "autokernel"


def library_path() -> str:
    """Under `autokernel run` it is the command's own library, which CUDA loads too."""
    return os.environ.get("AUTOKERNEL_LIBRARY") or str(FOLDER / "libautokernel_inject.so")


@functools.lru_cache(maxsize=None)  # noqa: UP033 (an older Python must get as far as its warning)
def library() -> ctypes.CDLL:
    """Its functions release the GIL, since some wait for the GPU."""
    return ctypes.CDLL(library_path())
