"""Packs users' objects, so that another process computes with them what this one would."""

import io
import os
import pickle
import platform
import random
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from evoframe.errors import EvoframeError

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_packing = threading.Lock()  # cloudpickle's list of modules to send by value is global.


class LoadedPayload:
    """Holds a payload's contents. Every copy of a random generator in them starts in the same state, until `reseed`."""

    def __init__(self, payload: bytes) -> None:
        try:
            self.contents, self._generators, sender = pickle.loads(payload)
        except Exception as error:
            raise EvoframeError(f"A worker could not load what it was sent: {error!r}.") from error
        self.is_remote = sender != this_process()
        if self.is_remote:
            self._generators += _find_modules_generators()
        self._entropies = [_draw(generator) for generator in self._generators]

    def reseed(self, key: Sequence[int]) -> None:
        """Give each generator a stream that depends on the key, and on the state that it was packed in."""
        for number, (generator, entropy) in enumerate(zip(self._generators, self._entropies, strict=True)):
            seeds = np.random.SeedSequence([*key, number, entropy])
            if isinstance(generator, random.Random):
                generator.seed(seeds.generate_state(4).tobytes())
            elif isinstance(generator, np.random.RandomState):
                generator.set_state(np.random.RandomState(seeds.generate_state(4)).get_state())
            else:
                generator.state = type(generator)(seeds).state
        if self.is_remote:  # Forked workers share the states of the global generators too.
            words = np.random.SeedSequence(list(key)).generate_state(4)
            random.seed(words.tobytes())
            np.random.seed(words)  # noqa: NPY002


def pack(contents: object, what: str) -> bytes:
    """Pickle the contents. A user's own modules go by value, as they are now, unless something in them cannot."""
    with _packing:
        with suppress(Exception), _send_by_value(_users_modules()):
            return _dumps(contents)
        try:
            return _dumps(contents)
        except Exception as error:
            raise EvoframeError(
                f"{what} cannot be sent to another process: {error}. "
                "Open files and connections inside the objective, or use a ThreadPoolExecutor."
            ) from error


def this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.generators: list[Any] = []

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, np.random.BitGenerator | random.Random):
            self.generators.append(obj)
        return super().reducer_override(obj)


def _dumps(contents: object) -> bytes:
    file = io.BytesIO()
    packer = _Packer(file)
    packer.dump((contents, packer.generators, this_process()))  # The list is full by the time that its turn comes.
    return file.getvalue()


def _find_modules_generators() -> list[Any]:
    """Find the generators of modules that were imported here, and so were seeded as in every other worker."""
    variables = [value for name in _users_modules() for value in vars(sys.modules[name]).values()]
    generators = [each.bit_generator for each in variables if type(each) is np.random.Generator]
    return generators + [each for each in variables if type(each) in (random.Random, np.random.RandomState)]


def _draw(generator: Any) -> int:
    is_bare = isinstance(generator, np.random.BitGenerator)
    return int(generator.random_raw() if is_bare else generator.random() * 2**53)


@contextmanager
def _send_by_value(names: Sequence[str]) -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name in sys.modules and name not in registered]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        yield
    finally:
        for module in modules:
            with suppress(ValueError):  # An error came before its turn.
                cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> list[str]:
    return [name for name, module in sys.modules.copy().items() if _is_users(name, module)]


def _is_users(name: str, module: object) -> bool:
    """Say whether a module is neither a library's nor an installed plugin's, which a worker's registry must share."""
    facts = vars(module) if type(module) is ModuleType else {}
    file = facts.get("__file__")
    if not isinstance(file, str) or facts.get("__name__") != name or not file.endswith(".py"):
        return False
    return not is_library(file) and name.partition(".")[0] not in _plugin_packages()


@lru_cache(maxsize=100_000)
def is_library(file: str) -> bool:
    path = Path(file)
    return "site-packages" in path.parts or any(map(path.is_relative_to, _LIBRARY_FOLDERS))


@cache
def _plugin_packages() -> set[str]:
    return {"evoframe", *(point.module.partition(".")[0] for point in metadata.entry_points(group="evoframe"))}
