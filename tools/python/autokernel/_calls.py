"""Reports the calls of a few of PyTorch's functions to the library, without changing what Dynamo compiles."""

from __future__ import annotations

import enum
import functools
import sys
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from ._imports import when_imported

if TYPE_CHECKING:
    from ._native import Native


class Hooked(enum.IntEnum):
    """python_hooks.cpp has the same numbers."""

    MODULE_CALL = 0
    BACKWARD_CALL = 1
    TRITON_LAUNCH = 2


class CallReporter:
    """Uses sys.monitoring, which leaves the functions as they are. Before Python 3.12 it wraps them."""

    def __init__(self, native: Native, torch: ModuleType) -> None:
        self._native = native
        self._torch = torch
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._tool = self._claim_tool()

    def _claim_tool(self) -> int | None:
        monitoring = self._monitoring
        # The other numbers are meant for debuggers, coverage, cProfile and optimizers.
        tool = next((tool for tool in (4, 3) if monitoring and monitoring.get_tool(tool) is None), None)
        if tool is not None:
            monitoring.use_tool_id(tool, "autokernel")
            monitoring.register_callback(tool, monitoring.events.PY_START, self._native.on_start)
            monitoring.register_callback(tool, monitoring.events.PY_RETURN, self._native.on_end)
            monitoring.register_callback(tool, monitoring.events.PY_UNWIND, self._native.on_end)
            monitoring.set_events(tool, monitoring.events.PY_UNWIND)  # which cannot be set for one function
        return tool

    def report(self, hooked: Hooked, owner: object, name: str) -> None:
        """`owner.name` must take `(self, *args, **kwargs)`, unless it is the backward call."""
        function = getattr(owner, name)
        if self._tool is None:
            setattr(owner, name, self._wrapped(int(hooked), function))
            return
        events = self._monitoring.events
        self._native.monitor(hooked, function.__code__)
        self._monitoring.set_local_events(self._tool, function.__code__, events.PY_START | events.PY_RETURN)

    def _wrapped(self, hooked: int, function: Any) -> Any:
        enter, leave = self._native.enter, self._native.leave
        is_tracing = self._torch.compiler.is_dynamo_compiling

        def wrapper(self: object, /, *args: object, **kwargs: object) -> object:
            if is_tracing():  # Dynamo takes this for a constant, and so never sees the rest
                return function(self, *args, **kwargs)
            enter(hooked, self, args, kwargs)
            try:
                return function(self, *args, **kwargs)
            finally:
                leave()

        when_imported("torch._dynamo", lambda dynamo: skip_in_dynamo(dynamo, wrapper.__code__))
        return functools.update_wrapper(wrapper, function)


def skip_in_dynamo(dynamo: ModuleType, code: CodeType) -> None:
    """Otherwise Dynamo would compile the wrapper as a function of its own."""
    dynamo.eval_frame.skip_code(code)
