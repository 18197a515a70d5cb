"""Ranges and steps that a program marks itself. While nothing records, they do nothing."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from ._library import library

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def is_traced() -> bool:
    """Whether Dynamo is tracing the caller. A call into the library would break its graph."""
    return "torch.compiler" in sys.modules and bool(sys.modules["torch.compiler"].is_dynamo_compiling())


class Range:
    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        library().autokernel_push(str(self._name).encode(errors="replace"))

    def __exit__(self, *exception: object) -> None:
        library().autokernel_pop()

    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        name = self._name

        @functools.wraps(function)
        def in_range(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            with range(name):
                return function(*args, **kwargs)

        return in_range


def range(name: str) -> Range:
    """Names the work inside it, as a `with` block or as a decorator. Inside compiled code it names nothing."""
    return contextlib.nullcontext() if is_traced() else Range(name)  # type: ignore[return-value]


def step() -> None:
    """Ends an iteration. Once it has been called, autokernel no longer looks for steps itself."""
    if not is_traced():
        library().autokernel_step()
