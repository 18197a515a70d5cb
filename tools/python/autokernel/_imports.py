"""Waits for PyTorch's import. Every Python process under `autokernel run` loads this, so it imports little."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class ImportWatcher:
    """A finder that calls a function once a module has been imported, and finds nothing itself."""

    def __init__(self, name: str, action: "Callable[[ModuleType], None]") -> None:
        self._name = name
        self._action = action
        self._is_searching = False

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != self._name or self._is_searching:
            return None
        from importlib.util import find_spec

        self._is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self._is_searching = False
        loader = spec and spec.loader
        if not loader or not hasattr(loader, "exec_module"):
            return spec
        execute = loader.exec_module

        def execute_and_act(module: "ModuleType") -> None:
            vars(loader).pop("exec_module", None)
            execute(module)
            if module.__name__ == name and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._action(module)

        vars(loader)["exec_module"] = execute_and_act
        return spec


def when_imported(name: str, action: "Callable[[ModuleType], None]") -> None:
    """Calls `action` with the module now, or as soon as it has been imported."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, ImportWatcher(name, action))


def hook_pytorch_when_imported() -> None:
    def hook(torch: "ModuleType") -> None:
        from ._hooks import hook_pytorch

        hook_pytorch(torch)

    when_imported("torch", hook)
