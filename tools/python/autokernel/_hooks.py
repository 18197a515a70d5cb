"""Connects a PyTorch that has just been imported to the library. An older Python must get as far as its warning."""

import atexit
import os
import sys

from ._imports import when_imported
from ._native import load_native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

REMEDY = "Use a version that docs/pytorch.md lists, or open NVTX ranges in the program."


def hook_pytorch(torch: "ModuleType") -> None:
    """Never fails: whatever cannot be hooked becomes a warning in the profile."""
    if os.environ.get("AUTOKERNEL_NO_PYTHON") or not hasattr(torch, "_C"):
        return
    try:
        native = load_native()
    except (ImportError, OSError, AttributeError):  # no ctypes, or a library that CUDA cannot load either
        return
    if native is None:
        return
    versions = "PyTorch " + str(getattr(torch, "__version__", "?")) + " on Python " + sys.version.split()[0]

    def attempt(what: str, hook: "Callable[[], object]") -> bool:
        try:
            hook()
        except Exception as error:  # noqa: BLE001 (the program must run whatever goes wrong)
            native.warn("The profile lacks " + what + " with " + versions + ": " + str(error).rstrip(".") + ". " + REMEDY)
            return False
        return True

    if not attempt("PyTorch's ops, modules, steps and Python lines", check_python):
        return
    from ._binding import bind_lines, bind_ops, follow_compilation
    from ._calls import CallReporter, Hooked
    from ._describe import describe

    attempt("ops, shapes, rates and optimizer steps", lambda: bind_ops(native, torch))
    attempt("Python lines", lambda: bind_lines(native, torch))
    atexit.register(native.unbind_lines)
    if not attempt("modules and steps", lambda: native.start(describe, torch._C._dynamo.eval_frame.set_eval_frame)):
        return
    calls = CallReporter(native, torch)
    attempt("modules", lambda: calls.report(Hooked.MODULE_CALL, torch.nn.Module, "_call_impl"))
    attempt("the ranges around backward()", lambda: calls.report(Hooked.BACKWARD_CALL, torch.autograd, "_engine_run_backward"))

    def hook_dynamo(dynamo: "ModuleType") -> None:
        attempt("the time of torch.compile", lambda: follow_compilation(native, dynamo))

    def hook_triton(jit: "ModuleType") -> None:
        attempt("the arguments of Triton kernels", lambda: calls.report(Hooked.TRITON_LAUNCH, jit.JITFunction, "run"))

    when_imported("torch._dynamo", hook_dynamo)
    when_imported("triton.runtime.jit", hook_triton)


def check_python() -> None:
    if sys.implementation.name != "cpython" or sys.version_info < (3, 10):
        raise RuntimeError("autokernel needs CPython 3.10 or later")
    if "t" in sys.abiflags:
        raise RuntimeError("autokernel needs a Python that has the GIL")
