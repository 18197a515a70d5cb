"""Works out the names of modules and of Triton kernels. The library asks once for each model or kernel."""

from __future__ import annotations

import inspect
import sys
from typing import Any, NamedTuple


class Callee(NamedTuple):
    """The library reads the fields by position."""

    callee: object
    title: str
    path: str = ""
    class_name: str = ""  # empty for a kernel
    size: int = 0  # modules and parameters, which tell the top module from a loss
    constants: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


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
    if is_list or (len(numbered) > 1 and len(set(numbered)) == 1):
        return [("*" if name.isdigit() else name, child) for name, child in children]
    return children


def describe_model(top: Any) -> list[Callee]:
    """torch.compile wraps a module, as `_orig_mod`. The wrapper gets its names, so that runs with and without it match."""
    rows: list[Callee] = []
    seen: set[int] = set()
    titles: dict[type, str] = {}

    def add(module: Any, path: str) -> int:
        if id(module) in seen:
            return 0
        seen.add(id(module))
        size = 1 + len(vars(module).get("_parameters", ()))
        children = children_of(module)
        for name, child in children:
            size += add(child, path if name == "_orig_mod" else f"{path}.{name}" if path else name)
        kind = type(dict(children).get("_orig_mod", module))
        if kind not in titles:
            titles[kind] = f"{kind.__name__}({parameters_of(kind)})"
        rows.append(Callee(module, titles[kind], path, kind.__name__, size))
        return size

    add(top, "")
    return rows


def describe_kernel(kernel: Any) -> Callee:
    names = [parameter.name for parameter in kernel.params]
    constants = tuple(parameter.name if parameter.is_constexpr else "" for parameter in kernel.params)
    others = tuple(name for name in (*names, "grid", "warmup") if name not in constants)
    return Callee(kernel, f"{kernel.__name__}({', '.join(names)})", constants=constants, others=others)


def describe(callee: object) -> list[Callee]:
    """Describes a module with all the modules inside it, or a Triton kernel."""
    return describe_model(callee) if isinstance(callee, sys.modules["torch"].nn.Module) else [describe_kernel(callee)]
