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

# Version 1 of checkpoints and studies left out what was None, and hashed code under these names.
_NULLABLE_IN_VERSION_1 = {
    "algorithm": ("encoding", "mutation", "trainer"),
    "mutation": ("rate",),
    "trainer": ("batch_size",),
}
_CODE_IN_VERSION_1 = ("objective", "gradient", "code", "data", "source", "test rows")


@dataclass
class Identity:
    """What makes a run the one it is, under names such as "population" and "task 1's bounds"."""

    prints: dict[str, str] = field(default_factory=dict)
    optional: set[str] = field(default_factory=set)
    """Stored work may lack these, as it lacks a new setting that was left at its default."""

    def add(self, owner: str, values: Mapping[str, Any], *, optional: bool = False) -> None:
        prints = {f"{owner}'s {name}" if owner else name: fingerprint(value) for name, value in values.items()}
        self.prints |= prints
        if optional:
            self.optional |= set(prints)

    def differences(self, stored: Mapping[str, str]) -> list[str]:
        """In words. Where a part is new in this release, or a setting is gone, stored work does not differ."""
        owners = {_owner(key) for key in stored}
        compared = [key for key in self.prints if _owner(key) in owners and (key in stored or key not in self.optional)]
        compared += [key for key in stored if key.startswith("task ") and key not in self.prints]
        pairs = {key: (stored.get(key, _UNSET), self.prints.get(key, _UNSET)) for key in compared}
        return [_describe(key, was, now) for key, (was, now) in pairs.items() if _differs(key, was, now)]


def from_version_1(stored: Mapping[str, str]) -> dict[str, str]:
    unset = {
        f"{owner}'s {name}": _UNSET
        for owner in map(_owner, stored)
        for name in _NULLABLE_IN_VERSION_1.get(owner.partition(" ")[0], ())
    }
    return unset | {key: value for key, value in stored.items() if key.partition("'s ")[2] not in _CODE_IN_VERSION_1}


def fingerprint(value: object) -> str:
    """A number or text as itself, other plain data as "#" and a hash, and whatever holds an object as `OPAQUE`."""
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
    """The bytecode of a function or of a class's own methods, and the constants that it reads from around it.

    Comments, docstrings and the names of local variables leave no trace.
    """
    members = vars(part).values() if inspect.isclass(part) else [part]
    functions = [each for each in members if inspect.isfunction(each)]
    return [[_instructions(each.__code__), _constants_around(each)] for each in functions]


def _constants_around(function: FunctionType) -> dict[str, Any]:
    """Numbers that someone typed. A clock's reading has too many digits for one, and a counter is assigned to."""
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


def _instructions(code: CodeType) -> list[Any]:
    return [(step.opname, _operand(step)) for step in dis.get_instructions(code)]


def _operand(step: dis.Instruction) -> Any:
    """A constant itself and not its place, which a docstring shifts."""
    if step.opcode in dis.hasconst:
        return _instructions(step.argval) if isinstance(step.argval, CodeType) else fingerprint(step.argval)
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
