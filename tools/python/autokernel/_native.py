"""The functions that the library defines for the hooks, in tools/inject/pytorch/python_hooks.cpp."""

import ctypes
from types import ModuleType

from ._library import library_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Protocol

    from ._describe import Callee

    class Native(Protocol):
        def enter(self, hooked: int, callee: object, args: tuple[object, ...], kwargs: dict[str, object], /) -> None:
            """Begins a range, which `leave` ends from the same frame."""

        def leave(self) -> None: ...

        def monitor(self, hooked: int, code: CodeType, /) -> None:
            """Says which function `on_start` and `on_end`, the callbacks of sys.monitoring, get with this code."""

        def on_start(self, code: CodeType, offset: int, /) -> None: ...

        def on_end(self, code: CodeType, offset: int, outcome: object, /) -> None: ...

        def bind_ops(self, library: str, tensor: object, address: int, run_ops: Callable[[], None], /) -> tuple[str, int]:
            """See TorchAbi::bind. Also returns whether the tensors in Python's arguments can be read."""

        def bind_lines(
            self, code: CodeType, file: str, line: int, caller: CodeType, code_size: int, libraries: list[str], own: list[str], /
        ) -> int:
            """See PythonFrames::bind."""

        def unbind_lines(self) -> None: ...

        def start(self, describe: Callable[[object], list[Callee]], set_eval_frame: object, /) -> None: ...

        def begin_compile(self) -> None: ...

        def end_compile(self) -> None: ...

        def warn(self, text: str, /) -> None:
            """Adds a warning to the profile."""


def load_native() -> "Native | None":
    """Returns None if another copy of this package has loaded them."""
    module = ModuleType("autokernel._native")
    is_first = ctypes.PyDLL(library_path()).autokernel_python_functions(ctypes.py_object(module))
    return module if is_first else None
