"""Tells whether stored work was done with the same settings and data. Code is judged by what it does, elsewhere."""

import dis
import hashlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from types import CodeType, FunctionType
from typing import Any

import numpy as np

OPAQUE = "?"
_UNSET = "None"


@dataclass
class Identity:
    """Holds what makes a run the one it is, under names such as "population" and "task 1's bounds"."""

    prints: dict[str, str] = field(default_factory=dict)
    optional: set[str] = field(default_factory=set)
    """The names that stored work may lack, as it lacks a new setting that was left at its default."""

    def add(self, owner: str, values: Mapping[str, Any], *, optional: bool = False) -> None:
        prints = {f"{owner}'s {name}" if owner else name: fingerprint(value) for name, value in values.items()}
        self.prints |= prints
        if optional:
            self.optional |= set(prints)

    def differences(self, stored: Mapping[str, str]) -> list[str]:
        """Describe how stored work differs. A part that is new in this release, or a setting that is gone, does not."""
        owners = {_owner(key) for key in stored}
        compared = [key for key in self.prints if _owner(key) in owners and (key in stored or key not in self.optional)]
        compared += [key for key in stored if key.startswith("task ") and key not in self.prints]
        pairs = {key: (stored.get(key, _UNSET), self.prints.get(key, _UNSET)) for key in compared}
        return [_describe(key, was, now) for key, (was, now) in pairs.items() if _differs(key, was, now)]


def fingerprint(value: object) -> str:
    """Return a number or text as itself, other plain data as "#" and a hash, and anything else as `OPAQUE`."""
    if value is None or isinstance(value, str | Real | np.bool_):
        return _literal(value)
    digest = hashlib.sha256()
    try:
        for piece in _pieces(value):
            digest.update(piece if isinstance(piece, memoryview) else f"{len(piece)}:{piece}".encode())
    except (TypeError, RecursionError):
        return OPAQUE
    return f"#{digest.hexdigest()[:32]}"


def instructions(part: object) -> list[Any]:
    """Return the bytecode of a function or of a class's own methods, and the constants that it reads from around it.

    Comments, docstrings and the names of local variables leave no trace.
    """
    members = vars(part).values() if inspect.isclass(part) else [part]
    functions = [each for each in members if inspect.isfunction(each)]
    return [[bytecode(each.__code__), _constants_around(each)] for each in functions]


def _constants_around(function: FunctionType) -> dict[str, Any]:
    """Return the numbers around a function that someone typed: not a counter, nor a clock's reading of many digits."""
    assigned = {step.argval for step in dis.get_instructions(function) if step.opname.startswith("STORE")}
    try:
        around = inspect.getclosurevars(function)
    except ValueError:  # One of them is not assigned yet.
        return {}
    return {
        name: value
        for name, value in {**around.globals, **around.nonlocals}.items()
        if isinstance(value, int | float) and float(f"{value:.6g}") == value and name not in assigned
    }


def bytecode(code: CodeType) -> list[Any]:
    return [(step.opname, _operand(step)) for step in dis.get_instructions(code)]


def _operand(step: dis.Instruction) -> Any:
    """Return a constant itself and not its index, which a docstring would shift."""
    if step.opcode in dis.hasconst:
        return bytecode(step.argval) if isinstance(step.argval, CodeType) else fingerprint(step.argval)
    return step.argval if step.opcode in dis.hasname else step.arg


def _owner(key: str) -> str:
    return key.rpartition("'s ")[0]


def _differs(key: str, was: str, now: str) -> bool:
    if now == OPAQUE and was.startswith("#"):
        return False
    if key.startswith("task ") and key.endswith("'s version") and _UNSET in (was, now):
        return False  # A version may be given to a task later, or taken from it.
    return was != now


def _describe(key: str, was: str, now: str) -> str:
    if was.startswith(("#", OPAQUE)) or now.startswith(("#", OPAQUE)):
        return f"the {key} changed"
    return f"the {key} was {was} and is {now}"


def _literal(value: object) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def _pieces(value: Any) -> Iterator[str | memoryview]:
    if value is None or isinstance(value, str | bytes | Real | np.bool_):
        yield _literal(value)
    elif type(value) is np.ndarray and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}"
        yield np.ravel(value).view(np.uint8).data
    else:
        yield "("
        for member in _members(value):
            yield from _pieces(member)
        yield ")"


def _members(value: Any) -> list[Any]:
    match value:
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(fingerprint, value))
        case dict():
            return sorted(value.items(), key=lambda item: fingerprint(item[0]))
    raise TypeError(f"{type(value)} is not plain data")
