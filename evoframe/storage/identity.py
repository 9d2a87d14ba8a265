"""Tells whether two settings, arrays or pieces of users' code are the same, across processes."""

import copyreg
import dis
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_DEEPEST = 40


def fingerprint(value: object) -> str:
    """A number or text as itself, and anything else as "#" and a hash.

    The hash covers the source of users' functions and classes and the values that they use. Libraries go by name.
    """
    if isinstance(value, str | Real):
        return _plain(value)
    digest = hashlib.sha256()
    for piece in _pieces(value, {}, 0):
        digest.update(piece if isinstance(piece, memoryview) else f"{len(piece)}:{piece}".encode())
    return f"#{digest.hexdigest()[:32]}"


def _plain(value: object) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def _pieces(value: Any, seen: dict[int, Any], depth: int) -> Iterator[str | memoryview]:
    if value is None or isinstance(value, str | bytes | Real):
        yield _plain(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}"
        yield np.ravel(value).view(np.uint8).data
    elif id(value) not in seen and depth < _DEEPEST:
        if not isinstance(value, tuple | frozenset):  # Python may or may not share equal constants.
            seen[id(value)] = value
        yield "("
        for member in _members(value):
            yield from _pieces(member, seen, depth + 1)
        yield ")"


def _members(value: Any) -> list[Any]:
    """What the value is made of."""
    value = getattr(value, "py_func", value) if callable(value) else value  # A numba function.
    match value:
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(fingerprint, value))
        case dict():
            return sorted(value.items(), key=lambda item: fingerprint(item[0]))
        case ModuleType():
            return [value.__name__]
        case np.random.RandomState() if value is np.random.mtrand._rand:  # SciPy's distributions hold the global one.
            return []
        case type() | FunctionType() if _is_library(value):
            return [value.__module__.partition(".")[0], value.__qualname__]
        case type():
            return [value.__name__, value.__bases__, _class_body(vars(value))]
        case FunctionType():
            return [_source(value.__code__), value.__defaults__, value.__kwdefaults__, _captured(value)]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
    if hasattr(value, "__wrapped__") and callable(value):
        return [value.__wrapped__]
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # A lock, a socket or the like: it has no value to compare.
        return [type(value)]
    return (
        [recipe] if isinstance(recipe, str) else [list(each) if isinstance(each, Iterator) else each for each in recipe]
    )


def _is_library(value: type | FunctionType) -> bool:
    """A closure is never taken on trust: a library's decorator may hold a user's function."""
    return not getattr(value, "__closure__", None) and _is_library_module(value.__module__ or "")


def _is_library_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    is_ours = name.partition(".")[0] in ("evoframe", "evoframe_plugins")
    return is_ours or name in sys.builtin_module_names or bool(file and file.startswith(_LIBRARY_FOLDERS))


def _class_body(members: Mapping[str, Any]) -> dict[str, Any]:
    return {name: member for name, member in members.items() if not name.startswith("__") or inspect.isfunction(member)}


@cache  # The file may be edited while its old code still runs.
def _source(code: CodeType) -> Any:
    """A lambda shares its line with other code, and `python -c` leaves no source: those go by their bytecode."""
    if code.co_name != "<lambda>":
        with suppress(OSError):
            return inspect.getsource(code)
    return (
        code.co_code,
        code.co_names,
        [_source(each) if isinstance(each, CodeType) else each for each in code.co_consts],
    )


def _captured(function: FunctionType) -> dict[str, Any]:
    """The variables that the function reads from around it."""
    names, attributes = (
        _names(function.__code__, "LOAD_GLOBAL", "LOAD_NAME"),
        _names(function.__code__, "LOAD_ATTR", "LOAD_METHOD"),
    )
    captured = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not assigned yet.
            captured[name] = cell.cell_contents
    modules = [each for each in captured.values() if isinstance(each, ModuleType)]
    for module in modules:  # It grows, to follow package.module.helper.
        if not _is_library_module(module.__name__):
            used = {f"{module.__name__}.{name}": vars(module)[name] for name in attributes if name in vars(module)}
            modules += [each for each in used.values() if isinstance(each, ModuleType) and each not in modules]
            captured |= used
    return captured


def _names(code: CodeType, *operations: str) -> set[str]:
    used = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    return used.union(*(_names(each, *operations) for each in code.co_consts if isinstance(each, CodeType)))
