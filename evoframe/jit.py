"""The `kernel` decorator: numba with safe options and a disk cache that notices every edit."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_OUR_KERNELS = (Path(__file__), *sorted(Path(__file__).with_name("networks").glob("kernels/*.py")))


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function with numba: serial, without the GIL, and cached on disk. Options go to `numba.njit`.

    A kernel fills arrays that its caller made, and so skips reference counting, unless `allocates` is set.

    numba's own cache watches only the function's file, so it serves old code after an edit to a helper
    in another. This one watches every source file of the function's package, and evoframe's kernels.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    compiled = numba.njit(function, **_OPTIONS | {"nogil": True, "_nrt": allocates} | options)
    with suppress(RuntimeError):  # There is nowhere to write, so each process compiles for itself.
        compiled.enable_caching()
        index = compiled._cache._cache_file
        index._source_stamp = (index._source_stamp, _digest(_OUR_KERNELS + _neighbours(function)))
    return compiled


def inlined(function: Function) -> Function:
    """Compile a helper that only kernels call, and that LLVM folds into them."""
    return cast(Function, numba.njit(function, **_OPTIONS, _nrt=False, no_cpython_wrapper=True, forceinline=True))


def jitable(function: Function) -> Function:
    """Leave a function as Python, and let kernels call it too."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def frozen(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only, C-ordered view or copy. It guards a part's input, and spares a kernel a compilation per layout."""
    view = np.ascontiguousarray(array, dtype)
    if view.flags.writeable:
        view = view.view()
        view.setflags(False)  # type: ignore[call-arg]  # As a keyword it takes three times as long.
    return view


def _neighbours(function: Callable[..., Any]) -> tuple[Path, ...]:
    package = function.__module__.partition(".")[0]
    if package == __package__:
        return ()
    folders = getattr(sys.modules.get(package), "__path__", None)
    if folders is None:
        return tuple(sorted(Path(inspect.getfile(function)).parent.glob("*.py")))
    return tuple(sorted(path for folder in folders for path in Path(folder).rglob("*.py")))


@cache
def _digest(paths: tuple[Path, ...]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
