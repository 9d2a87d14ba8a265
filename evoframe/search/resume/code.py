"""Hashes a user's code together with the data that it reads from around it: its closure, globals and files.

The hash is incomplete, since it cannot see into a library's objects or another program. Spot checks make up for that.
"""

import argparse
import datetime
import dis
import hashlib
import inspect
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import cached_property, partial
from importlib.machinery import PathFinder
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import psutil

from evoframe.search.evaluation.payload import is_library
from evoframe.storage.identity import OPAQUE, bytecode, fingerprint
from evoframe.storage.journal import MAGIC
from evoframe.tasks.base import BaseTask
from evoframe.tasks.function import Task
from evoframe.tasks.spaces import Named
from evoframe.tasks.variables import Choice

Digest = dict[str, str]
"""A hash for each thing that the code reaches, under a path such as "/code/0/PRICES/steel"."""
Children = Iterator[tuple[object, object]]

VARIES = "varies"
"""Stands for the hash of what differs between two runs of one script, such as a counter or a clock's reading."""
OPTIONS = "/options"

_BYTECODE = f"bytecode {sys.version_info.major}.{sys.version_info.minor}"
_MOST_LISTED, _DEEPEST, _BYTES_OF_A_FILE = 50, 30, 2**24
_RUNNING_PER_HASHING = 100
_WRAPPED = ("__wrapped__", "py_func", "pyfunc")  # Where functools, numba and NumPy keep the function that they wrap.
_ANY_NAME = "any name"  # It is not compared, but the contents of a file of that name are.
_RANDOM_NAME = re.compile(
    r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}|\btmp[a-z0-9_]{8}\b"
)


class CodeWatch:
    """Hashes tasks' code before it runs, and leaves out whatever then changes by itself, as a counter or a log does."""

    def __init__(self, tasks: Sequence[BaseTask]) -> None:
        self.digests = list(map(hash_code, tasks))
        self._tasks = tasks if any(task._users_code or _choices(task) for task in tasks) else ()  # Tables are large.
        self._due = 0.0

    def refresh(self, *, is_last: bool = False) -> list[Digest]:
        """Look for changes, unless that would take too much of a run's time, and return the digests."""
        if (started := time.monotonic()) >= self._due or is_last:
            for digest, now in zip(self.digests, map(hash_code, self._tasks), strict=False):
                digest |= {path: VARIES for path in digest if now.get(path) != digest[path]}
            self._due = started + _RUNNING_PER_HASHING * (time.monotonic() - started)
        return self.digests

    def adopt(self, index: int, stored: Digest) -> None:
        """Also leave out what a stored run saw changing."""
        self.digests[index] |= {path: VARIES for path in self.digests[index] if stored.get(path) == VARIES}


def hash_code(task: BaseTask) -> Digest:
    digest: Digest = {}
    _Walk().walk(task._users_code, "/code", digest)
    for name, choice in _choices(task).items():
        for place, option in enumerate(choice.options):
            if fingerprint(option) == OPAQUE:  # Plain options are part of the task's identity.
                found: Digest = {"repr": re.sub(r" at 0x\w+", "", repr(option))}
                _Walk().walk(option, "", found)
                digest[f"{OPTIONS}/{name}/{place}"] = fingerprint(
                    {k: v for k, v in found.items() if _BYTECODE not in k}
                )
                code = [value for path, value in found.items() if _BYTECODE in path]
                digest[f"{OPTIONS}/{name}/{place}/{_BYTECODE}"] = fingerprint(code)
    return digest


def find_edits(stored: Digest, now: Digest) -> list[str]:
    """Return the paths whose hashes differ. Another version of Python has other bytecode, and does not compare it."""
    varying = tuple(f"{path}/" for path, value in stored.items() if value == VARIES)
    edits = [path for path, value in stored.items() if value not in (now.get(path), _ANY_NAME)]
    edits = [path for path in edits if not f"{path}/".startswith(varying)]
    return [path for path in edits if path.endswith(_BYTECODE) or "/bytecode " not in path]


def is_data(path: str) -> bool:
    return not path.endswith(_BYTECODE)


def are_options_reordered(stored: Digest, now: Digest) -> bool:
    paths = [path for path in stored if path.startswith(OPTIONS) and path in now]
    was, current = ([each[path] for path in paths] for each in (stored, now))
    return was != current and sorted(was) == sorted(current)


def _choices(task: BaseTask) -> dict[str, Choice]:
    variables = task.space.variables if isinstance(task, Task) and isinstance(task.space, Named) else {}
    return {name: variable for name, variable in variables.items() if isinstance(variable, Choice)}


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, object] = {}
        self._names: set[str] = set()
        """The names that the code so far mentions. Only those attributes of a module or a namespace count."""
        self._namespaces: list[tuple[str, dict[str, Any]]] = []

    def walk(self, value: Any, path: str, digest: Digest) -> None:
        """Visit a value, and then the namespaces that it reaches, until they lead to no code with further names."""
        self.visit(value, path, digest)
        while due := [(at, each, name) for at, each in self._namespaces for name in sorted(self._names & each.keys())]:
            for at, attributes, name in due:
                self.visit(attributes.pop(name), f"{at}/{name}", digest)

    def visit(self, value: Any, path: str, digest: Digest) -> None:
        try:
            digest[path], children = self._describe(value)
            if children is None or id(value) in self._seen or path.count("/") > _DEEPEST:
                return
            self._seen[id(value)] = value
            if isinstance(value, argparse.Namespace | SimpleNamespace) or (
                type(value) is ModuleType and _is_users(value)
            ):
                self._namespaces.append((path, dict(vars(value))))
                return
            listed = list(children)
        except Exception:  # Looking at a user's object runs its code, and that must not end the run.
            digest[path] = OPAQUE
            return
        found = digest if len(listed) <= _MOST_LISTED or not isinstance(value, Mapping | list | tuple) else {}
        for name, child in listed:
            self.visit(child, f"{path}/{name}", found)
        if found is not digest:
            digest[path] = fingerprint(sorted(each for name, each in found.items() if _BYTECODE not in name))

    def _describe(self, value: Any) -> tuple[str, Children | None]:
        """Return a value's own hash, and whatever else it leads to."""
        if isinstance(value, str | PurePath | datetime.date):
            return _hash_text(str(value)), _file_at(str(value))
        if isinstance(value, Enum | Decimal | complex | range | datetime.timedelta):
            return fingerprint([repr(value)]), None
        if _is_of_this_process(value):
            return VARIES, None
        is_small = isinstance(value, dict | list | tuple) and len(value) <= _MOST_LISTED
        if not is_small and (plain := fingerprint([_as_plain(value)])) != OPAQUE:
            return plain, None
        if isinstance(value, dict):
            keys = [re.sub(r" at 0x\w+", "", str(key)) for key in list(value)]
            # The order may change by itself, as in a dict that was made from a set. It matters to .values().
            order = keys if "values" in self._names else sorted(keys)
            return fingerprint(order), zip(keys, list(value.values()), strict=False)
        if isinstance(value, list | tuple):
            return str(len(value)), enumerate(value)
        if isinstance(value, FunctionType):
            return "function" if _is_users(value) else _library_name(value), self._around(value)
        if isinstance(value, type) and not _is_users(value):
            return _library_name(value), None
        return _library_name(value if inspect.isroutine(value) or isinstance(value, np.ufunc) else type(value)), (
            self._members(value)
        )

    def _around(self, function: FunctionType) -> Children:
        """Yield a function's bytecode, and what it reads: other functions first, as they mention further names."""
        if _is_ours(function):
            return
        around: dict[object, Any] = {"defaults": function.__defaults__, "keywords": function.__kwdefaults__}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It is not assigned yet.
                around[name] = cell.cell_contents
        if _is_users(function):
            yield _BYTECODE, fingerprint([bytecode(function.__code__), _spell_constants(function.__code__)]).encode()
            steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
            texts = {step.argval for step in steps if isinstance(step.argval, str)}
            self._names |= texts
            used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            around |= {name: function.__globals__[name] for name in sorted(used & function.__globals__.keys())}
            script = around.pop("__file__", None)  # It leads to the files beside it. Its own text is no data.
            folders = [each for each in around.values() if isinstance(each, str | PurePath)]
            yield from _files_named(steps, [*folders, *Path(script).parents[:2]] if script else folders)
        yield from sorted(around.items(), key=lambda item: not isinstance(item[1], FunctionType))

    def _members(self, value: Any) -> Children:
        attributes = dict(value.__dict__) if hasattr(type(value), "__dict__") and hasattr(value, "__dict__") else {}
        if isinstance(value, partial):
            yield from {"function": value.func, "arguments": value.args, "keywords": value.keywords}.items()
        elif isinstance(value, MethodType):
            yield from {"function": value.__func__, "self": value.__self__}.items()
        elif isinstance(value, property | cached_property | classmethod):
            yield "function", getattr(value, "fget", None) or attributes.get("func") or value.__wrapped__  # type: ignore[union-attr]
        elif isinstance(value, type):
            yield "bases", value.__bases__
            yield from (
                (name, each) for name, each in attributes.items() if inspect.isfunction(each) or name[:2] != "__"
            )
        elif _is_users(type(value)):
            yield "class", type(value)
            slots = [name for name in getattr(type(value), "__slots__", ()) if hasattr(value, name)]
            yield from (attributes | {name: getattr(value, name) for name in slots}).items()
        else:
            yield from ((name, attributes[name]) for name in _WRAPPED if name in attributes)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _nested(constant) if isinstance(constant, CodeType) else ()


def _spell_constants(code: CodeType) -> list[str]:
    """Spell the constants that `bytecode` cannot tell apart, such as keywords' names and the index in x[..., 0]."""
    constants = [constant for each in _nested(code) for constant in each.co_consts]
    return [repr(constant) for constant in constants if isinstance(constant, tuple | slice | complex)]


def _files_named(steps: list[dis.Instruction], folders: list[Any]) -> Children:
    """Yield the files that a function names, alone or within a folder, and the user's modules that it imports."""
    texts = [step.argval for step in steps if step.opcode in dis.hasconst and isinstance(step.argval, str)]
    for text in sorted({"/".join(texts[at : at + count]) for at in range(len(texts)) for count in (1, 2, 3)}):
        for path in text, *(f"{folder}/{text}" for folder in folders):
            yield from ((f"file {text}", contents) for _, contents in _file_at(path))
    for name in sorted({step.argval for step in steps if step.opname == "IMPORT_NAME"}):
        spec = PathFinder.find_spec(name)
        if spec and spec.origin and not is_library(spec.origin):
            yield from ((f"module {name}", contents) for _, contents in _file_at(spec.origin))


def _file_at(path: str) -> Children:
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                size, contents = os.fstat(file.fileno()).st_size, file.read(_BYTES_OF_A_FILE)
            if not contents.startswith(MAGIC):  # A run's settings may name its own checkpoint.
                yield "file", (size, hashlib.sha256(contents).digest())


def _hash_text(text: str) -> str:
    """Hash a text, unless it seems made up for this run: a temporary path, or a name with the date, time or a UUID."""
    if text.startswith(os.path.join(tempfile.gettempdir(), "")) or _RANDOM_NAME.search(text):  # noqa: PTH118
        return _ANY_NAME
    digits = re.sub(r"(?<=\d)[-_./:](?=\d)", "", text)
    days = {datetime.date.today(), datetime.datetime.now(datetime.UTC).date()}
    has_today = any(f"{day:%Y%m%d}" in digits for day in days)
    has_time = any(map(_is_recent, re.findall(r"(?<!\d)(\d\d)([0-5]\d)([0-5]\d)(?!\d)", digits)))
    return _ANY_NAME if has_today or has_time else fingerprint([text])


def _is_recent(time_of_day: tuple[str, str, str]) -> bool:
    """Say whether these hours, minutes and seconds lie in the last ten minutes, and since this process started."""
    now, (hours, minutes, seconds) = time.localtime(), map(int, time_of_day)
    age = (3600 * (now.tm_hour - hours) + 60 * (now.tm_min - minutes) + now.tm_sec - seconds) % 86_400
    return hours < 24 and age <= min(time.time() - psutil.Process().create_time() + 2, 600)


def _is_of_this_process(value: object) -> bool:
    """Say whether a number looks like this process's id, or like a clock's reading since it started."""
    if type(value) is int:
        return value == os.getpid() > 1000 or (value > 10**9 and _is_of_this_process(value + 0.123))
    if type(value) is not float or float(f"{value:.9g}") == value:
        return False
    age = time.time() - psutil.Process().create_time() + 2
    return any(-1 <= clock() - value <= age for clock in (time.time, time.monotonic, time.perf_counter))


def _as_plain(value: Any) -> Any:
    """Turn tables, and arrays that `fingerprint` does not take, into data that it does."""
    if type(value).__module__.partition(".")[0] in ("pandas", "polars") and hasattr(value, "to_numpy"):
        columns = [value[name] for name in value.columns] if hasattr(value, "columns") else [value]
        labels = [list(map(str, getattr(value, axis, ()))) for axis in ("columns", "index")]
        return [labels, *(_as_plain(np.asarray(column)) for column in columns)]
    if type(value) is np.ndarray and value.dtype.hasobject:
        return [each if isinstance(each, str | float | int) else type(each).__name__ for each in value.flat]
    return value


def _is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] in ("evoframe", "evoframe_plugins")


def _is_users(thing: Any) -> bool:
    """Say whether a function, a class or a module is neither a library's nor ours. A notebook's has no file."""
    if isinstance(thing, FunctionType):
        return not (
            _is_ours(thing) or is_library(thing.__code__.co_filename) or "<frozen" in thing.__code__.co_filename
        )
    name = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
    if name.partition(".")[0] in ("evoframe", "evoframe_plugins", *sys.stdlib_module_names):
        return False
    return not is_library(getattr(sys.modules.get(name), "__file__", None) or "")


def _library_name(thing: Any) -> str:
    """Name a library's object. Ours have no name, so that a later release does not look like an edit."""
    return "ours" if _is_ours(thing) else str(getattr(thing, "__qualname__", getattr(thing, "__name__", "")))
