"""This adapts numba's disk cache to notice every edit, and to survive a full disk and parallel writers."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parent
_OUR_PACKAGES = ("evoframe", "evoframe_plugins")
_OUR_KERNELS = (_PACKAGE / "jit.py", *sorted(_PACKAGE.glob("networks/kernels/*.py")))


class _Index(IndexDataCacheFile):  # type: ignore[misc]
    def save(self, key: Any, data: Any) -> None:
        """Name the file by a hash. numba numbers them, so two processes could give two signatures one name."""
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:15], 16))
        with suppress(OSError):  # The next process compiles for itself.
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a kernel without importing numba's compiler and SciPy, which would take most of a short command.

        Our kernels need only its runtime. A user's may need more, such as the secret that its hashes use.
        """
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def keep_on_disk(dispatcher: Any) -> None:
    """Cache a kernel on disk until any source file of its package, or of evoframe's kernels, changes.

    numba watches only the function's own file, so it would serve old code after an edit to a helper in another.
    """
    with suppress(RuntimeError):  # There is nowhere to write, so each process compiles for itself.
        dispatcher.enable_caching()
        if dispatcher.py_func.__module__.partition(".")[0] in _OUR_PACKAGES:
            dispatcher._cache.__class__ = _QuickCache
        index = dispatcher._cache._cache_file
        index.__class__ = _Index
        index._source_stamp = (index._source_stamp, _digest(_OUR_KERNELS + _package_sources(dispatcher.py_func)))


def _package_sources(function: Callable[..., Any]) -> tuple[Path, ...]:
    package = function.__module__.partition(".")[0]
    if package == __package__:
        return ()
    folders = getattr(sys.modules.get(package), "__path__", None)
    if folders is None:
        return tuple(sorted(Path(inspect.getfile(function)).parent.glob("*.py")))
    return _sources(tuple(folders))


@cache
def _sources(folders: tuple[str, ...]) -> tuple[Path, ...]:
    return tuple(sorted(path for folder in folders for path in Path(folder).rglob("*.py")))


@cache
def _digest(paths: tuple[Path, ...]) -> str:
    """Hash these files. It skips an editor's lock, which is a broken link named like a source file."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.is_file())).hexdigest()
