"""This adapts numba's disk cache to notice every edit, and to survive a full disk and parallel writers.

It uses private names of numba's. Where a release lacks them, kernels load more slowly or are not cached at all.
numba's plain cache is no fallback, since it can serve old code.
"""

import hashlib
import inspect
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from evoframe.errors import EvoframeWarning

try:
    from numba.core.caching import FunctionCache, IndexDataCacheFile
except ImportError:
    FunctionCache = IndexDataCacheFile = object

_PACKAGE = Path(__file__).parent
_OUR_PACKAGES = ("evoframe", "evoframe_plugins")
_OUR_KERNELS = (_PACKAGE / "jit.py", *sorted(_PACKAGE.glob("networks/kernels/*.py")))
_INDEX_METHODS = ("save", "_data_name", "_save_data", "_save_index", "_load_index")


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
        with suppress(ImportError, AttributeError, TypeError):
            from numba.core.runtime import rtsys

            rtsys.initialize(context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)
        return super().load_overload(signature, context)


def keep_on_disk(dispatcher: Any) -> None:
    """Cache a kernel on disk until any source file of its package, or of evoframe's kernels, changes.

    numba watches only the function's own file, so it would serve old code after an edit to a helper in another.
    """
    function = dispatcher.py_func
    try:
        disk = (_QuickCache if function.__module__.partition(".")[0] in _OUR_PACKAGES else FunctionCache)(function)
        index = disk._cache_file
        if not hasattr(dispatcher, "_cache") or not all(hasattr(index, name) for name in _INDEX_METHODS):
            raise AttributeError
        index.__class__ = _Index
        index._source_stamp = (index._source_stamp, _digest(_OUR_KERNELS + _package_sources(function)))
        dispatcher._cache = disk  # This comes last, so that a cache that is only half adapted is never used.
    except RuntimeError:
        pass  # There is nowhere to write, so each process compiles for itself.
    except (AttributeError, TypeError):
        _warn_of_no_cache()


@cache
def _warn_of_no_cache() -> None:
    message = "With this numba, each process compiles its kernels anew. Upgrade evoframe, or install an older numba."
    warnings.warn(message, EvoframeWarning, stacklevel=1)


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
