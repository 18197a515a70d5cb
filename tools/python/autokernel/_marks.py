"""Ranges and steps that a program marks itself. While nothing records, they do nothing."""

import contextlib
import sys

from ._library import library


def is_traced() -> bool:
    """Whether Dynamo is tracing the caller. A call into the library would break its graph."""
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return hasattr(compiler, "is_dynamo_compiling") and bool(compiler and compiler.is_dynamo_compiling())


class Range(contextlib.ContextDecorator):
    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        if not is_traced():
            library().autokernel_push(str(self._name).encode(errors="replace"))

    def __exit__(self, *exception: object) -> None:
        if not is_traced():
            library().autokernel_pop()


def range(name: str) -> Range:
    """Names the work inside it, as a `with` block or as a decorator."""
    return Range(name)


def step() -> None:
    """Ends an iteration. Once it has been called, autokernel no longer looks for steps itself."""
    if not is_traced():
        library().autokernel_step()
