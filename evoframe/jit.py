"""The `kernel` decorator compiles with numba, with safe options and a disk cache that notices every edit."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import ArrayLike, DTypeLike, NDArray

from evoframe.kernel_cache import keep_on_disk

try:
    from numba.core.cpu import CPUTargetOptions
except ImportError:
    CPUTargetOptions = None

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# These options only save time, and numba does not promise them. A release that lacks one is not given it.
_UNKNOWN = [name for name in ("_nrt", "no_cfunc_wrapper", "no_cpython_wrapper") if not hasattr(CPUTargetOptions, name)]


class _ForceJit(event.Listener):  # type: ignore[misc]
    """Turns NUMBA_DISABLE_JIT off while numba compiles, since SIMD code cannot run as Python."""

    def __init__(self) -> None:
        self._settings: list[int] = []

    def on_start(self, _: object = None) -> None:
        self._settings.append(numba.config.DISABLE_JIT)
        numba.config.DISABLE_JIT = 0

    def on_end(self, _: object = None) -> None:
        numba.config.DISABLE_JIT = self._settings.pop()


_force_jit = _ForceJit()
if numba.config.DISABLE_JIT:
    event.register("numba:compiler_lock", _force_jit)


def _drop_unknown(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _UNKNOWN}


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    """Apply `numba.njit`, whether or not NUMBA_DISABLE_JIT is set."""
    _force_jit.on_start()
    try:
        return numba.njit(function, **_drop_unknown(options))
    finally:
        _force_jit.on_end()


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function with numba: serial, without the GIL, and cached on disk. Options go to `numba.njit`.

    A kernel fills arrays that its caller made, and so skips reference counting, unless `allocates` is set.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    dispatcher = _compile(function, **_OPTIONS | {"nogil": True, "_nrt": allocates} | options)
    keep_on_disk(dispatcher)
    return dispatcher


def inlined(function: Function) -> Function:
    """Compile a helper that only kernels call, and that LLVM folds into them."""
    return cast(Function, _compile(function, **_OPTIONS, _nrt=False, no_cpython_wrapper=True, forceinline=True))


def inlined_by_numba(function: Function) -> Function:
    """Compile a helper that has one caller. Unlike `inlined`, it does not compile all that it calls once more."""
    return cast(Function, _compile(function, inline="always"))


def jitable(function: Function) -> Function:
    """Leave a function as Python, and let kernels call it too."""
    return cast(Function, register_jitable(**_drop_unknown(_OPTIONS))(function))


def frozen(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return a read-only, C-ordered view or copy. It guards a part's input, and kernels compile for one layout."""
    view = np.ascontiguousarray(array, dtype)
    if view.flags.writeable:
        view = view.view()
        view.setflags(False)  # type: ignore[call-arg]  # As a keyword it takes three times as long.
    return view


def freeze(array: NDArray[Any]) -> NDArray[Any]:
    """Make a new C-ordered array read-only in place, which is quicker than `frozen`, and return it."""
    array.setflags(False)  # type: ignore[call-arg]
    return array
