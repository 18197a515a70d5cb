"""Works out the names of modules and of Triton kernels. The library asks once for each model or kernel."""

from __future__ import annotations

import contextlib
import ctypes
import inspect
import itertools
import sys
import traceback
import weakref
from collections import Counter
from typing import Any, NamedTuple

MODELS: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class Callee(NamedTuple):
    """The library reads the fields by position."""

    callee: object
    title: str
    path: str = ""
    class_name: str = ""  # empty for a kernel
    size: int = 0  # modules and parameters, which tell the top module from a loss
    constants: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    model: str = ""


def is_module(value: object) -> bool:
    return issubclass(type(value), sys.modules["torch"].nn.Module)


def parameters_of(kind: Any) -> str:
    """The parameters of `forward`, without `self`, types and defaults."""
    try:
        parameters = list(inspect.signature(kind.forward).parameters.values())
    except (AttributeError, TypeError, ValueError):
        return ""
    stars: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    if parameters and parameters[0].kind not in stars:
        del parameters[0]
    return ", ".join(stars.get(parameter.kind, "") + parameter.name for parameter in parameters)


def children_of(module: Any) -> list[tuple[str, Any]]:
    """The submodules, with `*` for the name of each that is a repeated layer."""
    children = [(name, child) for name, child in vars(module).get("_modules", {}).items() if child is not None]
    numbered = [type(child) for name, child in children if name.isdigit()]
    is_list = isinstance(module, sys.modules["torch"].nn.ModuleList)
    repeats = Counter(numbered)

    def is_repeated(child: Any) -> bool:
        # Among layers of several classes, only blocks are folded: two Linears need not be alike.
        return is_list or (repeats[type(child)] > 1 and (len(repeats) == 1 or bool(vars(child).get("_modules"))))

    return [("*" if name.isdigit() and is_repeated(child) else name, child) for name, child in children]


def unwrapped(module: Any) -> Any:
    """torch.compile wraps a module. The wrapper gets its names, so that runs with and without it match."""
    return vars(module).get("_modules", {}).get("_orig_mod", module)


def name_of_model(model: Any) -> str:
    """Its class, with a number if another model of that class is alive, as in a GAN."""
    name = type(model).__name__
    if not children_of(model):
        return name
    for number in itertools.count(1):
        label = name if number == 1 else f"{name} #{number}"
        if MODELS.setdefault(label, model) is model:
            break
    return label


def owner_of(module: Any) -> Any:
    """The model whose method, such as `generate`, is calling one of its modules. Otherwise the module itself."""
    # Reading `f_locals` instead would keep the frames' variables alive.
    if sys.version_info < (3, 12):
        return module
    variable = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)(("PyFrame_GetVar", ctypes.pythonapi))
    owner = module
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        if frame.f_code.co_argcount and frame.f_code.co_varnames[0] == "self":
            with contextlib.suppress(NameError):
                caller = variable(frame, "self")
                if caller is not owner and is_module(caller) and any(inner is owner for inner in caller.modules()):
                    owner = caller
    return owner


class ModelDescriber:
    """A class, since a recursive closure would be a cycle that keeps the model alive."""

    def __init__(self, model: Any) -> None:
        self.rows: dict[int, Callee | None] = {}
        self._titles: dict[type, str] = {}
        self._model = name_of_model(unwrapped(model))
        self._add(model, "")

    def _add(self, module: Any, path: str) -> int:
        """Returns the module's size."""
        if id(module) in self.rows:
            return 0
        self.rows[id(module)] = None
        size = 1 + len(vars(module).get("_parameters", ()))
        for name, child in children_of(module):
            size += self._add(child, path if name == "_orig_mod" else f"{path}.{name}" if path else name)
        kind = type(unwrapped(module))
        if kind not in self._titles:
            self._titles[kind] = f"{kind.__name__}({parameters_of(kind)})"
        self.rows[id(module)] = Callee(module, self._titles[kind], path, kind.__name__, size, model=self._model)
        return size


def describe_kernel(kernel: Any) -> Callee:
    names = [parameter.name for parameter in kernel.params]
    constants = tuple(parameter.name if parameter.is_constexpr else "" for parameter in kernel.params)
    others = tuple(name for name in (*names, "grid", "warmup") if name not in constants)
    return Callee(kernel, f"{kernel.__name__}({', '.join(names)})", constants=constants, others=others)


def describe(callee: object) -> list[Callee]:
    """Describes a module with all the modules inside it, or a Triton kernel."""
    if not is_module(callee):
        return [describe_kernel(callee)]
    return [row for row in ModelDescriber(owner_of(callee)).rows.values() if row]
