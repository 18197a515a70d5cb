"""Gives the library known values of PyTorch and Python, against which it checks their layouts."""

from __future__ import annotations

import os
import sys
import sysconfig
from types import CodeType, ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._native import Native


def bind_ops(native: Native, torch: ModuleType) -> None:
    # Another major version could change how a callback is registered, which cannot be checked first.
    if not str(torch.__version__).startswith("2."):
        raise RuntimeError("autokernel does not know how to observe ops")
    # These ops compute nothing, draw no random number and do not start CUDA. The program's modes must not see them.
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        tensor = torch.empty_strided((3, 5), (11, 2), dtype=torch.float64, device="cpu")

        def run_ops() -> None:
            torch.dropout(tensor, 0.25, False)
            tensor.permute(1, 0)

        failure, reads_arguments = native.bind_ops(torch._C.__file__, tensor, tensor._cdata, run_ops)
    if failure:
        raise RuntimeError(failure)
    if not reads_arguments:
        native.warn("The profile lacks the shapes of modules, since autokernel cannot read this PyTorch's tensor objects.")


def bind_lines(native: Native, torch: ModuleType) -> None:
    libraries = [os.path.dirname(os.__file__) + os.sep, sysconfig.get_path("scripts") + os.sep]
    own = [os.path.dirname(file) + os.sep for file in (str(torch.__file__), __file__)]
    here = sys._getframe()
    known = (here.f_code, here.f_code.co_filename, here.f_lineno + 1, sys._getframe(1).f_code, CodeType.__basicsize__)
    if not native.bind_lines(*known, libraries, own):  # `known` has the number of this line
        raise RuntimeError("autokernel cannot read this Python's frames")


def follow_compilation(native: Native, dynamo: ModuleType) -> None:
    """Wraps the handler's methods, since `torch.compiler.reset` would drop callbacks that are registered with it."""
    handler = dynamo.callback_handler

    def preceded(method: Callable[..., None], ours: Callable[[], None]) -> Callable[..., None]:
        def both(*arguments: object) -> None:
            ours()
            method(*arguments)

        return both

    start, end = handler.run_start_callbacks, handler.run_end_callbacks
    handler.run_start_callbacks = preceded(start, native.begin_compile)
    handler.run_end_callbacks = preceded(end, native.end_compile)
